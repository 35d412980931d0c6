"""A page where a visitor plays a person on the pretend X."""

import asyncio
import re
import secrets
import time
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
from lastword.sandbox.x.world import Account, Attached, Picture, Preview, Tweet, World
from lastword.x.media import MAX_BYTES

_templates = Environment(loader=PackageLoader("lastword.sandbox"), autoescape=True)
_MOMENT_SECONDS = 2
_UNDELIVERED = "The webhook did not accept this post. The bot's poll may still find it."


def _author(form: dict[str, str]) -> str:
    try:
        return parse_handle(form.get("who", ""))
    except ValueError as error:
        raise ValueError(f"That name {error}.") from None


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


@dataclass(frozen=True)
class Outcome:
    sentence: str
    pending: bool = False
    """Whether the bot is working on the post right now."""


@dataclass
class Playground:
    world: World
    deliver: Callable[[Tweet], Awaitable[object]]
    outcome_of: Callable[[Tweet], Awaitable[Outcome | None]] | None = None
    """What has become of a post so far, or None if the bot has not received it."""
    console_url: str | None = None
    """It signs the visitor in, so the page links to a redirect and does not hold it."""
    further_bots: list[Account] = field(default_factory=list)
    """The app's other accounts. A post that speaks to one of them is left as it was typed."""
    _undelivered: set[Tweet] = field(default_factory=set)
    _submitted: dict[tuple[object, ...], Tweet] = field(default_factory=dict)

    def routes(self) -> list[BaseRoute]:
        return [
            Route("/", self.show),
            Route("/say", self.show),
            Route("/say", self.say, methods=["POST"], max_body_size=10 * MAX_BYTES),
            Route("/console", lambda _: RedirectResponse(self.console_url or "/", 303)),
            Mount("/static", StaticFiles(packages=[("lastword.web", "static")])),
        ]

    async def show(self, request: Request, problem: str = "", refused: dict[str, str] | None = None) -> Response:
        threads: dict[str, list[Tweet]] = defaultdict(list)
        for tweet in self.world.tweets.values():
            if {self.world.bot, *self.further_bots} & {tweet.author, *tweet.tagged}:
                threads[tweet.conversation_id].append(tweet)
        newest = sorted(threads.values(), key=lambda thread: int(thread[-1].id), reverse=True)[:20]
        parent = self.world.tweets.get((refused or {}).get("reply_to", ""))
        shown = {thread[0].conversation_id for thread in newest}
        page = _templates.get_template("playground.html").render(
            bot=self.world.bot,
            threads=newest,
            notes={tweet.id: await self._note(tweet) for thread in newest for tweet in thread},
            has_console=bool(self.console_url),
            page_id=secrets.token_hex(8),
            who=request.query_params.get("who", "visitor_1"),
            problem=problem,
            refused=refused,
            refused_in=parent.conversation_id if parent and parent.conversation_id in shown else "new",
        )
        return HTMLResponse(page, 400 if problem else 200)

    async def _note(self, tweet: Tweet) -> str:
        if self.outcome_of and tweet.author is not self.world.bot and (outcome := await self.outcome_of(tweet)):
            return outcome.sentence
        return _UNDELIVERED if tweet in self._undelivered and not self.world.answers_to(tweet) else ""

    async def say(self, request: Request) -> Response:
        async with request.form() as sent:
            form = {name: value.strip() for name, value in sent.items() if isinstance(value, str)}
            picture = await upload.read() if isinstance(upload := sent.get("picture"), UploadFile) else b""
        try:
            who, attached = _author(form), _attached(form, picture)
            if not (form.get("text") or attached.pictures or attached.previews or attached.poll):
                raise ValueError("Write something to post.")
        except ValueError as error:
            # A browser does not let a page fill in a file.
            return await self.show(request, f"{error} Choose the picture again." if picture else str(error), form)

        # A double click sends one form twice. Between the two, the page's script may point it at a newer post.
        submission = (*(form | {"reply_to": ""}).items(), hash(picture))
        if not (form.get("form_id") and (tweet := self._submitted.get(submission))):
            tweet = self._submitted[submission] = self._post(who, form, attached)
            try:
                await self.deliver(tweet)
            except httpx.HTTPError:
                self._undelivered.add(tweet)
        await self._give_the_bot_a_moment(tweet)
        return RedirectResponse("/?" + urlencode({"who": who}), 303)

    def _post(self, who: str, form: dict[str, str], attached: Attached) -> Tweet:
        """Names the bot if the post would not otherwise reach it."""
        text = " ".join([form.get("text", ""), *(preview.url for preview in attached.previews)])
        bot, parent = self.world.bot, self.world.tweets.get(form.get("reply_to", ""))
        addressed = {bot, *self.further_bots} & {*self.world.named_in(text), parent and parent.author}
        return self.world.post(who, text if addressed else f"@{bot.handle} {text}", reply_to=parent, attached=attached)

    async def _give_the_bot_a_moment(self, tweet: Tweet) -> None:
        """A quick reply is then on the next page. The page's script fetches a slower one."""
        deadline = time.monotonic() + _MOMENT_SECONDS
        while self.outcome_of and time.monotonic() < deadline:
            if not ((outcome := await self.outcome_of(tweet)) and outcome.pending):
                return
            await asyncio.sleep(0.02)
