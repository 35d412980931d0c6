"""The doctor's checks of the account: its keys, its database, and the queries that the service sends."""

from collections.abc import AsyncIterator
from dataclasses import dataclass

from lastword.account.credentials import Credentials
from lastword.config.settings import Settings
from lastword.core.costs import MemoryMeter
from lastword.core.failures import Failure
from lastword.core.posts import User
from lastword.core.states import Mode
from lastword.setup.checks import Check, failed_at_x
from lastword.store import account
from lastword.store.database import Database
from lastword.x.oauth2 import WRITE_SCOPE
from lastword.x.reader import Reader
from lastword.x.transport import Transport


async def examine_database_owner(settings: Settings, db: Database, signed_in: User | None) -> AsyncIterator[Check]:
    """`signed_in` is whose keys X says these are. Without it, the settings are compared."""
    if not (owner := await account.get(db)):
        return
    if signed_in:
        ours, other = signed_in.id == owner.id, signed_in.handle
    else:
        ours, other = settings.x_handle in (None, owner.handle) or settings.x_user_id == owner.id, settings.x_handle
    if ours:
        yield Check("database owner", "ok", f"It belongs to @{owner.handle}.")
    else:
        fix = "Give each account its own DATABASE_URL, or its own DATA_DIR if the database is embedded."
        yield Check("database owner", "fail", f"It belongs to @{owner.handle} (id {owner.id}), not to @{other}. {fix}")


@dataclass
class AccountChecks:
    settings: Settings
    credentials: Credentials
    signed_in: User | None = None
    """Whose keys these are, once X has said."""

    async def run(self) -> AsyncIterator[Check]:
        if self.credentials.oauth1 and self.credentials.oauth2:
            try:
                await Reader(self.credentials.oauth2).me(MemoryMeter())
                yield Check("OAuth 2.0", "ok", "Signed in.")
            except Failure as failure:
                yield Check("OAuth 2.0", "warn", f"{failure} Replies do not need it.")
        if not (user := self.credentials.user):
            yield Check("X keys", "skip", "There are none to check, or their database is not ready.")
            return
        reader = Reader(user)
        try:
            self.signed_in, level = await reader.me_and_access(MemoryMeter())
        except Failure as failure:
            yield failed_at_x("X keys", failure)
            return
        yield self._keys_match(self.signed_in)
        yield Check("credits", "ok", "X served a paid read.")
        if self.settings.reply_mode is Mode.OFF:
            return
        yield await self._may_write(user, level)
        for name, fault in (await reader.try_real_queries(MemoryMeter(), self.signed_in.id)).items():
            yield failed_at_x(name, fault) if fault else Check(name, "ok", "X accepts the service's query.")

    def _keys_match(self, owner: User) -> Check:
        if self.settings.x_handle not in (None, (owner.handle or "").lower()):
            fix = "Set X_HANDLE to that, or use the bot's keys."
            return Check("X keys", "fail", f"They belong to @{owner.handle}. {fix}")
        if self.settings.x_user_id not in (None, owner.id):
            return Check("X keys", "fail", f"@{owner.handle}'s id is {owner.id}. Correct or remove X_USER_ID.")
        return Check("X keys", "ok", f"They work, and belong to @{owner.handle}.")

    async def _may_write(self, user: Transport, level: str) -> Check:
        fix = "Set the app's permissions to Read and write, then generate the access token again."
        if (
            user is self.credentials.oauth2
            and self.credentials.token_store
            and (grant := await self.credentials.token_store.stored())
        ):
            level = grant.scope and ("write" if WRITE_SCOPE in grant.scope else "read")
            fix = "Run `lastword auth login` without --read-only."
        if not level:
            return Check("may write", "warn", "X did not say. The first reply will show it.")
        return Check("may write", "ok", "Yes.") if "write" in level else Check("may write", "fail", f"Read-only. {fix}")
