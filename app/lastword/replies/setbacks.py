"""What follows when X or the model fails: the mention waits, or uses one of its tries."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

import structlog
from sqlalchemy import bindparam, exists, func, select

from lastword.core.engagement import Changes, Outgoing
from lastword.core.failures import MODEL, Failure, Halted, Outage, OverBudget, RateLimited, Refused
from lastword.core.health import Component
from lastword.core.outcomes import Outcome, Refusal, Retry, Sending, Wait
from lastword.core.states import Reason, Status
from lastword.llm.structured import BadAnswer
from lastword.replies.timing import Timing
from lastword.store import health
from lastword.store.database import Database
from lastword.store.tables import engagements

log = structlog.get_logger()

_MANY_SETBACKS = 8
_e = engagements.c
_lately = _e.changed_at > func.now() - timedelta(minutes=10)
_OTHERS_HAD_SETBACKS = select(exists().where(_lately, _e.setbacks > 0, _e.post_id != bindparam("id")))

MAX_WAITS_FOR_IMAGES = 2
"""After this many setbacks, a request that fails with its images is sent again without them."""


@dataclass(frozen=True)
class Setbacks:
    db: Database
    timing: Timing

    def wait_out(self, failure: Failure, outgoing: Outgoing) -> Wait:
        """For a failure that is not this mention's fault, and so uses none of its tries."""
        counted = Changes(setbacks=outgoing.setbacks + 1)
        match failure:
            case RateLimited(until=until):
                wait = Wait(Reason.RATE_LIMITED, str(failure), seconds=(until - datetime.now(UTC)).total_seconds())
                return wait.keeping(counted) if failure.with_images else wait
            case Halted():
                return Wait(Reason.HALTED, str(failure), seconds=self.timing.tick)
            case OverBudget():
                return Wait(Reason.OVER_BUDGET, str(failure), seconds=self.timing.tick)
        return Wait(Reason.RETRYING, str(failure), seconds=self.timing.backoff(outgoing.setbacks), changes=counted)

    def after_error(self, error: Exception, outgoing: Outgoing) -> Outcome:
        """For any error that no step dealt with."""
        if not isinstance(error, Failure):
            log.exception("unexpected error")
            error = Outage(f"Unexpected {type(error).__name__}; the log has its stack.")
            if outgoing.status is not Status.POSTING:
                return Retry(Reason.INTERNAL_ERROR, str(error), seconds=self._delay(outgoing))
        wait = self.wait_out(error, outgoing)
        if outgoing.status is Status.POSTING:
            # A post that may be on X stays `posting` until the timeline has been read.
            return Sending(Reason.UNCONFIRMED, wait.detail, seconds=wait.seconds, changes=wait.changes)
        return wait

    async def after_model_error(self, error: Failure | BadAnswer, component: Component, outgoing: Outgoing) -> Outcome:
        """After three tries, a mention that the writer cannot answer fails, and an unchecked draft is held."""
        retry = Retry(Reason.WRITER_FAILED, str(error), seconds=self._delay(outgoing))
        if component is Component.CHECKER:
            retry = replace(retry, reason=Reason.CHECKER_HELD, then_hold=True)
            retry = replace(retry, detail=f"The checker gave no usable answer. {error}")
        if isinstance(error, BadAnswer | Refused):
            return replace(retry, refusal=Refusal(Component.MODEL, MODEL, retry.detail or ""))
        if isinstance(error, Outage) and await self._fails_only_for(outgoing, component):
            return retry
        return self.wait_out(error, outgoing)

    async def _fails_only_for(self, outgoing: Outgoing, component: Component) -> bool:
        """Whether an outage is this mention's own, because the component has worked for others since it last failed.

        A service that fails at random does that too. So if other mentions have had setbacks, this one needs many.
        """
        worked_at = await health.worked_at(self.db, component) if outgoing.setbacks else None
        worked_since = worked_at is not None and worked_at > outgoing.changed_at
        if await self.db.scalar(_OTHERS_HAD_SETBACKS, {"id": outgoing.post_id}):
            return worked_since and outgoing.setbacks >= _MANY_SETBACKS
        return worked_since or bool(outgoing.setbacks and outgoing.tries)

    def _delay(self, outgoing: Outgoing) -> float:
        return self.timing.backoff(max(outgoing.tries, outgoing.setbacks))
