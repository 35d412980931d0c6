"""Applies the wait rule to many queued mentions at once.

The SQL does not repeat that rule. Python works out the answer for each state that a mention can be in, and the SQL
looks up each row's state among those answers.
"""

from collections.abc import Collection
from itertools import product
from typing import Any

from sqlalchemy import Integer, Interval, Row, Text, bindparam, case, cast, func, null, select, update
from sqlalchemy.dialects.postgresql import JSONB

from lastword.core.engagement import Approval, Progress
from lastword.core.policy import Policy
from lastword.core.states import Reason, Status
from lastword.core.waiting import NextStep, WaitRule, next_step
from lastword.store import snapshots
from lastword.store.database import Database
from lastword.store.engagements import transition
from lastword.store.queue import HAS_WAIT_REASON, ORDER, is_first_in_line
from lastword.store.sql import fixed
from lastword.store.tables import engagements, is_in_backlog

_BATCH = 1000
_e = engagements.c

# Both of these spell a state in the same way, such as "10approved".
_state = func.concat(cast(_e.draft.is_not(None), Integer), cast(_e.checked | _e.typed, Integer), _e.approval)
_STATES = {
    f"{drafted:d}{vetted:d}{approval or ''}": Progress(drafted, vetted, approval)
    for drafted, vetted, approval in product((False, True), (False, True), (None, *Approval))
}

# A mention that is too old stops waiting, so that a worker takes it and skips it.
_too_old = _e.approval.is_(None) & (_e.posted_at < func.now() - bindparam("max_age", type_=Interval))
_wait_reason = case((_too_old, null()), else_=bindparam("reasons", type_=JSONB).op("->>", return_type=Text)(_state))
_outdated = select(_e.post_id).where(
    _e.status == fixed(Status.QUEUED),
    _e.not_before <= func.now(),
    _e.reason.is_distinct_from(_wait_reason),
    _wait_reason.is_not(None) | HAS_WAIT_REASON,
)
_batch = _outdated.order_by(*ORDER).limit(fixed(_BATCH)).with_for_update(skip_locked=True).correlate(None)
_MARK = (
    transition(Status.QUEUED, _wait_reason, fixed("bot"))
    .where(_e.post_id == func.any(func.array(_batch.scalar_subquery())))
    .values(detail=null(), read_timeline_after=func.now())
)


async def update_reasons(db: Database, rule: WaitRule) -> None:
    """Gives a batch of queued mentions the reason that their next step must wait for, or clears it."""
    conditions = await snapshots.conditions(db)
    reasons = {state: rule.reason(next_step(progress, rule.policy), conditions) for state, progress in _STATES.items()}
    await db.execute(_MARK, {"reasons": reasons, "max_age": rule.policy.max_age})


async def require_timeline_read(db: Database) -> None:
    """At start, anything in the queue may have been answered while the bot was down, or since a backup was made."""
    queued = select(_e.post_id).where(_e.status.in_([Status.QUEUED, Status.DRAFTING])).with_for_update(skip_locked=True)
    await db.execute(update(engagements).where(_e.post_id.in_(queued)).values(read_timeline_after=func.now()))


async def next_to_probe_with(db: Database, steps: Collection[NextStep], policy: Policy) -> Row[Any, Any] | None:
    """The `post_id` and `job_key` of a waiting mention whose next step is among `steps`.

    One that has not been refused before is the better test. After that, a draft that is paid for goes first, and then
    whichever has gone longest without a try.
    """
    stopped = ((_e.status == Status.QUEUED) & is_in_backlog(engagements)) | (_e.reason == Reason.UNCONFIRMED)
    states = [state for state, progress in _STATES.items() if next_step(progress, policy) in steps]
    rows = select(engagements).where(stopped, _state.in_(states)).subquery()
    chosen = select(rows.c.post_id, rows.c.job_key).where(is_first_in_line(rows))
    return (
        await db.execute(chosen.order_by(rows.c.put_back, rows.c.draft.is_(None), rows.c.changed_at).limit(1))
    ).first()
