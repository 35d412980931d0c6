"""The meters that use the database: they obey the stored halts and rate limits, and write the ledger."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

import structlog

from lastword.core.costs import Budget, Cost
from lastword.core.failures import Halted, OverBudget, RateLimited
from lastword.store import alerts, ledger, suspensions
from lastword.store.database import Executor
from lastword.store.suspensions import Side

log = structlog.get_logger()


@dataclass(frozen=True, slots=True)
class StoredMeter:
    db: Executor
    budget: Budget
    post_id: str | None = None
    probing: bool = False
    """A probe goes through a halt, to learn whether it still holds."""
    already_permitted: Sequence[str] = ()
    """The caller has just checked these scopes, so they are not read again."""

    async def permit(self, scopes: Sequence[str]) -> None:
        if set(scopes) <= set(self.already_permitted):
            return
        for suspension in await suspensions.in_force(self.db, Side.REPLIES, scopes):
            if not (suspension.halt and self.probing):
                raise suspension.failure()

    async def report(self, failure: RateLimited | Halted) -> None:
        await suspensions.put(self.db, Side.REPLIES, failure)
        if isinstance(failure, Halted):
            log.error("halted", scope=failure.scope, cause=failure.cause)
            await alerts.add_halt(self.db, failure)
        else:
            log.warning("rate-limited", scope=failure.scope, until=failure.until.isoformat())

    async def charge(self, costs: Sequence[Cost]) -> None:
        await ledger.record(self.db, self.budget, (ledger.Charge(cost, self.post_id) for cost in costs))


@dataclass
class CompanionMeter:
    """The companions have their own budget and rate limits and store no halt, so that they can never stop a reply."""

    db: Executor
    budget: Decimal
    spent: Decimal = Decimal()

    async def left(self) -> Decimal:
        return self.budget - (await ledger.today(self.db))[Budget.COMPANIONS]

    async def permit(self, scopes: Sequence[str]) -> None:
        if await self.left() <= 0:
            fix = "It renews at midnight UTC, or raise COMPANION_BUDGET_USD."
            raise OverBudget(f"Today's ${self.budget} for the assistant and Scout is spent. {fix}")
        if waits := await suspensions.in_force(self.db, Side.COMPANIONS, scopes):
            raise waits[0].failure()

    async def report(self, failure: RateLimited | Halted) -> None:
        if isinstance(failure, RateLimited):
            await suspensions.put(self.db, Side.COMPANIONS, failure)

    async def charge(self, costs: Sequence[Cost]) -> None:
        self.spent += sum(cost.usd for cost in costs)
        await ledger.record(self.db, Budget.COMPANIONS, map(ledger.Charge, costs))
