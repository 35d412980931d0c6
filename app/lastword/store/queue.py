"""The order in which waiting mentions go. The engagement rows are the queue; a job only tells a worker to look."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import CTE, BigInteger, ColumnElement, FromClause, Select, cast, exists, func, null, select, union_all

from lastword.core.states import Reason, Status
from lastword.core.waiting import WAIT_REASONS
from lastword.store import suspensions
from lastword.store.database import Executor
from lastword.store.leases import Lease
from lastword.store.sql import fixed, read_as
from lastword.store.tables import engagements, is_in_backlog, is_under_way

_e = engagements.c
ORDER = (_e.precedence, _e.turn, _e.seq)
"""Among mentions of the same precedence, everyone's first goes before anyone's second, and then the oldest first."""
RANKING = Lease("ranking")
"""While a process holds this, mentions that are still to be ranked get no job."""
HAS_WORK = exists().where(is_in_backlog(engagements))
HAS_WAIT_REASON = func.coalesce(_e.reason, fixed("")).in_([fixed(reason) for reason in WAIT_REASONS])


def first_in_line(rows: Select[Any], job_key: ColumnElement[Any]) -> Select[Any]:
    """Narrows `rows` to the mention that must go next for this job key, which is usually an author's id."""
    return rows.where(_e.job_key == job_key, is_under_way(engagements)).order_by(_e.precedence, _e.seq).limit(fixed(1))


def is_first_in_line(rows: FromClause) -> ColumnElement[bool]:
    # This is one index lookup for each row. With NOT EXISTS, Postgres may compare every waiting row with every other.
    return rows.c.seq == first_in_line(select(_e.seq), rows.c.job_key).correlate(rows).scalar_subquery()


_awaits_rank = RANKING.is_held & _e.rank.is_(None) & _e.draft.is_(None) & ~_e.priority
# A mention that is chosen to test a halt is drafted outside any job, so no worker may take it as well.
_tests_a_halt = (_e.status == fixed(Status.DRAFTING)) & suspensions.is_let_through(_e.post_id)
_can_move = (_e.not_before <= func.now()) & ~HAS_WAIT_REASON & ~_awaits_rank & ~_tests_a_halt
# This limit is null, so it leaves out no row. But Postgres cannot see its value when it plans, and so expects to stop
# early. It then reads the index in order, and runs the slow `is_first_in_line` only until it has enough keys.
_no_limit = select(cast(null(), BigInteger)).scalar_subquery()
_in_order = select(_e.job_key, *ORDER).where(is_under_way(engagements), _can_move).order_by(*ORDER).limit(_no_limit)
_line = _in_order.subquery("line")
READY = select(_line.c.job_key).where(is_first_in_line(_line)).order_by(*(_line.c[each.name] for each in ORDER))
"""The job keys whose first mention can move now, in the order that they should go."""


def ready_and_new(created: CTE) -> Select[Any]:
    """Adds to `READY` the job keys of mentions that the same statement creates, since it cannot see those rows yet."""
    new = created.c
    is_first = ~exists().where(_e.job_key == new.job_key, is_under_way(engagements))
    firsts = select(new.job_key).where(is_under_way(created), is_first, new.priority | ~RANKING.is_held)
    in_order = firsts.group_by(new.job_key).order_by(func.min(new.precedence), func.min(new.seq))
    return select(union_all(READY, in_order).subquery())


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
    return [read_as(WaitingGroup, row) for row in rows.mappings()]
