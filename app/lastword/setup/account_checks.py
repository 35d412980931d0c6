"""The doctor's checks of the account: its keys, its database, and the queries that the service sends."""

from collections.abc import AsyncIterator
from dataclasses import dataclass, replace

from lastword.account.credentials import Credentials
from lastword.config.accounts import is_one_of_several
from lastword.config.settings import Settings
from lastword.core.advice import advice_for
from lastword.core.costs import MemoryMeter
from lastword.core.failures import Failure
from lastword.core.posts import User
from lastword.core.states import Mode
from lastword.setup.checks import APP_CHECKS, Check, failed_at_x
from lastword.store import account, controls, suspensions
from lastword.store.database import Database
from lastword.store.suspensions import Side
from lastword.x.oauth2 import WRITE_SCOPE
from lastword.x.reader import Reader
from lastword.x.transport import Transport


def name_account(check: Check, settings: Settings) -> Check:
    """The check is unchanged if there is only one account, or if it concerns the app."""
    if check.name in APP_CHECKS or not is_one_of_several(settings):
        return check
    return replace(check, account=settings.x_handle, detail=advice_for(settings.x_handle, check.detail))


@dataclass
class AccountChecks:
    settings: Settings
    credentials: Credentials
    db: Database | None
    signed_in: User | None = None
    """Whose keys these are, once X has said."""

    @property
    def replies(self) -> bool:
        return self.settings.reply_mode is not Mode.OFF

    async def bot_id(self) -> str | None:
        known = self.signed_in.id if self.signed_in else self.settings.x_user_id
        return known or (await account.bot_id(self.db) if self.db else None)

    def named(self, check: Check) -> Check:
        return name_account(check, self.settings)

    async def keys_and_owner(self) -> AsyncIterator[Check]:
        async for check in self._keys():
            yield self.named(check)
        if self.db and (owner := await account.get(self.db)):
            yield self.named(self._database_owner(owner))

    async def controls(self) -> AsyncIterator[Check]:
        if not (self.db and self.replies):
            return
        if (mode := (await controls.policy_in_use(self.db, self.settings.policy)).mode) is not self.settings.reply_mode:
            chosen = f"The mode in use is {mode}, which an operator chose in place of REPLY_MODE."
            yield self.named(Check("mode", "ok", chosen))
        for suspension in await suspensions.in_force(self.db, Side.REPLIES):
            if suspension.halt:
                halt = Check("halt", "fail", f"{suspension.detail} Once that is fixed, run `lastword resume`.")
                yield self.named(halt)
        if await controls.is_paused(self.db):
            yield self.named(Check("pause", "warn", "Replies are paused. Run `lastword resume`."))

    def _database_owner(self, owner: User) -> Check:
        """If X has not said whose keys these are, the settings are compared."""
        if self.signed_in:
            ours, other = self.signed_in.id == owner.id, self.signed_in.handle
        else:
            other = self.settings.x_handle
            ours = other in (None, owner.handle) or self.settings.x_user_id == owner.id
        if ours:
            return Check("database owner", "ok", f"It belongs to @{owner.handle}.")
        fix = "Give each account its own DATABASE_URL, or add it with `lastword init --account HANDLE`."
        return Check("database owner", "fail", f"It belongs to @{owner.handle} (id {owner.id}), not to @{other}. {fix}")

    async def _keys(self) -> AsyncIterator[Check]:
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
        if not self.replies:
            return
        yield await self._may_write(user, level)
        for name, fault in (await reader.try_real_queries(MemoryMeter(), self.signed_in.id)).items():
            yield failed_at_x(name, fault) if fault else Check(name, "ok", "X accepts the service's query.")

    def _keys_match(self, owner: User) -> Check:
        if self.settings.x_handle not in (None, (owner.handle or "").lower()):
            fix = f"Use the keys of @{self.settings.x_handle}, or correct the handle."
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
