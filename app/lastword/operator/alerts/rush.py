"""Sends one alert when mentions or complaints run far above the account's usual rate."""

from collections import Counter
from datetime import timedelta
from functools import partial

from sqlalchemy import ColumnElement, func, select

from lastword.core.advice import ConsoleLinks
from lastword.core.formatting import span
from lastword.core.labels import Kind
from lastword.replies.timing import Timing
from lastword.store import alerts
from lastword.store.database import Database
from lastword.store.leases import Lease
from lastword.store.tables import engagements

_WINDOW = timedelta(minutes=10)
_AT_LEAST = 30
_TIMES_THE_USUAL = 4
_HISTORY = timedelta(days=7)
_SHORTEST_HISTORY = timedelta(hours=1)
"""An account's first few minutes say little about what is usual for it."""
_CALM = timedelta(minutes=30)
"""A rush is over once it has not been seen for this long, so that one that comes in waves gets one alert."""
_COUNTING = Lease("counting a rush")
_ANNOUNCING = Lease("announcing a rush")
_e = engagements.c


def rush_is_possible(timing: Timing) -> ColumnElement[bool]:
    """The newest mentions are left out, which gives the writer a moment to label them before they are counted."""
    labelled = _e.received_at <= func.now() - timedelta(seconds=timing.digest_delay)
    return _COUNTING.is_due & select(_e.seq).where(_posted_within(_WINDOW), labelled).offset(_AT_LEAST - 1).exists()


async def watch_for_rush(db: Database, console: ConsoleLinks, timing: Timing) -> None:
    await _COUNTING.run(db, partial(_announce_rush, db, console), every=timing.rush, retry=timing.rush)


async def _announce_rush(db: Database, console: ConsoleLinks) -> None:
    rows = await db.execute(select(_e.kind, func.count()).where(_posted_within(_WINDOW)).group_by(_e.kind))
    recent, usual = Counter(dict(rows.all())), await _usual_by_kind(db)
    compared = [(recent.total(), sum(usual.values())), (recent[Kind.COMPLAINT], usual.get(Kind.COMPLAINT, 0))]
    if all(count < max(_AT_LEAST, _TIMES_THE_USUAL * expected) for count, expected in compared):
        return
    kinds = ", ".join(f"{count:,} {kind or 'unlabelled'}" for kind, count in recent.most_common())
    message = (
        f"There is a rush: {recent.total():,} mentions in {span(_WINDOW.total_seconds())}. By kind: {kinds}.\n"
        f"Read them: {console.inbox}\nIf something is wrong, open a notice: {console.notices}"
    )
    async with db.transaction() as tx:
        if holder := await _ANNOUNCING.take(tx, 0):
            await alerts.add(tx, f"rush {holder}", message, urgent=True)
        await _ANNOUNCING.set_due(tx, _CALM.total_seconds())


async def _usual_by_kind(db: Database) -> dict[str | None, float]:
    """The average count for one window over the week before it, or since the first mention if that came later."""
    start = func.now() - _WINDOW
    earlier = select(_e.kind, func.count().label("mentions"), (start - func.min(_e.posted_at)).label("period"))
    rows = (await db.execute(earlier.where(_posted_within(_HISTORY), _e.posted_at <= start).group_by(_e.kind))).all()
    period = max([_SHORTEST_HISTORY, *(row.period for row in rows)])
    return {row.kind: row.mentions * (_WINDOW / period) for row in rows}


def _posted_within(period: timedelta) -> ColumnElement[bool]:
    """Mentions count from when they were posted, so that catching up is not taken for a rush.

    The condition on `received_at` changes no result. It is there because that column has an index.
    """
    return _e.author_id.is_not(None) & (_e.posted_at > func.now() - period) & (_e.received_at > func.now() - period)
