"""The doctor's checks of the account: its keys, its database, and the queries that the service sends."""

from dataclasses import dataclass

from lastword.account.credentials import Credentials
from lastword.config.settings import Settings
from lastword.core.costs import MemoryMeter
from lastword.core.failures import Failure
from lastword.core.posts import User
from lastword.core.states import Mode
from lastword.setup.checks import Check, Findings, failed_at_x
from lastword.store import account, controls, suspensions
from lastword.store.database import Database
from lastword.store.suspensions import Side
from lastword.x.oauth2 import WRITE_SCOPE
from lastword.x.reader import Reader
from lastword.x.transport import Transport


@dataclass
class AccountChecks:
    settings: Settings
    credentials: Credentials
    db: Database | None
    findings: Findings
    signed_in: User | None = None
    """Whose keys these are, once X has said."""

    @property
    def replies(self) -> bool:
        return self.settings.reply_mode is not Mode.OFF

    async def bot_id(self) -> str | None:
        known = self.signed_in.id if self.signed_in else self.settings.x_user_id
        return known or (await account.bot_id(self.db) if self.db else None)

    async def examine_keys_and_owner(self) -> None:
        if self.credentials.oauth1 and self.credentials.oauth2:
            self.findings.add(await _examine_oauth2(self.credentials.oauth2))
        if self.credentials.user:
            await self._examine_keys(self.credentials.user)
        else:
            self.findings.add(Check("X keys", "skip", "There are none to check, or their database is not ready."))
        if self.db and (owner := await account.get(self.db)):
            self.findings.add(self._database_owner(owner))

    async def examine_controls(self) -> None:
        if not (self.db and self.replies):
            return
        if (mode := (await controls.policy_in_use(self.db, self.settings.policy)).mode) is not self.settings.reply_mode:
            chosen = f"The mode in use is {mode}, which an operator chose in place of REPLY_MODE."
            self.findings.add(Check("mode", "ok", chosen))
        for each in await suspensions.in_force(self.db, Side.REPLIES):
            if each.halt:
                self.findings.add(Check("halt", "fail", f"{each.detail} Once that is fixed, run `lastword resume`."))
        if await self.db.holds(controls.IS_PAUSED):
            self.findings.add(Check("pause", "warn", "Replies are paused. Run `lastword resume`."))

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

    async def _examine_keys(self, user: Transport) -> None:
        reader, add = Reader(user), self.findings.add
        try:
            self.signed_in, level = await reader.me_and_access(MemoryMeter())
        except Failure as failure:
            add(failed_at_x("X keys", failure))
            return
        add(self._keys_match(self.signed_in))
        add(Check("credits", "ok", "X served a paid read."))
        if self.replies:
            add(await self._may_write(user, level))
            for name, fault in (await reader.try_real_queries(MemoryMeter(), self.signed_in.id)).items():
                add(failed_at_x(name, fault) if fault else Check(name, "ok", "X accepts the service's query."))

    def _keys_match(self, owner: User) -> Check:
        if self.settings.x_handle not in (None, (owner.handle or "").lower()):
            fix = f"Use the keys of @{self.settings.x_handle}, or correct the handle."
            return Check("X keys", "fail", f"They belong to @{owner.handle}. {fix}")
        if self.settings.x_user_id not in (None, owner.id):
            return Check("X keys", "fail", f"@{owner.handle}'s id is {owner.id}. Correct or remove X_USER_ID.")
        return Check("X keys", "ok", f"They work, and belong to @{owner.handle}.")

    async def _may_write(self, user: Transport, level: str) -> Check:
        fix = "Set the app's permissions to Read and write, then generate the access token again."
        store = self.credentials.token_store
        if user is self.credentials.oauth2 and store and (grant := await store.stored()):
            level = grant.scope and ("write" if WRITE_SCOPE in grant.scope else "read")
            fix = "Run `lastword auth login` without --read-only."
        if not level:
            return Check("may write", "warn", "X did not say. The first reply will show it.")
        return Check("may write", "ok", "Yes.") if "write" in level else Check("may write", "fail", f"Read-only. {fix}")


async def _examine_oauth2(oauth2: Transport) -> Check:
    try:
        await Reader(oauth2).me(MemoryMeter())
    except Failure as failure:
        return Check("OAuth 2.0", "warn", f"{failure} Replies do not need it.")
    return Check("OAuth 2.0", "ok", "Signed in.")
