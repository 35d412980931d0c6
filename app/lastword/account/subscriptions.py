"""Subscribes the bot's account to the events that it needs, for the webhook or for the stream."""

from collections.abc import Iterable
from dataclasses import dataclass

from lastword.account.credentials import Credentials
from lastword.core.failures import ALL_OF_X, Failure, Halted, Refused
from lastword.x.transport import Transport
from lastword.x.webhooks import Subscription, Webhook, WebhookApi

_MENTIONS = "post.mention.create"
_QUOTES = "post.quote.create"
_EVENTS = (
    *(_MENTIONS, "post.reply.create", "post.create", "post.delete"),
    *("block.block", "block.unblock", "mute.mute", "mute.unmute"),
)
OAUTH1, OAUTH2 = "OAuth 1.0a", "OAuth 2.0"
_UNTRIED = {
    OAUTH2: "X may take only OAuth 2.0 here: set X_CLIENT_ID and run `lastword auth login`.",
    OAUTH1: "X may take only OAuth 1.0a here: set X_API_KEY, X_API_SECRET, X_ACCESS_TOKEN and X_ACCESS_TOKEN_SECRET.",
}


@dataclass(frozen=True)
class Outcome:
    event_type: str
    subscribed: bool
    detail: str

    def __str__(self) -> str:
        return f"{self.event_type}: {self.detail}"


@dataclass(frozen=True)
class Subscriber:
    api: WebhookApi
    users: dict[str, Transport]
    """The account's credentials by name, in the order that they are tried."""
    quotes: bool

    @property
    def wanted(self) -> tuple[str, ...]:
        return (*_EVENTS, _QUOTES) if self.quotes else _EVENTS

    @property
    def advice(self) -> list[str]:
        """What is left to try after a refusal."""
        return [advice for name, advice in _UNTRIED.items() if name not in self.users]

    async def existing(self, bot_id: str | None) -> list[Subscription]:
        """The app may serve other accounts too, and their subscriptions are left out."""
        return [each for each in await self.api.subscriptions() if bot_id and each.user_id == bot_id]

    def missing_from(self, subscriptions: Iterable[Subscription]) -> list[str]:
        have = {each.event_type for each in subscriptions}
        return [name for name in self.wanted if name not in have]

    async def ensure(self, bot_id: str, hook: Webhook | None) -> list[Outcome]:
        """It is safe to repeat. With no `hook`, no subscription is moved, because the stream carries them all."""
        existing = {each.event_type: each for each in await self.existing(bot_id)}
        outcomes = [
            await self._keep(existing[name], hook) if name in existing else await self._add(name, bot_id, hook)
            for name in self.wanted
        ]
        # X charges for every event, wanted or not.
        if not self.quotes and _QUOTES in existing and existing[_QUOTES].webhook_id == (hook and hook.id):
            await self.api.unsubscribe(existing[_QUOTES])
        return outcomes

    async def ensure_for_stream(self, bot_id: str) -> None:
        """Raises only if mentions would not arrive. The overview and `doctor` name any other missing event."""
        for outcome in await self.ensure(bot_id, None):
            if outcome.event_type == _MENTIONS and not outcome.subscribed:
                raise Failure(" ".join([str(outcome), *self.advice]))

    async def _keep(self, subscription: Subscription, hook: Webhook | None) -> Outcome:
        if hook is None or subscription.webhook_id == hook.id:
            return Outcome(subscription.event_type, True, "already subscribed.")
        try:
            await self.api.move(subscription, hook)
        except Refused as refusal:
            return Outcome(subscription.event_type, False, f"X refused to move it to the webhook. {refusal}")
        return Outcome(subscription.event_type, True, "moved to the webhook.")

    async def _add(self, event_type: str, bot_id: str, hook: Webhook | None) -> Outcome:
        refusals = []
        for name, user in self.users.items():
            try:
                await self.api.subscribe(user, event_type, bot_id, hook)
            except (Refused, Halted) as failure:
                if isinstance(failure, Halted) and failure.scope == ALL_OF_X:
                    raise
                refusals.append(f"refused with {name} ({failure})")
            else:
                return Outcome(event_type, True, f"subscribed with {name}.")
        # X also refuses a subscription that another process has just made.
        if event_type not in self.missing_from(await self.existing(bot_id)):
            return Outcome(event_type, True, "already subscribed.")
        return Outcome(event_type, False, f"{'; '.join(refusals)}.")


def subscriber_for(app: Transport, credentials: Credentials, *, quotes: bool) -> Subscriber:
    # X's guide asks for OAuth 2.0 on private events, while some apps find that only OAuth 1.0a works.
    users = {OAUTH2: credentials.oauth2, OAUTH1: credentials.oauth1}
    return Subscriber(WebhookApi(app), {name: user for name, user in users.items() if user}, quotes)
