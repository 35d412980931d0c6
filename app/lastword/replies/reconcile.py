"""Reads the bot's own timeline before it answers a mention late.

Such a mention may have a reply that we never heard of: the owner may have sent one from X's app while no
webhook was listening, or the database may come from a backup.
"""

import asyncio
from datetime import UTC, datetime, timedelta

from lastword.account.identity import Identity
from lastword.core.costs import Budget
from lastword.core.engagement import Engagement
from lastword.intake.record import Intake
from lastword.store import engagements
from lastword.store.database import Database
from lastword.store.meter import StoredMeter
from lastword.x.reader import Reader

_RECENT = timedelta(seconds=30)
"""One look serves a whole backlog for this long. Looks overlap by as much, as X's timeline lags."""
_NEVER = datetime.fromtimestamp(0, UTC)


class LookBack:
    def __init__(self, db: Database, identity: Identity, reader: Reader, intake: Intake) -> None:
        self._db = db
        self._identity = identity
        self._reader = reader
        self._intake = intake
        self._started = datetime.now(UTC)
        self._read_from = self._read_until = _NEVER
        self._one_at_a_time = asyncio.Lock()

    async def before_answering(self, engagement: Engagement) -> None:
        """A look that fails raises: it is not absence."""
        if engagement.reason:  # it had to wait
            await self._cover(engagement.posted_at, max(datetime.now(UTC) - _RECENT, self._started))
        elif engagement.source == "poll" or engagement.changed_at < self._started:
            await self._cover(engagement.posted_at, max(engagement.changed_at, self._started))

    async def for_the_inherited(self) -> None:
        """No worker comes to a held draft, so those from before this process are looked for unasked."""
        if self._read_until == _NEVER and (oldest := await engagements.oldest_unsent(self._db, self._started)):
            await self._cover(oldest, self._started)

    async def _cover(self, start: datetime, end: datetime) -> None:
        async with self._one_at_a_time:
            now = datetime.now(UTC)
            # A draft can be held for weeks, and every post read is paid for.
            horizon = now - self._intake.policy.max_age
            if self._read_from <= max(start, horizon) and end <= self._read_until:
                return
            start = max(min(start, await engagements.oldest_unsent(self._db, now) or start), horizon)
            unread = max(start, self._read_until - _RECENT) if self._read_from <= start else start
            bot = await self._identity.bot()
            async for page in self._reader.own_posts(StoredMeter(self._db, Budget.OVERHEAD), bot.id, unread):
                await self._intake.record(bot, page, "poll")
            self._read_from, self._read_until = start, now
