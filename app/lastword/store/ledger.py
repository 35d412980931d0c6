"""Estimated spending: a line for each request and event, and a total for each UTC day."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import Any

from sqlalchemy import ColumnElement, Date, Insert, Select, cast, func, select
from sqlalchemy.dialects.postgresql import insert

from lastword.core.costs import Budget, Cost
from lastword.store.bulk import fixed, rows_for
from lastword.store.database import Executor
from lastword.store.tables import ledger, spending

TODAY = cast(func.timezone(fixed("UTC"), func.now()), Date)

_COLUMNS = ("purse", "item", "post_id", "units", "usd")


def recording(lines: Select[*tuple[Any, ...]]) -> Insert:
    """Enters `lines` of (purse, item, post_id, units, usd), and adds them to the day's totals."""
    entered = insert(ledger).from_select(_COLUMNS, lines).returning(ledger.c.purse, ledger.c.usd).cte()
    by_purse = select(TODAY, entered.c.purse, func.sum(entered.c.usd)).group_by(entered.c.purse)
    totals = insert(spending).from_select(("day", "purse", "usd"), by_purse)
    return totals.on_conflict_do_update(
        index_elements=["day", "purse"], set_={"usd": spending.c.usd + totals.excluded.usd}
    )


_RECORD = recording(rows_for(ledger, *_COLUMNS))


@dataclass(frozen=True, slots=True)
class Charge:
    cost: Cost
    post_id: str | None = None


async def record(db: Executor, purse: Budget, charges: Iterable[Charge]) -> None:
    rows = [
        {
            "purse": purse,
            "post_id": c.post_id,
            "item": c.cost.item,
            "units": c.cost.units,
            "usd": str(c.cost.usd),
        }
        for c in charges
        if c.cost.units
    ]
    if rows:
        await db.execute(_RECORD, {"rows": rows})


def spent_today(purse: Budget) -> ColumnElement[Decimal]:
    total = select(spending.c.usd).where(spending.c.day == TODAY, spending.c.purse == fixed(purse))
    return func.coalesce(total.scalar_subquery(), fixed(0))


async def today(db: Executor) -> dict[Budget, Decimal]:
    return dict(zip(Budget, (await db.execute(select(*map(spent_today, Budget)))).one(), strict=True))


async def for_mention(db: Executor, post_id: str) -> list[Cost]:
    lines = select(ledger.c.item, func.sum(ledger.c.units), func.sum(ledger.c.usd)).where(ledger.c.post_id == post_id)
    return [Cost(*row) for row in await db.execute(lines.group_by(ledger.c.item).order_by(func.min(ledger.c.id)))]


async def model_answered_since(db: Executor, moment: datetime) -> bool:
    latest = select(ledger.c.at, ledger.c.item).order_by(ledger.c.id.desc()).limit(1000).subquery()
    found = select(latest.c.at).where(latest.c.item == "model_input", latest.c.at > moment).exists()
    return bool((await db.execute(select(found))).scalar())
