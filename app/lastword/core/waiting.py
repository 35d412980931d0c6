"""Whether work must wait for a pause, a halt, a budget or a rate limit, and when the backlog is worth ranking."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from enum import StrEnum

from lastword.core.costs import X_PRICES
from lastword.core.engagement import Approval, Progress
from lastword.core.failures import FILES, MODEL
from lastword.core.notices import Notice
from lastword.core.policy import Choices, Policy
from lastword.core.states import Mode, Reason

WAIT_REASONS = (Reason.PAUSED, Reason.HALTED, Reason.OVER_BUDGET, Reason.RATE_LIMITED)
SMALL_BACKLOG = 20
"""While no more than this many wait, none is skipped for its rank."""
_TYPICAL_REPLY = X_PRICES["reply"] + Decimal("0.0025")
_DEAREST_RANKING_CALL = Decimal("0.01")
_MAX_CALLS_AT_ONCE = 4


class NextStep(StrEnum):
    """What a waiting mention needs next."""

    DRAFT = "draft"
    """A call to the model: the writer, or the checker for a draft that is already written."""
    POST = "post"
    POST_FOR_PERSON = "post_for_person"
    REPLACE = "replace"
    """Posting the text that takes the place of a retracted reply."""


# The bot's draft is compared with the owner's files before it is posted.
_OTHER_SCOPES = {NextStep.DRAFT: (MODEL, FILES), NextStep.POST: (FILES,)}


def next_step(progress: Progress, policy: Policy) -> NextStep:
    """Text that a person typed or approved is not checked."""
    if progress.approval:
        return NextStep.REPLACE if progress.approval is Approval.REPLACEMENT else NextStep.POST_FOR_PERSON
    return NextStep.POST if progress.drafted and (progress.vetted or not policy.check_drafts) else NextStep.DRAFT


@dataclass(frozen=True, slots=True)
class Conditions:
    """What holds for every mention at this moment."""

    now: datetime
    paused: bool
    halted_scopes: Collection[str]
    rate_limited_scopes: Collection[str]
    spent_today: Decimal
    """It includes the price of any post that is being sent right now."""
    spent_this_month: Decimal
    """It covers every kind of cost, and also includes the posts that are being sent."""
    choices: Choices
    notices: tuple[Notice, ...]
    """The open ones, oldest first."""


@dataclass(frozen=True, slots=True)
class WaitRule:
    policy: Policy
    posting_scopes: Collection[str]
    """The scopes whose halt or rate limit stops a post."""
    endpoint_scopes: Collection[str]
    """Those of `posting_scopes` that stop posts and no other request."""

    def reason(self, step: NextStep, conditions: Conditions) -> Reason | None:
        """Why this step must wait, or None. No draft is paid for while it could not be posted."""
        scopes = {*self.posting_scopes, *_OTHER_SCOPES.get(step, ())}
        policy = self.policy.with_choices(conditions.choices)
        if policy.mode is Mode.DRY_RUN:
            # A dry run posts nothing, so a halt on posting alone neither stops it nor could be lifted by it.
            scopes.difference_update(self.endpoint_scopes)
        # Correcting a bad reply is the likeliest thing to do during a pause, so only X can hold it up.
        if conditions.paused and step is not NextStep.REPLACE:
            return Reason.PAUSED
        if scopes.intersection(conditions.halted_scopes):
            return Reason.HALTED
        if is_over_budget(step, conditions, policy):
            return Reason.OVER_BUDGET
        return Reason.RATE_LIMITED if scopes.intersection(conditions.rate_limited_scopes) else None


def is_over_budget(step: NextStep, conditions: Conditions, policy: Policy) -> bool:
    if step is NextStep.REPLACE:
        return False
    if step is NextStep.POST_FOR_PERSON:
        return conditions.spent_today >= policy.daily_budget
    return conditions.spent_today >= policy.bot_budget or policy.is_month_spent(conditions.spent_this_month)


def ranking_calls_to_make(waiting: int, wait_reason: Reason | None, conditions: Conditions, policy: Policy) -> int:
    """How many ranking calls to start together, or 0 if ranking is not worth its cost.

    It is worth it when more than a few mentions wait on a rate limit or cannot be paid for today. Once the bot's budget
    is spent, every mention is ranked, because nothing else would read an urgent one before midnight.
    """
    spent_today = conditions.spent_today
    left = policy.ranking_budget - spent_today
    if wait_reason in (Reason.PAUSED, Reason.HALTED) or left <= 0 or policy.is_month_spent(conditions.spent_this_month):
        return 0
    affordable = 0 if wait_reason else (policy.bot_budget - spent_today) // _TYPICAL_REPLY
    if wait_reason is not Reason.OVER_BUDGET and waiting - affordable <= SMALL_BACKLOG:
        return 0
    return min(max(int(left // _DEAREST_RANKING_CALL), 1), _MAX_CALLS_AT_ONCE)
