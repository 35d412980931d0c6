"""The sandbox as a whole: its HTTP side, and the events that it sends to the webhook and the stream."""

import json
import socket
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from functools import cache
from typing import Literal

import httpx
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from lastword.core.formatting import Json
from lastword.runtime.http_server import bind, listening, url_of
from lastword.sandbox import help_site
from lastword.sandbox.faults import Traffic
from lastword.sandbox.model import server as model_server
from lastword.sandbox.model.embeddings import EMBEDDINGS, ScriptedEmbeddings
from lastword.sandbox.model.server import API_KEY, ScriptedModel, kind_of
from lastword.sandbox.openid import OpenIdServer
from lastword.sandbox.playground import Playground
from lastword.sandbox.status_page import INCIDENTS, StatusPage
from lastword.sandbox.x import shapes
from lastword.sandbox.x.feeds import Feeds
from lastword.sandbox.x.keys import Keys, signature
from lastword.sandbox.x.oauth2 import OAuth2Server
from lastword.sandbox.x.posting import Posting
from lastword.sandbox.x.reads import Reads
from lastword.sandbox.x.stream import Stream
from lastword.sandbox.x.webhooks import Webhooks
from lastword.sandbox.x.world import NOTHING, Attached, Tweet, World

POST = "POST /2/tweets"
DELETE = "DELETE /2/tweets/{id}"
LOOKUP = "GET /2/tweets/{id}"
MENTIONS = "GET /2/users/{id}/mentions"
TIMELINE = "GET /2/users/{id}/tweets"
STREAM = "GET /2/activity/stream"
PICTURE = "GET /media/{id}"
CHAT, CHECK, RANKING = model_server.CHAT, model_server.CHECK, model_server.RANKING


@dataclass
class AppUser:
    """An account that has authorised the app."""

    world: World
    x: Traffic = field(default_factory=Traffic)
    """The requests that carry this account's tokens. `Sandbox.x` has those of the whole app."""
    settings: dict[str, str] = field(default_factory=dict)
    """What a further account needs in its own `.env`."""


