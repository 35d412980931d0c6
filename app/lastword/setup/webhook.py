"""Registers the webhook and its subscriptions, and says what state they are in."""

import asyncio
import secrets
from dataclasses import dataclass

import httpx

from lastword.account.credentials import Credentials
from lastword.account.subscriptions import Outcome, Subscriber, subscriber_for
from lastword.config.accounts import account_folders
from lastword.config.settings import Settings
from lastword.core.accounts import SCHEMA_PREFIX
from lastword.core.errors import UserError
from lastword.core.failures import Failure, Refused
from lastword.setup import webhook_status
from lastword.setup.webhook_status import WebhookState
from lastword.store import account
from lastword.store.database import Database
from lastword.store.migrate import stored_schemas
from lastword.x.signatures import WebhookKeys
from lastword.x.webhooks import Subscription, Webhook, WebhookApi

PATH = "/webhooks/x"
_ADVICE = {
    "CrcValidationFailed": "X's challenge to that URL failed. Start `lastword serve` there with this app's secret; "
    "`lastword doctor` tests the answer.",
    "UrlValidationFailed": "X takes only a public https:// URL with no port.",
    "WebhookLimitExceeded": "The developer account's one webhook belongs to another app. Remove it there first, "
    "or set X_STREAM=on, which needs no webhook.",
}


class WebhookRefused(UserError):
    """The one webhook could not be set up, so no account can be subscribed to it."""


def webhook_url(given: str) -> str:
    """Returns the webhook's URL. `given` is the service's address, with or without the webhook's path."""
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
    subscriber: Subscriber
    db: Database | None
    keys: WebhookKeys
    own_url: str | None
    """Where this deployment's webhook should point, if PUBLIC_URL says and the stream is off."""
    stream: bool

    async def status(self, bot_id: str | None, url: str | None = None) -> WebhookState:
        """With the stream on and no `url`, a webhook counts only if it gets this account's events."""
        hook, existing = await self._find(url or self.own_url), await self.subscriber.existing(bot_id)
        hooked = [each for each in existing if hook and each.webhook_id == hook.id]
        for_stream = self.stream and not url
        missing = self.subscriber.missing_from(existing if for_stream else hooked) if hook or for_stream else []
        if hook and (hooked or not for_stream):
            return await self._remember(WebhookState(hook.url, hook.valid, missing, stream=for_stream))
        return await self._remember(WebhookState(missing=missing, stream=for_stream))

    async def recent_status(self, db: Database) -> WebhookState:
        """Reuses a recent answer and waits only 2 s for a new one, so that a page can call it at every refresh."""
        if recent := await webhook_status.recent(db, stream=self.stream):
            return recent
        try:
            return await asyncio.wait_for(self.status(await account.bot_id(db)), 2)
        except (Failure, TimeoutError) as error:
            return await self._remember(WebhookState(error=str(error) or "X was slow to answer.", stream=self.stream))

    async def register(self, url: str | None, bot_id: str, *, replace: bool) -> list[Outcome]:
        """Safe to repeat. With no `url`, it subscribes for the stream alone."""
        return await self.subscriber.ensure(bot_id, await self._ensure_webhook(url, replace) if url else None)

    async def leave_stream(self, bot_id: str | None, *further_ids: str | None) -> int:
        """Removes these accounts' subscriptions that no webhook uses, and returns how many there were."""
        ours = {bot_id, *further_ids} - {None}
        unhooked = [each for each in await self.api.subscriptions() if each.user_id in ours and not each.webhook_id]
        for subscription in unhooked:
            await self.api.unsubscribe(subscription)
        await self.status(bot_id)
        return len(unhooked)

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
                raise WebhookRefused(
                    f"X allows one webhook, and it points to {hook.url}. Add --replace to take it over, "
                    "or set X_STREAM=on, which needs no webhook."
                )
            if fault := await crc_fault(url, self.keys):
                raise WebhookRefused(f"{fault} The webhook at {hook.url} is left as it was.")
        try:
            if hook and hook.url == url:
                if not hook.valid:
                    await self.api.revalidate(hook)
                return hook
            if hook:
                await self.api.delete(hook)
            return await self.api.create(url)
        except Refused as refusal:
            advice = next((advice for name, advice in _ADVICE.items() if name in refusal.body), str(refusal))
            gone = f" The webhook at {hook.url} is already removed." if hook and hook.url != url else ""
            raise WebhookRefused(f"X refused {url}. {advice}{gone}") from None

    async def _find(self, url: str | None) -> Webhook | None:
        hooks = await self.api.webhooks()
        return next((hook for hook in hooks if hook.url == url), hooks[0] if hooks else None)

    async def _remember(self, found: WebhookState) -> WebhookState:
        if self.db:
            await webhook_status.save(self.db, found)
        return found


def registrar_for(settings: Settings, credentials: Credentials, db: Database | None) -> Registrar | None:
    """None without the app's bearer token. Its failures are reported, never stored: they must not halt replies."""
    if not credentials.app:
        return None
    subscriber = subscriber_for(credentials.app, credentials, quotes=settings.reply_to_quotes)
    own_url = webhook_url(settings.base_url) if settings.base_url and not settings.x_stream else None
    return Registrar(subscriber.api, subscriber, db, settings.webhook_keys, own_url, settings.x_stream)


async def leftover_subscriptions(first: Settings, db: Database, api: WebhookApi) -> dict[str, list[Subscription]]:
    """Finds, by handle, the subscriptions of accounts whose folders are gone. X goes on charging for their events.

    An account that this database has never held is left out, because another deployment may serve it.
    """
    present = {None, *(SCHEMA_PREFIX + handle for handle in account_folders(first))}
    owners = {schema: await account.get(db.in_schema(schema)) for schema in (None, *await stored_schemas(db))}
    # An account that was renamed has a former schema and a present one.
    served = {owner.id for schema, owner in owners.items() if owner and schema in present}
    former = {owner.id: owner.handle or owner.id for owner in owners.values() if owner and owner.id not in served}
    leftover: dict[str, list[Subscription]] = {}
    for subscription in await api.subscriptions() if former else []:
        if handle := former.get(subscription.user_id or ""):
            leftover.setdefault(handle, []).append(subscription)
    return leftover


def no_folder(handle: str, settings: Settings) -> str:
    """Says where the folder was looked for, since the service may have an ACCOUNTS_DIR that this shell lacks."""
    where = f"in {settings.accounts_dir}" if settings.accounts_dir else "here, as ACCOUNTS_DIR is not set in this shell"
    return f"@{handle} has no folder {where}"
