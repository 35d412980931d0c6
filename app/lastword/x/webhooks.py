"""X's endpoints for webhooks and X Activity subscriptions."""

from dataclasses import dataclass, field

from pydantic import AliasPath, Field

from lastword.core.costs import MemoryMeter
from lastword.x.reader import Answer, parse
from lastword.x.transport import Transport
from lastword.x.wire import Id, Wire

_WEBHOOKS = "/2/webhooks"
_SUBSCRIPTIONS = "/2/activity/subscriptions"


class Webhook(Wire):
    id: Id
    url: str
    valid: bool = False


class Subscription(Wire):
    subscription_id: Id
    event_type: str
    user_id: Id | None = Field(None, validation_alias=AliasPath("filter", "user_id"))
    webhook_id: Id | None = None


@dataclass(frozen=True)
class WebhookApi:
    app: Transport
    meter: MemoryMeter = field(default_factory=MemoryMeter)
    """Failures are not stored, because they must not halt replies."""

    async def webhooks(self) -> list[Webhook]:
        return [parse(Webhook, item) for item in parse(Answer, await self.app.read(self.meter, _WEBHOOKS)).items]

    async def create(self, url: str) -> Webhook:
        """X runs a CRC first, so the service must be up."""
        return parse(Webhook, (await self.app.request(self.meter, "POST", _WEBHOOKS, json={"url": url})).get("data"))

    async def revalidate(self, webhook: Webhook) -> None:
        await self.app.request(self.meter, "PUT", _WEBHOOKS + "/{}", webhook.id)

    async def delete(self, webhook: Webhook) -> None:
        await self.app.request(self.meter, "DELETE", _WEBHOOKS + "/{}", webhook.id)

    async def subscriptions(self) -> list[Subscription]:
        found, params = [], {"max_results": "1000"}
        while True:
            answer = parse(Answer, await self.app.read(self.meter, _SUBSCRIPTIONS, params=params))
            found += [parse(Subscription, item) for item in answer.items]
            if not answer.next_token:
                return found
            params["pagination_token"] = answer.next_token

    async def subscribe(self, user: Transport, event_type: str, user_id: str, webhook: Webhook | None) -> None:
        """Subscribes with the user's credential, since most event types are private. The stream needs no `webhook`.

        X's answer has three possible shapes, so it is not read. Call `subscriptions` to confirm the result.
        """
        body = {"event_type": event_type, "filter": {"user_id": user_id}, "tag": "lastword"}
        if webhook:
            body["webhook_id"] = webhook.id
        await user.request(self.meter, "POST", _SUBSCRIPTIONS, json=body)

    async def move(self, subscription: Subscription, webhook: Webhook) -> None:
        body = {"webhook_id": webhook.id}
        await self.app.request(self.meter, "PUT", _SUBSCRIPTIONS + "/{}", subscription.subscription_id, json=body)

    async def unsubscribe(self, subscription: Subscription) -> None:
        await self.app.request(self.meter, "DELETE", _SUBSCRIPTIONS + "/{}", subscription.subscription_id)
