"""Who the bot is. Its id is configured, or looked up once and stored."""

import asyncio

from lastword.core.costs import Budget, Meter
from lastword.core.events import Delivery
from lastword.core.failures import HaltCause, Halted
from lastword.core.posts import PostEvent, User
from lastword.store import posts, state
from lastword.store.database import Database
from lastword.store.meter import StoredMeter
from lastword.store.state import Key
from lastword.x.errors import credential_scope
from lastword.x.reader import Reader


class Identity:
    def __init__(self, db: Database, reader: Reader, handle: str, user_id: str | None) -> None:
        self._db = db
        self._reader = reader
        self._handle = handle
        self._id = user_id
        self._hint = reader.transport.credential.owner_hint
        self._asking = asyncio.Lock()

    async def bot(self) -> User:
        """Asks X if the id is unknown, or the keys look like another account's."""
        async with self._asking:
            if (bot := await self.known()) and self._hint in (None, bot.id):
                return bot
            return await self.verify(StoredMeter(self._db, Budget.OVERHEAD))

    async def without_asking(self, delivery: Delivery) -> User | None:
        """For the webhook, which cannot wait for X. A signed event that names the bot also gives its id."""
        if bot := await self.known():
            return bot
        named = posts.people_in([event.post for event in delivery.events if isinstance(event, PostEvent)])
        return next((user for user in named if (user.handle or "").lower() == self._handle), None)

    async def verify(self, meter: Meter) -> User:
        """Ask X whose keys these are. Replying from some other account would be worse than silence."""
        owner = await self._reader.me(meter)
        if owner.id != self._id and (owner.handle or "").lower() != self._handle:
            fix = f"The X keys belong to @{owner.handle}, but X_HANDLE is @{self._handle}. Correct one and restart."
            halt = Halted(credential_scope(self._reader.transport.credential), HaltCause.BAD_CREDENTIAL, fix)
            await meter.report(halt)
            raise halt
        self._id = self._hint = owner.id
        await self.remember()
        return User(owner.id, self._handle)

    async def remember(self) -> None:
        """Store the id for the parts that only read."""
        if self._id:
            await state.put(self._db, Key.BOT, f"{self._handle}:{self._id}")

    async def known(self) -> User | None:
        self._id = self._id or await state.bot_id(self._db, self._handle)
        return User(self._id, self._handle) if self._id else None
