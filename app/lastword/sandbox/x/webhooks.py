"""X's webhook and subscription endpoints. The sandbox takes only loopback URLs, where X takes only public ones."""

import secrets
from contextlib import suppress
from dataclasses import dataclass, field

import httpx
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from lastword.core.formatting import Json
from lastword.sandbox.faults import Fault, Handler, Refusal
from lastword.sandbox.x.keys import Caller, Keys, signature
from lastword.sandbox.x.reads import invalid
from lastword.sandbox.x.world import World


@dataclass
class Webhooks:
    world: World
    keys: Keys
    http: httpx.AsyncClient
    webhook: Json | None = None
    subscriptions: dict[str, Json] = field(default_factory=dict)
    refusals: dict[tuple[str, Caller], Fault] = field(default_factory=dict)
    """The answer to a subscription to this type of event that is made with this kind of credential."""

    def handlers(self) -> dict[str, Handler]:
        return {
            "GET /2/webhooks": self.list_webhooks,
            "POST /2/webhooks": self.create,
            "PUT /2/webhooks/{id}": self.revalidate,
            "DELETE /2/webhooks/{id}": self.delete,
            "GET /2/activity/subscriptions": self.list_subscriptions,
            "POST /2/activity/subscriptions": self.subscribe,
            "PUT /2/activity/subscriptions/{id}": self.move,
            "DELETE /2/activity/subscriptions/{id}": self.unsubscribe,
        }

    def url_for(self, event_type: str, filter_: Json | None = None) -> str | None:
        """Return the URL that X would send such an event to, if any. By default it is an event of the first account."""
        hook = self.webhook or {"id": None, "valid": False}
        needed = (event_type, filter_ or {"user_id": self.world.bot.id}, hook["id"])
        wanted = any((s["event_type"], s["filter"], s.get("webhook_id")) == needed for s in self.subscriptions.values())
        return str(hook["url"]) if wanted and hook["valid"] else None

    def subscribed_to(self, event_type: str, filter_: Json) -> bool:
        return any((s["event_type"], s["filter"]) == (event_type, filter_) for s in self.subscriptions.values())

    async def list_webhooks(self, request: Request) -> Response:
        self.keys.caller(request, "app")
        if not self.webhook:
            return JSONResponse({"meta": {"result_count": 0}})
        return JSONResponse({"data": [self.webhook], "meta": {"result_count": 1}})

    async def create(self, request: Request) -> Response:
        self.keys.caller(request, "app", "oauth1")
        url = (await request.json())["url"]
        if httpx.URL(url).host not in ("127.0.0.1", "localhost"):
            raise invalid("UrlValidationFailed")
        if self.webhook:
            raise invalid("DuplicateUrlFailed" if self.webhook["url"] == url else "WebhookLimitExceeded")
        await self._challenge(url)
        self.webhook = {"id": self.world.next_id(), "url": url, "valid": True}
        return JSONResponse({"data": self.webhook})

    async def revalidate(self, request: Request) -> Response:
        hook = self._webhook_in_path(request)
        await self._challenge(hook["url"])
        hook["valid"] = True
        return JSONResponse({"data": {"valid": True}})

    async def delete(self, request: Request) -> Response:
        self._webhook_in_path(request)
        self.webhook = None
        return JSONResponse({"data": {"deleted": True}})

    async def list_subscriptions(self, request: Request) -> Response:
        self.keys.caller(request)
        return JSONResponse({"data": list(self.subscriptions.values())})

    async def subscribe(self, request: Request) -> Response:
        body = await request.json()
        caller, user = self.keys.caller(request), self.keys.user(request)
        own = user and user.id == body["filter"].get("user_id")
        if not own and body["event_type"] not in ("post.create", "post.delete"):
            raise invalid("OauthAccessTokenRequired")
        if fault := self.refusals.get((body["event_type"], caller)):
            raise Refusal(fault)
        if self.subscribed_to(body["event_type"], body["filter"]):
            raise invalid("DuplicateSubscription")
        id_ = self.world.next_id()
        self.subscriptions[id_] = body | {"subscription_id": id_}
        return JSONResponse({"data": {"subscription": self.subscriptions[id_]}})

    async def move(self, request: Request) -> Response:
        self.keys.caller(request, "app")
        self.subscriptions[request.path_params["id"]] |= await request.json()
        return JSONResponse({"data": {"subscription": self.subscriptions[request.path_params["id"]]}})

    async def unsubscribe(self, request: Request) -> Response:
        self.keys.caller(request, "app")
        return JSONResponse({"data": {"deleted": bool(self.subscriptions.pop(request.path_params["id"], None))}})

    def _webhook_in_path(self, request: Request) -> Json:
        self.keys.caller(request, "app", "oauth1")
        if not self.webhook or self.webhook["id"] != request.path_params["id"]:
            raise invalid("WebhookIdInvalid")
        return self.webhook

    async def _challenge(self, url: str) -> None:
        token = secrets.token_urlsafe(24)
        right = [signature(secret, token.encode()) for secret in (self.keys.api_secret, self.keys.client_secret)]
        with suppress(httpx.HTTPError, ValueError):
            if (await self.http.get(url, params={"crc_token": token})).json().get("response_token") in right:
                return
        raise invalid("CrcValidationFailed")
