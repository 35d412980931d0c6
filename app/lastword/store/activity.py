"""The last two weeks in figures, for the overview."""

import asyncio
from collections import Counter
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

from sqlalchemy import CursorResult, Date, Executable, cast, func, select

from lastword.core.costs import Budget
from lastword.core.states import Reason, Status
from lastword.store.database import Database
from lastword.store.tables import engagements, spending

DAYS = 14
_e = engagements.c


@dataclass(frozen=True, slots=True)
class Day:
    date: date
    replied: int
    skipped: int
    spent: Decimal
    """On replies, which is what the budget limits."""


@dataclass(frozen=True, slots=True)
class Activity:
    days: list[Day]
    skips: dict[Reason, int]
    """Commonest first."""
    median_seconds: float | None
    """From a mention's arrival to the sending of its reply."""


async def recent(db: Database) -> Activity:
    dates = [datetime.now(UTC).date() - timedelta(days=ago) for ago in reversed(range(DAYS))]
    lately = _e.received_at >= datetime.combine(dates[0], time(), UTC)
    day = cast(func.timezone("UTC", _e.received_at), Date)
    grouped = select(day, _e.status, _e.reason, func.count()).where(lately).group_by(day, _e.status, _e.reason)
    wait = func.percentile_cont(0.5).within_group(func.date_part("epoch", _e.sent_at - _e.received_at))
    counted, median = await asyncio.gather(
        _scan(db, grouped), _scan(db, select(wait).where(lately, _e.status == Status.REPLIED))
    )
    by_day: Counter[tuple[date, str]] = Counter()
    skips: Counter[Reason] = Counter()
    for when, status, reason, count in counted:
        by_day[when, status] += count
        if status == Status.SKIPPED:
            skips[Reason(reason)] += count

    totals = select(spending.c.day, spending.c.usd).where(
        spending.c.budget == Budget.REPLIES, spending.c.day >= dates[0]
    )
    spent = {row.day: row.usd for row in await db.execute(totals)}
    days = [Day(d, by_day[d, Status.REPLIED], by_day[d, Status.SKIPPED], spent.get(d, Decimal())) for d in dates]
    return Activity(days, dict(skips.most_common()), median.scalar())


async def _scan(db: Database, query: Executable) -> CursorResult[*tuple[Any, ...]]:
    async with db.report() as tx:
        return await tx.execute(query)
