"""What requests cost, and the tab that they run on."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from enum import StrEnum
from typing import Protocol

from lastword.core.failures import Halted, RateLimited


class Budget(StrEnum):
    REPLIES = "replies"
    OVERHEAD = "overhead"
    """Inbound events, catch-up and reconciliation: shown, never limited, or a flood would silence the bot."""
    COMPANIONS = "companions"


X_PRICES = {
    "post_read": Decimal("0.005"),
    "owned_read": Decimal("0.001"),
    "user_read": Decimal("0.010"),
    "list_read": Decimal("0.005"),
    "reply": Decimal("0.010"),
    "post": Decimal("0.015"),
    "post_with_link": Decimal("0.200"),
    "post_event": Decimal("0.005"),
    "restriction_event": Decimal("0.001"),
}


@dataclass(frozen=True, slots=True)
class Cost:
    item: str
    units: int
    usd: Decimal


def x_cost(item: str, units: int = 1) -> Cost:
    return Cost(item, units, X_PRICES[item] * units)


class Meter(Protocol):
    """Every request to X or the model runs on a tab, which may stop it and learns how it went."""

    async def permit(self, scopes: Sequence[str]) -> None:
        """Raise the wait or halt that stands on any of `scopes`."""

    async def report(self, failure: RateLimited | Halted) -> None: ...

    async def charge(self, costs: Sequence[Cost]) -> None: ...


@dataclass
class MemoryMeter:
    """For work with no database: it stops nothing and only adds up."""

    costs: list[Cost] = field(default_factory=list)

    @property
    def usd(self) -> Decimal:
        return sum((cost.usd for cost in self.costs), Decimal())

    async def permit(self, scopes: Sequence[str]) -> None:
        return

    async def report(self, failure: RateLimited | Halted) -> None:
        return

    async def charge(self, costs: Sequence[Cost]) -> None:
        self.costs += costs
