"""Who the bot is on X. Its id is configured, or looked up once and stored."""

import asyncio
from contextlib import suppress

from sqlalchemy.ext.asyncio import AsyncConnection

from lastword.account.ownership import second_schema_fix
from lastword.core.costs import Budget, Meter
from lastword.core.events import Delivery
from lastword.core.failures import HaltCause, Halted
from lastword.core.health import Component
from lastword.core.posts import PostEvent, User
from lastword.store import account, authors, posts
from lastword.store.database import Database
from lastword.store.meter import StoredMeter
from lastword.x.auth import Credential
from lastword.x.errors import credential_scope
from lastword.x.reader import Reader


class Identity:
    def __init__(self, db: Database, reader: Reader, credential: Credential, handle: str, user_id: str | None) -> None:
        self._db = db
        self._reader = reader
        self._credential = credential
        self._handle = handle
        self._id = user_id
        self._confirmed: User | None = None
        self._asking, self._checking = asyncio.Lock(), asyncio.Lock()
        self._is_stored_elsewhere: dict[str, bool] = {}

    async def bot(self) -> User:
        """Asks X if the id is unknown, or if the keys look like another account's."""
        async with self._asking:
            return (
                self._confirmed
                or await self.confirm_without_x()
                or await self.verify(StoredMeter(self._db, Budget.OVERHEAD))
            )

    async def confirm_without_x(self) -> User | None:
        """Stores the account for the parts that only read the database, if its id is known and matches the keys."""
        bot, hint = await self._known(), self._credential.owner_hint
        # A folder may have been copied from another account's, so X is asked about keys that give no hint.
        if bot and (hint == bot.id or not (hint or self._db.schema)):
            with suppress(Halted):
                await self._confirm(bot)
        return self._confirmed

    async def for_delivery(self, delivery: Delivery) -> User | None:
        """Never asks X, because intake cannot wait for it. A signed event that names the bot also gives its id."""
        if self._confirmed:
            return self._confirmed
        named = posts.people_in([event.post for event in delivery.events if isinstance(event, PostEvent)])
        by_handle = (User(user.id, self._handle) for user in named if (user.handle or "").lower() == self._handle)
        bot = await self._known() or next(by_handle, None)
        # One delivery checks for all, or a burst after a restart would fill the pool with waits for one lock.
        async with self._checking:
            if bot and bot.id not in self._is_stored_elsewhere:
                async with self._db.transaction() as tx:
                    await self._halt_if_stored_elsewhere(tx, bot)
        return None if bot is None or self._is_stored_elsewhere[bot.id] else bot

    async def verify(self, meter: Meter) -> User:
        """Asks X whose keys these are, and halts if they are another account's."""
        owner = await self._reader.me(meter)
        if owner.id != self._id and (owner.handle or "").lower() != self._handle:
            named = "its folder is named for" if self._db.schema else "X_HANDLE is"
            fix = f"The X keys belong to @{owner.handle}, but {named} @{self._handle}. Correct one and restart."
            await meter.report(Component.READS, halt := self._halt(fix))
            raise halt
        bot = await self._confirm(User(owner.id, self._handle))
        await authors.save(self._db, [owner])
        return bot

    async def _confirm(self, bot: User) -> User:
        async with self._db.transaction() as tx:
            halt = await self._halt_if_stored_elsewhere(tx, bot)
            if not (halt or await account.save(tx, bot)):
                halt = self._halt(
                    f"This database belongs to another account than @{bot.handle}. Restart to see the fix."
                )
        if halt:
            raise halt
        await authors.save(self._db, [bot])
        self._id, self._confirmed = bot.id, bot
        return bot

    async def _halt_if_stored_elsewhere(self, tx: AsyncConnection, bot: User) -> Halted | None:
        """In a second schema, an account would not know its opt-outs and could answer a post again."""
        fix = await second_schema_fix(tx, self._db.schema, bot)
        self._is_stored_elsewhere[bot.id] = fix is not None
        if fix is None:
            return None
        await StoredMeter(tx, Budget.OVERHEAD).report(Component.READS, halt := self._halt(fix))
        return halt

    async def _known(self) -> User | None:
        if self._id is None and (stored := await account.get(self._db)) and stored.handle == self._handle:
            self._id = stored.id
        return User(self._id, self._handle) if self._id else None

    def _halt(self, fix: str) -> Halted:
        return Halted(credential_scope(self._credential), HaltCause.BAD_CREDENTIAL, fix)
