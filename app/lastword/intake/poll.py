"""Polls the mentions timeline, because a webhook can stop receiving events without any error."""

import asyncio
from dataclasses import dataclass
from datetime import UTC, datetime

import structlog

from lastword.account.identity import Identity
from lastword.core.admission import Skip
from lastword.core.costs import Budget
from lastword.core.failures import Refused
from lastword.core.health import Link
from lastword.core.posts import PostEvent, User
from lastword.core.states import Reason
from lastword.intake.record import Intake
from lastword.store import account, alerts, arrivals, health, poll_cursor
from lastword.store.arrivals import Arrival, Source
from lastword.store.database import Database, try_lock
from lastword.store.meter import StoredMeter
from lastword.x.reader import Reader

log = structlog.get_logger()

_WEBHOOK_LAG = 5


@dataclass(frozen=True)
class MentionPoll:
    db: Database
    identity: Identity
    reader: Reader
    intake: Intake
    interval: float

    async def poll(self, *, overdue: bool = False) -> None:
        """Unless it is `overdue`, a poll that another process has just made is enough."""
        # The transaction only holds the lock, so that it goes with this process if it dies.
        async with self.db.transaction() as tx:
            if not await try_lock(tx, "catch-up", idle_seconds=600):
                return
            last = await health.worked_at(self.db, Link.POLL)
            if last and not overdue and (datetime.now(UTC) - last).total_seconds() < self.interval * 0.9:
                return
            await health.mark_worked(self.db, Link.POLL)
            found = await self._fetch()
        if found:
            await asyncio.sleep(min(_WEBHOOK_LAG, self.interval))
            await self._alert_if_missed(found)

    async def _fetch(self) -> list[str]:
        """Returns the new mentions that the webhook should have brought."""
        bot = await self.identity.bot()
        meter = StoredMeter(self.db, Budget.OVERHEAD, reads_link=Link.POLL)
        cursor = await poll_cursor.get(self.db)
        first_start = await account.first_started_at(self.db)
        seen: list[PostEvent] = []
        try:
            async for page in self.reader.mentions(meter, bot.id, cursor or first_start):
                seen += page
        except Refused as refusal:
            # X rejects a cursor that is too old. Start from the first start again: repeats are dropped.
            if cursor and "since_id" in str(refusal):
                await poll_cursor.save(self.db, None)
            raise
        finally:
            # Pages that were paid for are kept even if a later one fails.
            new = await self._record(bot, seen, first_start)
        if seen:
            await poll_cursor.save(self.db, max((each.post.id for each in seen), key=int))
        return [arrival.post.first_id for arrival in new if arrival.verdict != Skip(Reason.NOT_ADDRESSED)]

    async def _record(self, bot: User, seen: list[PostEvent], first_start: datetime) -> list[Arrival]:
        since = first_start.replace(microsecond=0)  # X's times are whole seconds
        fresh = [each for each in seen if each.post.created_at and each.post.created_at >= since]
        return await self.intake.record(bot, fresh, Source.POLL) if fresh else []

    async def _alert_if_missed(self, found: list[str]) -> None:
        if missed := await arrivals.count_found_only_by_poll(self.db, found):
            log.warning("the poll found mentions that the webhook missed", count=missed)
            message = (
                f"Lastword's poll found {missed} mention(s) that the webhook missed. They are being answered. "
                "Unless you run without a webhook, run `lastword doctor`."
            )
            # One message for each silence of the webhook.
            await alerts.add(self.db, f"missed {await health.worked_at(self.db, Link.EVENTS)}", message)
