"""Checks each link in the chain from X to the model, and gives the fix for each that fails. It posts nothing."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import Literal
from urllib.parse import quote

from lastword.account.credentials import Credentials, open_credentials
from lastword.config.files import BadFile
from lastword.config.load import BadSettings, load_settings, misspelt_names
from lastword.config.settings import Need, Settings
from lastword.core.costs import MemoryMeter
from lastword.core.errors import UserError
from lastword.core.failures import ALL_OF_X, Failure, Halted
from lastword.core.formatting import ago, dollars
from lastword.core.health import Link
from lastword.core.states import Mode
from lastword.setup.webhook import crc_fault, registrar_for, webhook_url
from lastword.store import controls, health, migrate, suspensions
from lastword.store.database import Database
from lastword.store.opening import open_database
from lastword.store.suspensions import Side
from lastword.writing.trial import Turn, run_trial
from lastword.writing.writer import open_writer
from lastword.x.auth import AppBearer
from lastword.x.oauth2 import WRITE_SCOPE
from lastword.x.reader import Reader
from lastword.x.transport import Transport
from lastword.x.webhooks import WebhookApi

RULES = (
    "X must approve AI-written replies before you launch: apply at help.x.com/forms/platform.",
    "Turn on the account's Automated label, linked to an account that a person runs.",
    "Say in the bio that it is a bot, and who runs it.",
)


@dataclass(frozen=True)
class Check:
    name: str
    status: Literal["ok", "warn", "fail", "skip"]
    detail: str
    """What was found and, unless it is ok, the fix."""


async def examine() -> AsyncIterator[Check]:
    try:
        settings = load_settings(Need.SERVING)
        yield Check("settings", "ok", f"REPLY_MODE is {settings.reply_mode}.")
    except BadSettings as error:
        settings = error.rest
        yield Check("settings", "fail", "\n".join(error.problems))
        # The default in its place would be the real X, or a database that is not theirs.
        if any(
            problem.startswith(("X_API_BASE_URL", "DATABASE_URL", "LLM_BASE_URL must")) for problem in error.problems
        ):
            return
    for name, meant in misspelt_names().items():
        yield Check("settings", "warn", f"{name} in .env is not a setting. Did you mean {meant}?")

    async with AsyncExitStack() as stack:
        db = None
        try:
            opened = await stack.enter_async_context(
                open_database(settings.database_url, settings.data_dir, migrated=False)
            )
            if due := await migrate.pending(opened):
                yield Check("database", "warn", f"{len(due)} migration(s) are due. Run `lastword migrate` or `serve`.")
            else:
                db = opened
                yield Check(
                    "database", "ok", f"{'Postgres' if settings.database_url else 'Embedded Postgres'}, migrated."
                )
        except UserError as error:
            yield Check("database", "fail", str(error))
        doctor = _Doctor(settings, await stack.enter_async_context(open_credentials(settings, db)), db)
        inbound = (doctor.webhook, doctor.history) if doctor.replying else (doctor.bearer,)
        for examination in (doctor.keys, *inbound, doctor.model):
            async for check in examination():
                yield check


@dataclass
class _Doctor:
    settings: Settings
    credentials: Credentials
    db: Database | None
    bot_id: str | None = None

    @property
    def replying(self) -> bool:
        """The companions alone need no handle, no right to post and no webhook."""
        return self.settings.reply_mode is not Mode.OFF

    async def keys(self) -> AsyncIterator[Check]:
        if self.credentials.oauth1 and self.credentials.oauth2:
            try:
                await Reader(self.credentials.oauth2).me(MemoryMeter())
                yield Check("OAuth 2.0", "ok", "Signed in.")
            except Failure as failure:
                yield Check("OAuth 2.0", "warn", f"{failure} Replies do not need it.")
        if not (user := self.credentials.user):
            yield Check("X keys", "skip", "There are none to check, or their database is not ready.")
            return
        try:
            owner, level = await Reader(user).me_and_access(MemoryMeter())
        except Failure as failure:
            unpaid = isinstance(failure, Halted) and failure.scope == ALL_OF_X
            advice = "" if isinstance(failure, Halted) else " Check the network and X_API_BASE_URL, then try again."
            yield Check("credits" if unpaid else "X keys", "fail", f"{failure}{advice}")
            return
        self.bot_id = owner.id
        if self.settings.x_handle not in (None, (owner.handle or "").lower()):
            yield Check(
                "X keys", "fail", f"They belong to @{owner.handle}. Set X_HANDLE to that, or use the bot's keys."
            )
        elif self.settings.x_user_id not in (None, owner.id):
            yield Check("X keys", "fail", f"@{owner.handle}'s id is {owner.id}. Correct or remove X_USER_ID.")
        else:
            yield Check("X keys", "ok", f"They work, and belong to @{owner.handle}.")
        if self.replying:
            yield await self._may_write(user, level)
        yield Check("credits", "ok", "X served a paid read.")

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

    async def webhook(self) -> AsyncIterator[Check]:
        url, poll = self.settings.base_url and webhook_url(self.settings.base_url), self.settings.catch_up_seconds
        # With no public address the poll is the way in, and that is a sound way to run.
        lacking: Literal["fail", "warn"] = "fail" if url or not poll else "warn"
        found = None
        if registrar := registrar_for(self.settings, self.credentials, self.db):
            try:
                found = await registrar.status(self.bot_id)
                yield Check("bearer token", "ok", "It works.")
            except Failure as failure:
                yield Check("bearer token", "fail", await self._bearer_advice(registrar.api.app, failure))
        else:
            yield Check("bearer token", lacking, "Set X_BEARER_TOKEN to register and check the webhook.")

        if address := url or (found.url if found else None):
            fault = await crc_fault(address, self.settings.webhook_keys)
            yield Check("public URL", "fail" if fault else "ok", fault or f"{address} answers the CRC.")
        else:
            polling = f"every {poll:g} s" if poll else "which is off"
            yield Check("public URL", lacking, f"PUBLIC_URL is not set. That leaves only the poll, {polling}.")

        if found is None:
            return
        if url and found.url not in (None, url):
            yield Check("webhook", "fail", f"It points to {found.url}. Run `lastword webhook register --replace`.")
        elif not found.valid:
            yield Check("webhook", "fail" if found.url else lacking, found.summary)
        else:
            yield Check("webhook", "ok", f"Valid, at {found.url}")
            yield Check("subscriptions", *(("fail", found.summary) if found.missing else ("ok", "All there.")))

    async def bearer(self) -> AsyncIterator[Check]:
        if not (app := self.credentials.app):
            yield Check("bearer token", "skip", "None is set. Scout needs one.")
            return
        try:
            await WebhookApi(app, MemoryMeter()).webhooks()
            yield Check("bearer token", "ok", "It works.")
        except Failure as failure:
            yield Check("bearer token", "fail", await self._bearer_advice(app, failure))

    async def _bearer_advice(self, app: Transport, failure: Failure) -> str:
        token = self.settings.x_bearer_token or ""
        if isinstance(failure, Halted) and (encoded := quote(token, safe="%")) != token:
            with suppress(Failure):
                await WebhookApi(replace(app, credential=AppBearer(encoded)), MemoryMeter()).webhooks()
                return (
                    "X_BEARER_TOKEN was URL-decoded on its way here. Paste it as X shows it, with its %2B, %2F and %3D."
                )
        return str(failure)

    async def history(self) -> AsyncIterator[Check]:
        if not self.db:
            return
        for suspension in await suspensions.in_force(self.db, Side.REPLIES):
            if suspension.halt:
                yield Check("halt", "fail", f"{suspension.detail} Once that is fixed, run `lastword resume`.")
        if await controls.is_paused(self.db):
            yield Check("pause", "warn", "Replies are paused. Run `lastword resume`.")
        last, now = await health.worked_at(self.db, Link.EVENTS), datetime.now(UTC)
        if last and now - last < timedelta(days=1):
            yield Check("last event", "ok", f"{ago(last, now).capitalize()}.")
        else:
            advice = (
                "Mention the bot from another account. If a valid webhook stays silent, remove and register it again."
            )
            yield Check("last event", "warn", f"{ago(last, now).capitalize()}. {advice}")

    async def model(self) -> AsyncIterator[Check]:
        if not self.settings.model:
            yield Check("model", "skip", "None is set.")
            return
        try:
            async with open_writer(self.settings.model, self.settings.prompts_dir) as writer:
                trial = await run_trial(
                    writer, self.settings.x_handle or "lastword", [Turn("ana", "is this thing on?")]
                )
        except UserError as error:
            advice = "" if isinstance(error, Halted | BadFile) else " Check LLM_BASE_URL, LLM_MODEL and LLM_JSON_MODE."
            yield Check("model", "fail", f"{error}{advice}")
        else:
            yield Check("model", "ok", f"A structured answer in {trial.seconds:.1f} s, for {dollars(trial.usd)}.")
