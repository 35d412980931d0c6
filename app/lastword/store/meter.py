"""The meters that use the database. They obey stored halts and rate limits, and record costs and failures."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from decimal import Decimal

import structlog

from lastword.core.advice import what_happened
from lastword.core.costs import Budget, Cost
from lastword.core.failures import Failure, Halted, Outage, OverBudget, RateLimited, Refused
from lastword.core.health import Component
from lastword.store import health, ledger, suspensions
from lastword.store.database import Executor
from lastword.store.sql import any_of, precompiled
from lastword.store.suspensions import Side

log = structlog.get_logger()

_CHARGE = precompiled(ledger.RECORD.add_cte(health.marking_worked(any_of("worked")).cte("worked")))


@dataclass(frozen=True)
class StoredMeter:
    db: Executor
    budget: Budget
    post_id: str | None = None
    probing: bool = False
    """A probe goes through a halt, to learn whether it still holds."""
    reads_component: Component = Component.READS
    """The component that its reads from X count towards."""
    already_permitted: Sequence[str] = ()
    """The caller has just checked these scopes, so they are not read again."""
    daily_limit: Decimal | None = None
    """If it is set, a request that is not already permitted is refused once the day's spending has reached it."""

    async def permit(self, scopes: Sequence[str]) -> None:
        if set(scopes) <= set(self.already_permitted):
            return
        for suspension in await suspensions.in_force(self.db, Side.REPLIES, scopes):
            is_let_through = self.post_id is not None and suspension.let_through == self.post_id
            if not (suspension.halt and (self.probing or is_let_through)):
                raise suspension.failure()
        await self.require_budget()

    async def require_budget(self) -> None:
        if self.daily_limit is not None and (await ledger.today(self.db))[self.budget] >= self.daily_limit:
            raise OverBudget(f"Today's ${self.daily_limit} is spent. It renews at midnight UTC.")

    async def report(self, component: Component, failure: Failure) -> None:
        is_read = component is Component.READS
        if isinstance(failure, Refused) and (failure.understood or (is_read and failure.status == 404)):
            return
        component = self._own(component)
        if isinstance(failure, RateLimited | Halted):
            # The suspension is the only record of it, so that nothing is left to show once it is lifted.
            await suspensions.put(self.db, Side.REPLIES, component, failure)
        if isinstance(failure, RateLimited):
            log.warning("rate-limited", scope=failure.scope, until=failure.until.isoformat())
        elif isinstance(failure, Halted):
            log.error("halted", scope=failure.scope, cause=failure.cause)
        else:
            lasted = failure.waited if isinstance(failure, Outage) else 0
            await health.mark_failed(self.db, component, what_happened(failure), lasted=lasted)

    async def charge(self, costs: Sequence[Cost], worked: Component | None = None) -> None:
        # The poll marks itself as working, once every page is stored.
        await self._store(costs, {self._own(worked)} - {Component.POLL} if worked else ())

    async def _store(self, costs: Sequence[Cost], worked: Collection[Component]) -> None:
        costs = await ledger.without_repeats(self.db, costs)
        lines = ledger.lines(self.budget, (ledger.Charge(cost, self.post_id) for cost in costs))
        if lines or worked:
            await self.db.execute(_CHARGE, {"lines": lines, "worked": list(worked)})

    def _own(self, component: Component) -> Component:
        return self.reads_component if component is Component.READS else component


@dataclass(frozen=True)
class DraftMeter(StoredMeter):
    """Keeps what the calls for one draft cost, and stores it in one statement when it is closed."""

    _costs: list[Cost] = field(default_factory=list, init=False)
    _worked: set[Component] = field(default_factory=set, init=False)

    async def charge(self, costs: Sequence[Cost], worked: Component | None = None) -> None:
        self._costs.extend(costs)
        self._worked.update([worked] if worked else [])

    async def report(self, component: Component, failure: Failure) -> None:
        self._worked.discard(component)
        await super().report(component, failure)

    async def aclose(self) -> None:
        if self._costs:
            await self._store(self._costs, self._worked)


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

    async def report(self, component: Component, failure: Failure) -> None:
        if isinstance(failure, RateLimited):
            await suspensions.put(self.db, Side.COMPANIONS, component, failure)

    async def charge(self, costs: Sequence[Cost], worked: Component | None = None) -> None:
        # Repeats are counted, because finding them would mean storing which posts the owner has bookmarked.
        self.spent += sum(cost.usd for cost in costs)
        await ledger.record(self.db, Budget.COMPANIONS, map(ledger.Charge, costs))
