"""The ways that an attempt can end short of a reply. Each is stored and logged with its reason."""

from datetime import UTC, datetime
from typing import Unpack

import structlog

from lastword.core.engagement import Engagement
from lastword.core.failures import Failure, Halted, RateLimited
from lastword.core.states import Reason, Status
from lastword.replies.timing import Timing
from lastword.store import alerts, engagements
from lastword.store.database import Executor
from lastword.store.engagements import Changes

log = structlog.get_logger()

MAX_TRIES = 3


async def conclude(
    db: Executor,
    engagement: Engagement,
    status: Status,
    reason: Reason | None,
    *,
    actor: str = "bot",
    detail: str | None = None,
    wait: float = 0,
    **changes: Unpack[Changes],
) -> Engagement:
    if status is not Status.QUEUED and status is not Status.POSTING:
        changes["approval"] = None
    moved = await engagements.move(db, engagement, status, reason, actor=actor, detail=detail, wait=wait, **changes)
    log.info(f"mention {status}", post_id=moved.post_id, reason=reason, actor=actor)
    if status is Status.HELD and reason and actor != "operator":
        message = f"Lastword is holding mention {moved.post_id} for you. {reason.sentence}"
        await alerts.add(db, f"held {moved.post_id}", message)
    return moved


async def start_over(
    db: Executor, engagement: Engagement, target_id: str, skip: Reason | None = None, actor: str = "bot"
) -> Engagement:
    """Begin again with this version of the post. What was in a person's hands stays there, with its draft."""
    if not skip and (engagement.approval or engagement.reason in (Reason.WRITER_HELD, Reason.EDITED)):
        reason = Reason.EDITED if engagement.approval else engagement.reason
        return await conclude(db, engagement, Status.HELD, reason, actor=actor, target_id=target_id)
    status = Status.SKIPPED if skip else Status.QUEUED
    fresh = Changes(target_id=target_id, draft=None, approval=None, tries=0)
    return await engagements.move(db, engagement, status, skip, actor=actor, **fresh)


async def wait_out(
    db: Executor, engagement: Engagement, status: Status, failure: Failure, timing: Timing
) -> Engagement:
    """Trouble that is not this mention's fault uses up none of its tries."""
    setbacks = engagement.setbacks
    if isinstance(failure, RateLimited):
        reason, wait = Reason.RATE_LIMITED, (failure.until - datetime.now(UTC)).total_seconds()
    elif isinstance(failure, Halted):
        reason, wait = Reason.HALTED, timing.tick
    else:
        reason, wait, setbacks = Reason.RETRYING, timing.backoff(setbacks), setbacks + 1
    if status is Status.POSTING:
        reason = Reason.UNCONFIRMED
    return await conclude(db, engagement, status, reason, detail=str(failure), wait=wait, setbacks=setbacks)


async def use_a_try(db: Executor, engagement: Engagement, reason: Reason, cause: str, timing: Timing) -> Engagement:
    tries = engagement.tries + 1
    if tries >= MAX_TRIES:
        return await conclude(db, engagement, Status.FAILED, reason, detail=cause, tries=tries)
    wait = timing.backoff(max(engagement.tries, engagement.setbacks))
    return await conclude(db, engagement, Status.QUEUED, Reason.RETRYING, detail=cause, wait=wait, tries=tries)
