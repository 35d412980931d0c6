"""How the bot is doing, read from the store alone."""

from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal

from lastword.core.costs import Budget
from lastword.core.health import Link
from lastword.core.policy import Policy
from lastword.core.states import Mode
from lastword.store import controls, health, ledger, suspensions
from lastword.store.database import Database
from lastword.store.suspensions import Side, Suspension


@dataclass(frozen=True, slots=True)
class BotStatus:
    mode: Mode
    paused: bool
    suspensions: list[Suspension]
    spent: dict[Budget, Decimal]
    budget: Decimal
    last_event: datetime | None
    last_poll: datetime | None

    @property
    def over_budget(self) -> bool:
        return self.spent[Budget.REPLIES] >= self.budget

    @property
    def halted(self) -> bool:
        return any(suspension.halt for suspension in self.suspensions)


async def read_status(db: Database, policy: Policy) -> BotStatus:
    return BotStatus(
        mode=policy.mode,
        paused=await controls.is_paused(db),
        suspensions=await suspensions.in_force(db, Side.REPLIES),
        spent=await ledger.today(db),
        budget=policy.daily_budget,
        last_event=await health.worked_at(db, Link.EVENTS),
        last_poll=await health.worked_at(db, Link.POLL),
    )
