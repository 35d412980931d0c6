"""The tab that binds every process: stored waits and halts, and the ledger."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

import structlog

from lastword.core.costs import Cost, Purse
from lastword.core.trouble import Halted, OverBudget, RateLimited
from lastword.store import alerts, barriers, ledger
from lastword.store.barriers import Side
from lastword.store.database import Executor

log = structlog.get_logger()


@dataclass(frozen=True, slots=True)
class StoredTab:
    db: Executor
    purse: Purse
    post_id: str | None = None
    probing: bool = False
    """A probe goes through a halt, to learn whether it still holds."""
    cleared: Sequence[str] = ()
    """Scopes that the caller has only just checked."""

    async def permit(self, scopes: Sequence[str]) -> None:
        if set(scopes) <= set(self.cleared):
            return
        for barrier in await barriers.standing(self.db, Side.REPLIES, scopes):
            if not (barrier.halt and self.probing):
                raise barrier.trouble()

    async def report(self, trouble: RateLimited | Halted) -> None:
        await barriers.put(self.db, Side.REPLIES, trouble)
        if isinstance(trouble, Halted):
            log.error("halted", scope=trouble.scope, cause=trouble.cause)
            await alerts.add_halt(self.db, trouble)
        else:
            log.warning("rate-limited", scope=trouble.scope, until=trouble.until.isoformat())

    async def charge(self, costs: Sequence[Cost]) -> None:
        await ledger.record(self.db, self.purse, (ledger.Charge(cost, self.post_id) for cost in costs))


@dataclass
class CompanionTab:
    """A budget and waits of their own, and no halts: nothing that befalls a companion stops a reply."""

    db: Executor
    budget: Decimal
    spent: Decimal = Decimal()

    async def left(self) -> Decimal:
        return self.budget - (await ledger.today(self.db))[Purse.COMPANIONS]

    async def permit(self, scopes: Sequence[str]) -> None:
        if await self.left() <= 0:
            fix = "It renews at midnight UTC, or raise COMPANION_BUDGET_USD."
            raise OverBudget(f"Today's ${self.budget} for the assistant and Scout is spent. {fix}")
        if waits := await barriers.standing(self.db, Side.COMPANIONS, scopes):
            raise waits[0].trouble()

    async def report(self, trouble: RateLimited | Halted) -> None:
        if isinstance(trouble, RateLimited):
            await barriers.put(self.db, Side.COMPANIONS, trouble)

    async def charge(self, costs: Sequence[Cost]) -> None:
        self.spent += sum(cost.usd for cost in costs)
        await ledger.record(self.db, Purse.COMPANIONS, map(ledger.Charge, costs))
