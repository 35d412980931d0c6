"""The one rule for whether work must wait: for a pause, a halt, the daily budget or a rate limit."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from enum import StrEnum

from lastword.core.engagement import Outgoing
from lastword.core.failures import MODEL
from lastword.core.states import Reason

WAIT_REASONS = (Reason.PAUSED, Reason.HALTED, Reason.OVER_BUDGET, Reason.RATE_LIMITED)


class Step(StrEnum):
    """What a waiting mention needs next."""

    DRAFT = "draft"
    POST = "post"


def next_step(outgoing: Outgoing) -> Step:
    return Step.DRAFT if outgoing.draft is None else Step.POST


@dataclass(frozen=True, slots=True)
class Conditions:
    """What holds for every mention at this moment."""

    now: datetime
    paused: bool
    halted_scopes: Collection[str]
    rate_limited_scopes: Collection[str]
    spent_today: Decimal


@dataclass(frozen=True, slots=True)
class WaitRule:
    daily_budget: Decimal
    posting_scopes: Collection[str]
    """The scopes whose halt or rate limit stops a post."""

    def reason(self, step: Step, conditions: Conditions) -> Reason | None:
        """Why this step must wait, or None. No draft is paid for while it could not be posted."""
        scopes = {*self.posting_scopes, MODEL} if step is Step.DRAFT else {*self.posting_scopes}
        if conditions.paused:
            return Reason.PAUSED
        if scopes.intersection(conditions.halted_scopes):
            return Reason.HALTED
        if conditions.spent_today >= self.daily_budget:
            return Reason.OVER_BUDGET
        return Reason.RATE_LIMITED if scopes.intersection(conditions.rate_limited_scopes) else None
