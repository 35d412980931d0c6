"""A mention that this process finds waiting may have its reply already: the database may come from a backup,
or the owner may have answered from X's app. So the bot's timeline is read once before any such mention is answered."""

import asyncio
from dataclasses import dataclass, field
from datetime import UTC, datetime

from lastword.core.costs import Purse
from lastword.replies.identity import Identity
from lastword.replies.intake import Intake
from lastword.store import engagements
from lastword.store.database import Database
from lastword.store.tab import StoredTab
from lastword.x.reader import Reader


@dataclass(frozen=True)
class LookBack:
    db: Database
    identity: Identity
    reader: Reader
    intake: Intake
    _inherited: dict[str, datetime] = field(default_factory=dict)
    _one_at_a_time: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def note_the_waiting(self) -> None:
        self._inherited.update(await engagements.unsent(self.db))

    async def before_answering(self, post_id: str) -> None:
        if post_id in self._inherited:
            await self.look()

    async def look(self) -> None:
        """Does nothing once it has succeeded. A look that fails raises: it is not absence."""
        async with self._one_at_a_time:
            if not self._inherited:
                return
            # A draft can be held for weeks, and every post read is paid for.
            since = max(min(self._inherited.values()), datetime.now(UTC) - self.intake.policy.max_age)
            bot = await self.identity.bot()
            async for page in self.reader.own_posts(StoredTab(self.db, Purse.OVERHEAD), bot.id, since):
                await self.intake.record(bot, page, "poll")
            self._inherited.clear()
