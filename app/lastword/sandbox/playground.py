"""A page where a visitor plays a person on the pretend X."""

from collections import defaultdict
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, urlencode

import httpx
from jinja2 import Environment, PackageLoader
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from lastword.core.posts import parse_handle
from lastword.sandbox.x.world import Tweet, World

_templates = Environment(loader=PackageLoader("lastword.sandbox"), autoescape=True)


@dataclass
class Playground:
    world: World
    deliver: Callable[[Tweet], Awaitable[object]]
    describe_outcome: Callable[[Tweet], Awaitable[str]] | None = None
    """Waits until the bot has dealt with a post, and returns a sentence about the outcome."""
    console_url: str | None = None
    notes: dict[str, str] = field(default_factory=dict)

    def routes(self) -> list[BaseRoute]:
        styles = Mount("/static", StaticFiles(packages=[("lastword.web", "static")]))
        return [Route("/", self.show), Route("/say", self.say, methods=["POST"], max_body_size=100_000), styles]

    async def show(self, request: Request, problem: str = "") -> Response:
        threads: dict[str, list[Tweet]] = defaultdict(list)
        for tweet in self.world.tweets.values():
            if self.world.bot in (tweet.author, *tweet.tagged):
                threads[tweet.conversation_id].append(tweet)
        newest = sorted(threads.values(), key=lambda thread: int(thread[-1].id), reverse=True)[:20]
        page = _templates.get_template("playground.html").render(
            threads=newest, who=request.query_params.get("who", "you"), problem=problem, **vars(self)
        )
        return HTMLResponse(page, 400 if problem else 200)

    async def say(self, request: Request) -> Response:
        form = dict(parse_qsl((await request.body()).decode(errors="replace")))
        try:
            who = parse_handle(form.get("who", ""))
        except ValueError as error:
            return await self.show(request, f"That name {error}.")
        text, parent = form.get("text", "").strip(), self.world.tweets.get(form.get("reply_to", ""))
        tag = f"@{self.world.bot.handle}"
        addressed = tag.lower() in text.lower() or (parent and parent.author is self.world.bot)
        tweet = self.world.post(who, text if addressed else f"{tag} {text}", reply_to=parent)
        try:
            await self.deliver(tweet)
        except httpx.HTTPError:
            self.notes[tweet.id] = "The webhook did not accept this post. The bot's poll may still find it."
        else:
            self.notes[tweet.id] = await self.describe_outcome(tweet) if self.describe_outcome else ""
        return RedirectResponse("/?" + urlencode({"who": who}), 303)
