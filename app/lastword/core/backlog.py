"""When a backlog is worth ranking."""

from decimal import Decimal

from lastword.core.costs import X_PRICES
from lastword.core.policy import Policy
from lastword.core.states import Reason

SMALL_BACKLOG = 20
_TYPICAL_REPLY = X_PRICES["reply"] + Decimal("0.0025")
_KEPT_FOR_PEOPLE = Decimal("0.02")
"""The share of the daily budget that ranking leaves alone, so that a person can still reply."""


def is_worth_ranking(waiting: int, wait_reason: Reason | None, spent_today: Decimal, policy: Policy) -> bool:
    """Whether more than a few mentions wait on a rate limit or on the budget.

    Those that today's budget cannot pay for count as waiting on it already. Once it is spent, order changes nothing.
    """
    if wait_reason in (Reason.PAUSED, Reason.HALTED) or spent_today >= policy.daily_budget * (1 - _KEPT_FOR_PEOPLE):
        return False
    affordable = 0 if wait_reason else (policy.bot_budget - spent_today) // _TYPICAL_REPLY
    return waiting - affordable > SMALL_BACKLOG
