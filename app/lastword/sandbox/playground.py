"""A page where a visitor plays a person on the pretend X."""

import re
from collections import defaultdict
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from urllib.parse import urlencode

import httpx
from jinja2 import Environment, PackageLoader
from starlette.datastructures import UploadFile
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from lastword.core.attachments import image_type
from lastword.core.posts import parse_handle
from lastword.sandbox.x.world import Attached, Picture, Preview, Tweet, World
from lastword.x.media import MAX_BYTES

_templates = Environment(loader=PackageLoader("lastword.sandbox"), autoescape=True)


def _attached(form: dict[str, str], picture: bytes) -> Attached:
    """Raises a ValueError with a sentence for the visitor."""
    link, options = form.get("link", ""), [each.strip() for each in form.get("poll", "").split(",") if each.strip()]
    if picture and not (image_type(picture) and len(picture) <= MAX_BYTES):
        raise ValueError(f"The picture must be a JPEG, PNG, WebP or GIF of at most {MAX_BYTES // 10**6} MB.")
    if link and not re.fullmatch(r"https?://\S+", link):
        raise ValueError("The link must start with https:// or http://, and have no spaces.")
    if options and not 2 <= len(options) <= 4:
        raise ValueError("A poll needs two to four options, with commas between them.")
    pictures = [Picture(picture, form.get("alt_text", ""))] if picture else []
    return Attached(pictures, [Preview(link, form.get("title", ""))] if link else [], options)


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
        return [Route("/", self.show), Route("/say", self.say, methods=["POST"], max_body_size=10 * MAX_BYTES), styles]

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
        async with request.form() as sent:
            form = {name: value.strip() for name, value in sent.items() if isinstance(value, str)}
            picture = await upload.read() if isinstance(upload := sent.get("picture"), UploadFile) else b""
        try:
            who = parse_handle(form.get("who", ""))
        except ValueError as error:
            return await self.show(request, f"That name {error}.")
        try:
            attached = _attached(form, picture)
        except ValueError as error:
            return await self.show(request, str(error))
        text = " ".join([form.get("text", ""), *(preview.url for preview in attached.previews)])
        parent = self.world.tweets.get(form.get("reply_to", ""))
        tag = f"@{self.world.bot.handle}"
        addressed = tag.lower() in text.lower() or (parent and parent.author is self.world.bot)
        tweet = self.world.post(who, text if addressed else f"{tag} {text}", reply_to=parent, attached=attached)
        try:
            await self.deliver(tweet)
        except httpx.HTTPError:
            self.notes[tweet.id] = "The webhook did not accept this post. The bot's poll may still find it."
        else:
            self.notes[tweet.id] = await self.describe_outcome(tweet) if self.describe_outcome else ""
        return RedirectResponse("/?" + urlencode({"who": who}), 303)
