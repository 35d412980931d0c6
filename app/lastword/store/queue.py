"""The order in which waiting mentions go. The engagement rows are the queue; a job only tells a worker to look."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import datetime
from itertools import product
from typing import Any

from sqlalchemy import (
    CTE,
    BigInteger,
    ColumnElement,
    FromClause,
    Integer,
    Interval,
    Select,
    Text,
    bindparam,
    case,
    cast,
    exists,
    func,
    null,
    select,
    union_all,
    update,
)
from sqlalchemy.dialects.postgresql import JSONB

from lastword.core.engagement import Approval, Progress
from lastword.core.policy import Policy
from lastword.core.states import Reason, Status
from lastword.core.waiting import WAIT_REASONS, NextStep, next_step
from lastword.store import ranking, suspensions
from lastword.store.database import Executor
from lastword.store.engagements import transition
from lastword.store.sql import fixed
from lastword.store.tables import engagements, is_in_backlog, is_under_way

_BATCH = 1000
_e = engagements.c
ORDER = (_e.precedence, _e.turn, _e.seq)
"""Within a precedence, everyone's first mention goes before anyone's second, oldest first."""

_EVERY_PROGRESS = [Progress(*each) for each in product((False, True), (False, True), (None, *Approval))]
_progress = func.concat(cast(_e.draft.is_not(None), Integer), cast(_e.checked | _e.typed, Integer), _e.approval)
_is_marked_waiting = func.coalesce(_e.reason, fixed("")).in_([fixed(reason) for reason in WAIT_REASONS])


def _key(progress: Progress) -> str:
    """Spells it as `_progress` does, so that SQL can look up what `next_step` says instead of repeating that rule."""
    return f"{progress.drafted:d}{progress.vetted:d}{progress.approval or ''}"


def first_in_line(rows: Select[Any], job_key: ColumnElement[Any]) -> Select[Any]:
    """Narrows `rows` to this key's first one under way. Within a precedence, an author's mentions go in order."""
    return rows.where(_e.job_key == job_key, is_under_way(engagements)).order_by(_e.precedence, _e.seq).limit(fixed(1))


def _is_first_in_line(rows: FromClause) -> ColumnElement[bool]:
    """As an anti-join, this could be planned on a new, empty table to compare every waiting row with every other."""
    return rows.c.seq == first_in_line(select(_e.seq), rows.c.job_key).correlate(rows).scalar_subquery()


_awaits_rank = ranking.IS_RUNNING & _e.rank.is_(None) & _e.draft.is_(None) & ~_e.priority
# A mention that is chosen to test a halt is drafted outside any job, so no worker may take it as well.
_tests_a_halt = (_e.status == fixed(Status.DRAFTING)) & suspensions.is_let_through(_e.post_id)
_can_move = (_e.not_before <= func.now()) & ~_is_marked_waiting & ~_awaits_rank & ~_tests_a_halt
# LIMIT NULL returns every row. Written as a subquery, it makes the planner expect an early stop, so Postgres reads the
# index in order and tests "first in line", which is slow, only until it has enough keys.
_no_limit = select(cast(null(), BigInteger)).scalar_subquery()
_in_order = select(_e.job_key, *ORDER).where(is_under_way(engagements), _can_move).order_by(*ORDER).limit(_no_limit)
_line = _in_order.subquery("line")
READY = select(_line.c.job_key).where(_is_first_in_line(_line)).order_by(*(_line.c[each.name] for each in ORDER))
"""The job keys whose first mention can move now, in the order that they should go."""
HAS_WORK = exists().where(is_in_backlog(engagements))


def ready_and_new(created: CTE) -> Select[Any]:
    """`READY`, and then the keys of the mentions that the same statement creates, which `READY` cannot see yet."""
    new = created.c
    is_first = ~exists().where(_e.job_key == new.job_key, is_under_way(engagements))
    firsts = select(new.job_key).where(is_under_way(created), is_first, new.priority | ~ranking.IS_RUNNING)
    in_order = firsts.group_by(new.job_key).order_by(func.min(new.precedence), func.min(new.seq))
    return select(union_all(READY, in_order).subquery())


# A mention that is too old stops waiting, so that a worker takes it and skips it.
_too_old = _e.approval.is_(None) & (_e.posted_at < func.now() - bindparam("max_age", type_=Interval))
_wait_reason = case((_too_old, null()), else_=bindparam("reasons", type_=JSONB).op("->>", return_type=Text)(_progress))
_outdated = select(_e.post_id).where(
    _e.status == fixed(Status.QUEUED),
    _e.not_before <= func.now(),
    _e.reason.is_distinct_from(_wait_reason),
    _wait_reason.is_not(None) | _is_marked_waiting,
)
_batch = _outdated.order_by(*ORDER).limit(fixed(_BATCH)).with_for_update(skip_locked=True).correlate(None)
_MARK = (
    transition(Status.QUEUED, _wait_reason, fixed("bot"))
    .where(_e.post_id == func.any(func.array(_batch.scalar_subquery())))
    .values(detail=null(), read_timeline_after=func.now())
)


async def mark_waiting(db: Executor, reasons: Mapping[NextStep, Reason | None], policy: Policy) -> None:
    """Gives a batch of queued mentions the reason that their next step must wait for, or clears it."""
    by_progress = {_key(each): reasons[next_step(each, policy)] for each in _EVERY_PROGRESS}
    await db.execute(_MARK, {"reasons": by_progress, "max_age": policy.max_age})


async def require_timeline_read(db: Executor) -> None:
    """At start, anything in the queue may have been answered while the bot was down, or since a backup was made."""
    queued = select(_e.post_id).where(_e.status.in_([Status.QUEUED, Status.DRAFTING])).with_for_update(skip_locked=True)
    await db.execute(update(engagements).where(_e.post_id.in_(queued)).values(read_timeline_after=func.now()))


@dataclass(frozen=True, slots=True)
class WaitingGroup:
    reason: Reason | None
    drafted: bool
    count: int
    next_try_at: datetime
    oldest_posted_at: datetime | None
    """It leaves out what a person has approved, since that never grows too old."""
    has_met_a_failure: bool


async def waiting(db: Executor) -> list[WaitingGroup]:
    """The backlog, grouped by why it waits and whether it has a draft."""
    drafted = _e.draft.is_not(None).label("drafted")
    groups = select(
        _e.reason,
        drafted,
        func.count().label("count"),
        func.min(_e.not_before).label("next_try_at"),
        func.min(_e.posted_at).filter(_e.approval.is_(None)).label("oldest_posted_at"),
        func.bool_or((_e.setbacks > 0) | (_e.tries > 0)).label("has_met_a_failure"),
    )
    rows = await db.execute(groups.where(is_in_backlog(engagements)).group_by(_e.reason, drafted))
    return [WaitingGroup(**{**row, "reason": row["reason"] and Reason(row["reason"])}) for row in rows.mappings()]


@dataclass(frozen=True, slots=True)
class Probe:
    post_id: str
    job_key: str


async def next_to_probe_with(db: Executor, steps: Collection[NextStep], policy: Policy) -> Probe | None:
    """Chooses a waiting mention whose next step is among `steps`.

    One that has not been refused before is the better test. After that, a draft that is paid for goes first, and then
    whichever has gone longest without a try.
    """
    stopped = ((_e.status == Status.QUEUED) & is_in_backlog(engagements)) | (_e.reason == Reason.UNCONFIRMED)
    keys = [_key(each) for each in _EVERY_PROGRESS if next_step(each, policy) in steps]
    open_ones = select(engagements).where(stopped, _progress.in_(keys)).subquery("open_ones")
    o = open_ones.c
    chosen = select(o.post_id, o.job_key).where(_is_first_in_line(open_ones))
    chosen = chosen.order_by(o.put_back, o.draft.is_(None), o.changed_at).limit(1)
    row = (await db.execute(chosen)).first()
    return Probe(row.post_id, row.job_key) if row else None
