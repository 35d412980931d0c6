"""Estimated spending: a line for each request and event, and a total for each UTC day."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal

from sqlalchemy import ColumnElement, Date, cast, func, select
from sqlalchemy.dialects.postgresql import insert

from lastword.core.costs import Cost, Purse
from lastword.store.bulk import fixed, rows_for
from lastword.store.database import Executor
from lastword.store.tables import ledger, spending

TODAY = cast(func.timezone("UTC", func.now()), Date)

_COLUMNS = ("purse", "item", "post_id", "units", "usd")
_lines = insert(ledger).from_select(_COLUMNS, rows_for(ledger, *_COLUMNS)).returning(ledger.c.purse, ledger.c.usd).cte()
_totals = insert(spending).from_select(
    ("day", "purse", "usd"), select(TODAY, _lines.c.purse, func.sum(_lines.c.usd)).group_by(_lines.c.purse)
)
_RECORD = _totals.on_conflict_do_update(
    index_elements=["day", "purse"], set_={"usd": spending.c.usd + _totals.excluded.usd}
)


@dataclass(frozen=True, slots=True)
class Charge:
    cost: Cost
    post_id: str | None = None


async def record(db: Executor, purse: Purse, charges: Iterable[Charge]) -> None:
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


def spent_today(purse: Purse) -> ColumnElement[Decimal]:
    total = select(spending.c.usd).where(spending.c.day == TODAY, spending.c.purse == fixed(purse))
    return func.coalesce(total.scalar_subquery(), Decimal())


async def today(db: Executor) -> dict[Purse, Decimal]:
    return dict(zip(Purse, (await db.execute(select(*map(spent_today, Purse)))).one(), strict=True))


async def for_mention(db: Executor, post_id: str) -> list[Cost]:
    lines = select(ledger.c.item, func.sum(ledger.c.units), func.sum(ledger.c.usd)).where(ledger.c.post_id == post_id)
    return [Cost(*row) for row in await db.execute(lines.group_by(ledger.c.item).order_by(func.min(ledger.c.id)))]


async def model_answered_since(db: Executor, moment: datetime) -> bool:
    latest = select(ledger.c.at, ledger.c.item).order_by(ledger.c.id.desc()).limit(1000).subquery()
    found = select(latest.c.at).where(latest.c.item == "model_input", latest.c.at > moment).exists()
    return bool((await db.execute(select(found))).scalar())
