"""Registers the webhook and its subscriptions, and says what state they are in."""

import asyncio
import secrets
from dataclasses import dataclass
from datetime import timedelta

import httpx

from lastword.account.credentials import Credentials
from lastword.config.settings import Settings
from lastword.core.costs import MemoryMeter
from lastword.core.errors import UserError
from lastword.core.failures import Failure, Refused
from lastword.store import account, webhook_status
from lastword.store.database import Database
from lastword.store.webhook_status import WebhookState
from lastword.x.signatures import WebhookKeys
from lastword.x.transport import Transport
from lastword.x.webhooks import Subscription, Webhook, WebhookApi

PATH = "/webhooks/x"
_QUOTES = "post.quote.create"
_EVENTS = (
    *("post.mention.create", "post.reply.create", "post.create", "post.delete"),
    *("block.block", "block.unblock", "mute.mute", "mute.unmute"),
)
_ADVICE = {
    "CrcValidationFailed": "X's challenge to that URL failed. Start `lastword serve` there with this app's secret; "
    "`lastword doctor` tests the answer.",
    "UrlValidationFailed": "X takes only a public https:// URL with no port.",
    "WebhookLimitExceeded": "The developer account's one webhook belongs to another app. Remove it there first.",
}


def webhook_url(given: str) -> str:
    """From the service's address, with or without the webhook's path."""
    url = given.strip().rstrip("/")
    url = url if "://" in url else f"https://{url}"
    return url if url.endswith(PATH) else url + PATH


async def crc_fault(url: str, keys: WebhookKeys) -> str | None:
    """Challenge `url` as X would. Returns what is wrong, with the fix."""
    token = secrets.token_urlsafe(16)
    try:
        expected = keys.answer_crc(token)
        async with httpx.AsyncClient(timeout=10) as http:
            response = await http.get(url, params={"crc_token": token})
    except ValueError as error:
        return str(error)
    except (httpx.RequestError, httpx.InvalidURL) as error:
        return f"{url} did not answer ({type(error).__name__}). Start `lastword serve` there."
    if response.status_code != 200:
        advice = "X follows no redirect: use the final address." if response.is_redirect else "Is Lastword there?"
        return f"{url} answered HTTP {response.status_code}. {advice}"
    if expected not in response.text.replace("\\/", "/"):
        return f"{url} answered the CRC wrongly. Give it the same X secrets as here."
    return None


@dataclass(frozen=True)
class Registrar:
    api: WebhookApi
    db: Database | None
    keys: WebhookKeys
    quotes: bool
    own_url: str | None
    """Where this deployment's webhook should point, if PUBLIC_URL says."""

    @property
    def wanted(self) -> tuple[str, ...]:
        return (*_EVENTS, _QUOTES) if self.quotes else _EVENTS

    async def status(self, bot_id: str | None, url: str | None = None) -> WebhookState:
        found = WebhookState()
        if hook := await self._find(url or self.own_url):
            have = {each.event_type for each in await self._subscriptions(bot_id) if each.webhook_id == hook.id}
            found = WebhookState(hook.url, hook.valid, [name for name in self.wanted if name not in have])
        return await self._remember(found)

    async def recent_status(self, db: Database) -> WebhookState:
        """For a page: X is asked at most every five minutes, and never waited on for long."""
        if recent := await webhook_status.recent(db, timedelta(minutes=5)):
            return recent
        try:
            return await asyncio.wait_for(self.status(await account.bot_id(db)), 2)
        except (Failure, TimeoutError) as error:
            return await self._remember(WebhookState(error=str(error) or "X was slow to answer."))

    async def register(self, url: str, user: Transport, bot_id: str, *, replace: bool) -> list[str]:
        """Safe to repeat. Returns a line for each subscription that X refused."""
        hook = await self._ensure_webhook(url, replace)
        existing = {each.event_type: each for each in await self._subscriptions(bot_id)}
        refused = []
        for name in self.wanted:
            try:
                if name not in existing:
                    await self.api.subscribe(user, name, bot_id, hook)
                elif existing[name].webhook_id != hook.id:
                    await self.api.move(existing[name], hook)
            except Refused as refusal:
                refused.append(f"{name}: {refusal}")
        # X charges for every event, wanted or not.
        if not self.quotes and _QUOTES in existing and existing[_QUOTES].webhook_id == hook.id:
            await self.api.unsubscribe(existing[_QUOTES])
        return refused

    async def remove(self, url: str | None) -> str | None:
        """Returns the URL that was removed, if there was one."""
        url = url or self.own_url
        if not (hook := await self._find(url)):
            return None
        if hook.url != url:
            raise UserError(f"The webhook may be another deployment's. To remove it, name its URL: {hook.url}")
        for subscription in await self.api.subscriptions():
            if subscription.webhook_id == hook.id:
                await self.api.unsubscribe(subscription)
        await self.api.delete(hook)
        await self._remember(WebhookState())
        return hook.url

    async def _ensure_webhook(self, url: str, replace: bool) -> Webhook:
        hook = await self._find(url)
        if hook and hook.url != url:
            if not replace:
                raise UserError(f"X allows one webhook, and it points to {hook.url}. Add --replace to take it over.")
            if fault := await crc_fault(url, self.keys):
                raise UserError(f"{fault} The webhook at {hook.url} is left as it was.")
        try:
            if hook and hook.url == url:
                if not hook.valid:
                    await self.api.revalidate(hook)
                return hook
            if hook:
                await self.api.delete(hook)
            return await self.api.create(url)
        except Refused as refusal:
            advice = next((advice for name, advice in _ADVICE.items() if name in str(refusal)), str(refusal))
            gone = f" The webhook at {hook.url} is already removed." if hook and hook.url != url else ""
            raise UserError(f"X refused {url}. {advice}{gone}") from None

    async def _find(self, url: str | None) -> Webhook | None:
        hooks = await self.api.webhooks()
        return next((hook for hook in hooks if hook.url == url), hooks[0] if hooks else None)

    async def _subscriptions(self, bot_id: str | None) -> list[Subscription]:
        return [each for each in await self.api.subscriptions() if bot_id in (None, each.filter.user_id)]

    async def _remember(self, found: WebhookState) -> WebhookState:
        if self.db:
            await webhook_status.save(self.db, found)
        return found


def registrar_for(settings: Settings, credentials: Credentials, db: Database | None) -> Registrar | None:
    """None without the app's bearer token. Its failures are reported, never stored: they must not halt replies."""
    own_url = settings.base_url and webhook_url(settings.base_url)
    return (
        Registrar(
            WebhookApi(credentials.app, MemoryMeter()), db, settings.webhook_keys, settings.reply_to_quotes, own_url
        )
        if credentials.app
        else None
    )
