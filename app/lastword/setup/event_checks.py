"""The doctor's checks of how events arrive: the bearer token, then the webhook or the stream."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import Literal
from urllib.parse import quote

from lastword.config.settings import Settings
from lastword.core.failures import Failure, Halted
from lastword.core.formatting import ago
from lastword.core.health import Component
from lastword.setup.account_checks import AccountChecks
from lastword.setup.checks import Check, Findings, failed_at_x
from lastword.setup.webhook import crc_fault, leftover_subscriptions, no_folder, registrar_for, webhook_url
from lastword.setup.webhook_status import WebhookState
from lastword.store import health, leases
from lastword.store.database import Database
from lastword.x.auth import AppBearer
from lastword.x.transport import Transport
from lastword.x.webhooks import WebhookApi


@dataclass(frozen=True)
class EventChecks:
    settings: Settings
    app: Transport | None
    db: Database | None
    findings: Findings
    accounts: Sequence[AccountChecks]
    """Those whose replies are on."""

    async def examine(self) -> None:
        self.findings.add(bearer := await self._bearer())
        if self.app and self.db and bearer.status == "ok":
            await self._examine_former_accounts(self.app, self.db)
        if not self.accounts:
            return
        states = [await _state(account) if bearer.status == "ok" else None for account in self.accounts]
        # The webhook is the same for all, but with the stream on only an account that uses it reports it.
        found = max(filter(None, states), key=lambda state: (bool(state.url), not state.error), default=None)
        if self.settings.x_stream:
            await self._examine_stream(found)
        else:
            await self._examine_webhook(found)
        for account, state in zip(self.accounts, states, strict=True):
            if state and (state.valid or state.stream or state.error):
                account.findings.add(_subscriptions(state))
            if account.db:
                account.findings.add(await self._last_event(account.db))

    async def _examine_former_accounts(self, app: Transport, db: Database) -> None:
        # If X cannot list the subscriptions, each account's own check of them says so.
        with suppress(Failure):
            for handle in await leftover_subscriptions(self.settings, db, WebhookApi(app)):
                problem = f"{no_folder(handle, self.settings)}, but is still subscribed, and X charges for its events."
                self.findings.add(Check("subscriptions", "warn", f"{problem} Run `lastword webhook prune`."))

    @property
    def _status_without_events(self) -> Literal["fail", "warn"]:
        """Having no events is only a warning if the poll is on and the settings do not ask for events."""
        wants_events = self.settings.base_url or self.settings.x_stream
        return "fail" if wants_events or not self.settings.catch_up_seconds else "warn"

    async def _examine_webhook(self, found: WebhookState | None) -> None:
        url, add = self.settings.base_url and webhook_url(self.settings.base_url), self.findings.add
        if address := url or (found.url if found else None):
            fault = await crc_fault(address, self.settings.webhook_keys)
            add(Check("public URL", "fail" if fault else "ok", fault or f"{address} answers the CRC."))
        else:
            polling = f"every {seconds:g} s" if (seconds := self.settings.catch_up_seconds) else "which is off"
            detail = f"PUBLIC_URL is not set. That leaves only the poll, {polling}. X_STREAM=on needs no address."
            add(Check("public URL", self._status_without_events, detail))

        if found is None or found.error:
            return
        if url and found.url not in (None, url):
            add(Check("webhook", "fail", f"It points to {found.url}. Run `lastword webhook register --replace`."))
        elif not found.valid:
            add(Check("webhook", "fail" if found.url else self._status_without_events, found.summary))
        else:
            add(Check("webhook", "ok", f"Valid, at {found.url}"))

    async def _examine_stream(self, found: WebhookState | None) -> None:
        """It opens no stream of its own, because that would use one of the app's two connections."""
        if found and found.url:
            self.findings.add(Check("webhook", "ok" if found.valid else "warn", found.summary))
        if not self.db:
            return
        if not await self.db.holds(leases.STREAM.is_held):
            self.findings.add(Check("stream", "warn", "No process holds it. Start `lastword serve` with X_STREAM=on."))
            return
        found_by = [(account, await _stream_health(account.db)) for account in self.accounts if account.db]
        is_shared = len({check for _, check in found_by}) == 1
        for account, check in found_by:
            (self.findings if is_shared else account.findings).add(check)

    async def _last_event(self, db: Database) -> Check:
        last, now = await health.worked_at(db, Component.EVENTS), datetime.now(UTC)
        if last and now - last < timedelta(days=1):
            return Check("last event", "ok", f"{ago(last, now).capitalize()}.")
        advice = "Mention the bot from another account."
        if not self.settings.x_stream:
            advice += " If a valid webhook stays silent, remove and register it again, or set X_STREAM=on."
        return Check("last event", "warn", f"{ago(last, now).capitalize()}. {advice}")

    async def _bearer(self) -> Check:
        if not self.app and self.accounts:
            return Check(
                "bearer token", self._status_without_events, "Set X_BEARER_TOKEN. The webhook and the stream need it."
            )
        if not self.app:
            return Check("bearer token", "skip", "None is set. Scout needs one.")
        try:
            await WebhookApi(self.app).webhooks()
        except Failure as failure:
            token = self.settings.x_bearer_token or ""
            if isinstance(failure, Halted) and (encoded := quote(token, safe="%")) != token:
                with suppress(Failure):
                    await WebhookApi(replace(self.app, credential=AppBearer(encoded))).webhooks()
                    fix = "Paste it as X shows it, with its %2B, %2F and %3D."
                    return Check("bearer token", "fail", f"X_BEARER_TOKEN was URL-decoded on its way here. {fix}")
            return failed_at_x("bearer token", failure)
        return Check("bearer token", "ok", "It works.")


async def _state(account: AccountChecks) -> WebhookState | None:
    registrar = registrar_for(account.settings, account.credentials, account.db)
    try:
        return await registrar.status(await account.bot_id()) if registrar else None
    except Failure as failure:
        return WebhookState(error=str(failure))


def _subscriptions(found: WebhookState) -> Check:
    if found.stream and found.missing:
        fix = "Run `lastword webhook register`, which lists X's answer for each."
        return Check("subscriptions", "fail", f"The stream lacks {', '.join(found.missing)}. {fix}")
    return Check("subscriptions", "ok" if found.healthy else "fail", "All there." if found.healthy else found.summary)


async def _stream_health(db: Database) -> Check:
    if (events := (await health.read_all(db))[Component.EVENTS]).failing_since:
        return Check("stream", "fail", events.said or "It is not connected.")
    return Check("stream", "ok", "A process holds it, and reports no fault.")
