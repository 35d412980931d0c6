"""The order in which waiting mentions go. The engagement rows are the queue; a job only tells a worker to look."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import ColumnElement, Interval, Select, Text, bindparam, case, exists, func, null, select, update

from lastword.core.states import Reason, Status
from lastword.core.waiting import WAIT_REASONS, Step
from lastword.store.database import Executor
from lastword.store.engagements import transition
from lastword.store.sql import fixed
from lastword.store.tables import engagements, is_under_way

_BATCH = 1000
_e = engagements.c
_is_marked_waiting = func.coalesce(_e.reason, fixed("")).in_([fixed(reason) for reason in WAIT_REASONS])


def first_in_line(rows: Select[Any], job_key: ColumnElement[Any]) -> Select[Any]:
    """Narrows `rows` to the oldest one under way for this key. One author's mentions go in order."""
    return rows.where(_e.job_key == job_key, is_under_way(engagements)).order_by(_e.seq).limit(fixed(1))


_earlier = engagements.alias("earlier")
_due_and_first = select(_e.job_key).where(
    is_under_way(engagements),
    _e.not_before <= func.now(),
    ~exists().where(_earlier.c.job_key == _e.job_key, is_under_way(_earlier), _earlier.c.seq < _e.seq),
)
READY = _due_and_first.where(~_is_marked_waiting).order_by(_e.seq)
"""The job keys whose first mention can move now, in the order that they should go."""


# A mention that is too old stops waiting, so that a worker takes it and skips it.
_too_old = _e.approval.is_(None) & (_e.posted_at < func.now() - bindparam("max_age", type_=Interval))
_wait_reason = case(
    (_too_old, null()),
    (_e.draft.is_(None), bindparam(Step.DRAFT.name, type_=Text)),
    else_=bindparam(Step.POST.name, type_=Text),
)
_outdated = select(_e.post_id).where(
    _e.status == fixed(Status.QUEUED),
    _e.not_before <= func.now(),
    _e.reason.is_distinct_from(_wait_reason),
    _wait_reason.is_not(None) | _is_marked_waiting,
)
_batch = _outdated.order_by(_e.seq).limit(fixed(_BATCH)).with_for_update(skip_locked=True).correlate(None)
_MARK = (
    transition(Status.QUEUED, _wait_reason, fixed("bot"))
    .where(_e.post_id == func.any(func.array(_batch.scalar_subquery())))
    .values(detail=null(), look_after=func.now())
)


async def mark_waiting(db: Executor, reasons: Mapping[Step, Reason | None], max_age: timedelta) -> None:
    """Gives a batch of queued mentions the reason that their next step must wait for, or clears it."""
    await db.execute(_MARK, {step.name: reason for step, reason in reasons.items()} | {"max_age": max_age})


async def require_timeline_read(db: Executor) -> None:
    """At start, anything in the queue may have been answered while the bot was down, or since a backup was made."""
    queued = select(_e.post_id).where(_e.status.in_([Status.QUEUED, Status.DRAFTING])).with_for_update(skip_locked=True)
    await db.execute(update(engagements).where(_e.post_id.in_(queued)).values(look_after=func.now()))


@dataclass(frozen=True, slots=True)
class WaitingGroup:
    reason: Reason | None
    drafted: bool
    count: int
    next_try_at: datetime
    oldest_posted_at: datetime | None
    """It leaves out what a person has approved, since that never grows too old."""


async def waiting(db: Executor) -> list[WaitingGroup]:
    """Everything that is under way, grouped by why it waits and whether it has a draft."""
    drafted = _e.draft.is_not(None).label("drafted")
    groups = select(
        _e.reason,
        drafted,
        func.count().label("count"),
        func.min(_e.not_before).label("next_try_at"),
        func.min(_e.posted_at).filter(_e.approval.is_(None)).label("oldest_posted_at"),
    )
    rows = await db.execute(groups.where(is_under_way(engagements)).group_by(_e.reason, drafted))
    return [WaitingGroup(**{**row, "reason": row["reason"] and Reason(row["reason"])}) for row in rows.mappings()]


@dataclass(frozen=True, slots=True)
class Probe:
    post_id: str
    job_key: str


async def next_to_probe_with(db: Executor, steps: Collection[Step]) -> Probe | None:
    """Chooses a halted mention whose next step is among `steps`.

    One that has not been refused before is the better test. After that, a draft that is paid for goes first, and then
    whichever has gone longest without a try.
    """
    step = case((_e.draft.is_(None), Step.DRAFT.value), else_=Step.POST.value)
    stopped = _e.reason.in_([Reason.HALTED, Reason.UNCONFIRMED])
    chosen = _due_and_first.add_columns(_e.post_id).where(stopped, step.in_(steps))
    row = (await db.execute(chosen.order_by(_e.put_back, _e.draft.is_(None), _e.changed_at).limit(1))).first()
    return Probe(row.post_id, row.job_key) if row else None