class Sandbox:
    def __init__(self, url: str, http: httpx.AsyncClient, handle: str) -> None:
        self.url = url
        self.http = http
        self.world = World(handle)
        self.keys = Keys(self.world)
        self.reads = Reads(self.world, self.keys)
        self.posting = Posting(self.world, self.keys)
        self.feeds = Feeds(self.reads)
        self.oauth2 = OAuth2Server(self.keys)
        self.openid = OpenIdServer(url)
        self.webhooks = Webhooks(self.world, self.keys, http)
        self.stream = Stream(self.keys, self.webhooks)
        self.model = ScriptedModel()
        self.embeddings = ScriptedEmbeddings()
        self.status_page = StatusPage()
        self.status_traffic = Traffic()
        self.alerts: list[str] = []
        """The messages that were sent to `alerts_url`."""
        self.alerts_url = f"{url}/alerts"
        self.users = [AppUser(self.world)]
        self.x = Traffic(self._traffic_of_user)
        self.media = Traffic()
        self.llm = Traffic()
        self.playground = Playground(self.world, self.deliver)
        self.webhook_url = ""
        """If set, every event is sent here. Otherwise an event goes to the registered webhook, if subscribed."""
        self.format: Literal["activity", "legacy"] = "activity"
        self.events_have_attachments = True
        """If not, an event in the current format names its media and its poll, and leaves them out."""

    def add_account(self, handle: str) -> AppUser:
        world = self.world.seen_by(handle)
        token, secret = f"{world.bot.id}-sandbox-access-token", f"sandbox-access-secret-{world.bot.id}"
        self.keys.further_secrets[token], self.keys.token_owners[token] = secret, handle
        self.users.append(AppUser(world, settings={"X_ACCESS_TOKEN": token, "X_ACCESS_TOKEN_SECRET": secret}))
        self.playground.further_bots.append(world.bot)
        return self.users[-1]

    def _traffic_of_user(self, request: Request) -> Traffic | None:
        account = self.keys.user(request)
        return next((user.x for user in self.users if user.world.bot is account), None)

    def app(self) -> Starlette:
        handlers = (
            self.feeds.handlers()
            | self.reads.handlers()
            | self.oauth2.handlers()
            | self.openid.handlers()
            | self.webhooks.handlers()
            | {POST: self.posting.create, DELETE: self.posting.delete, STREAM: self.stream.connect}
        )
        routes = [self.x.route(endpoint, handler) for endpoint, handler in handlers.items()]
        routes.append(self.llm.route(CHAT, self.model.complete, kind_of))
        routes.append(self.llm.route(EMBEDDINGS, self.embeddings.embed))
        routes.append(self.status_traffic.route(INCIDENTS, self.status_page.list_incidents))
        routes.append(Route("/alerts", self._receive_alert, methods=["POST"]))
        routes.append(self.media.route(PICTURE, self.reads.picture))
        return Starlette(routes=[*routes, *help_site.ROUTES, *self.playground.routes()])

    async def _receive_alert(self, request: Request) -> Response:
        self.alerts.append((await request.json())["text"])
        return Response()

    def x_settings(self) -> dict[str, str]:
        return {
            "X_API_BASE_URL": self.url,
            "X_MEDIA_BASE_URL": self.url,
            "X_HANDLE": self.world.bot.handle,
            "X_API_KEY": self.keys.api_key,
            "X_API_SECRET": self.keys.api_secret,
            "X_ACCESS_TOKEN": self.keys.access_token,
            "X_ACCESS_TOKEN_SECRET": self.keys.access_token_secret,
        }

    def app_settings(self) -> dict[str, str]:
        keys = self.keys
        return {
            "X_BEARER_TOKEN": keys.bearer_token,
            "X_CLIENT_ID": keys.client_id,
            "X_CLIENT_SECRET": keys.client_secret,
        }

    def model_settings(self) -> dict[str, str]:
        return {"LLM_BASE_URL": f"{self.url}/v1", "LLM_API_KEY": API_KEY, "LLM_MODEL": "scripted"}

    def events_for(self, tweet: Tweet) -> list[Json]:
        return [event for world in self._concerned_with(tweet) for event in self._events_in(world, tweet)]

    def _concerned_with(self, tweet: Tweet) -> list[World]:
        """A post that concerns none of the app's accounts counts as the first one's."""
        involved = (tweet.author, *tweet.tagged, *(each.author for each in (tweet.parent, tweet.quoted) if each))
        return [user.world for user in self.users if user.world.bot in involved] or [self.world]

    def _events_in(self, world: World, tweet: Tweet) -> list[Json]:
        bot = world.bot
        if self.format == "activity":
            return shapes.activity_events(bot, tweet, with_attachments=self.events_have_attachments)
        blocked = str(tweet.author in world.blocked).lower()
        return [shapes.legacy_event(bot, user_has_blocked=blocked, tweet_create_events=[shapes.legacy_post(tweet)])]

    def sign(self, body: bytes) -> dict[str, str]:
        return {
            "x-twitter-webhooks-signature": signature(self.keys.api_secret, body),
            "x-twitter-webhooks-signature-oauth2": signature(self.keys.client_secret, body),
        }

    async def send(self, event: Json | bytes, url: str | None = None) -> httpx.Response:
        body = event if isinstance(event, bytes) else json.dumps(event).encode()
        return await self.http.post(url or self.webhook_url, content=body, headers=self.sign(body))

    async def deliver(self, tweet: Tweet, url: str | None = None) -> Tweet:
        for event in self.events_for(tweet):
            await self._emit(event, url)
        return tweet

    async def _emit(self, event: Json, url: str | None = None) -> None:
        registered = None
        if "data" in event:
            self.stream.publish(event)
            registered = self.webhooks.url_for(event["data"]["event_type"], event["data"]["filter"])
        if target := url or self.webhook_url or registered:
            (await self.send(event, target)).raise_for_status()

    async def say(
        self,
        handle: str,
        body: str,
        *,
        reply_to: Tweet | None = None,
        quote: Tweet | None = None,
        attached: Attached = NOTHING,
    ) -> Tweet:
        """Post as `handle`, and deliver the events to the webhook and the stream."""
        return await self.deliver(self.world.post(handle, body, reply_to=reply_to, quote=quote, attached=attached))

    async def delete(self, tweet: Tweet) -> None:
        tweet.deleted = True
        for world in self._concerned_with(tweet):
            bot, author_id = world.bot, tweet.author.id
            old = shapes.legacy_event(bot, tweet_delete_events=[{"status": {"id": tweet.id, "user_id": author_id}}])
            new = shapes.activity_event(bot, "post.delete", {"id": tweet.id, "author_id": author_id})
            await self._emit(new if self.format == "activity" else old)

    async def restrict(self, action: Literal["block", "unblock", "mute", "unmute"], handle: str, by: str = "") -> None:
        """The owner blocks or mutes someone in X's app, as the account `by` or else as the first."""
        bot = self.world.account(by) if by else self.world.bot
        target, kind = self.world.account(handle), action.removeprefix("un")
        pair = {"source": {"id": bot.id}, "target": {"id": target.id, "screen_name": target.handle}}
        old = shapes.legacy_event(bot, **{f"{kind}_events": [{"type": action, **pair}]})
        wrapped = {"source": {"data": shapes.user(bot)}, "target": {"data": shapes.user(target)}}
        new = shapes.activity_event(bot, f"{kind}.{action}", wrapped)
        await self._emit(new if self.format == "activity" else old)


@cache
def _authorities() -> ssl.SSLContext:
    """They are loaded once, because that takes longer than the rest of opening a sandbox."""
    return httpx.create_ssl_context(trust_env=False)


@asynccontextmanager
async def open_sandbox(handle: str = "lastword", sock: socket.socket | None = None) -> AsyncIterator[Sandbox]:
    """Serve the sandbox on `sock`, or on a free loopback port."""
    sock = sock or bind("127.0.0.1", 0)
    async with httpx.AsyncClient(trust_env=False, timeout=10, verify=_authorities()) as http:
        sandbox = Sandbox(url_of(sock), http, handle)
        async with listening(sandbox.app(), sock, grace=1):
            try:
                yield sandbox
            finally:
                sandbox.stream.disconnect()
