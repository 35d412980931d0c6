"""Runs the real service for the demo, with a temporary database and with the sandbox in place of X."""

import asyncio
import os
import secrets
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
from typing import Any

from lastword.config.load import ENV_FILE, build_settings, read_env_file
from lastword.config.needs import Need
from lastword.core.errors import UserError
from lastword.core.states import UNDER_WAY, Reason, Status
from lastword.core.waiting import WAIT_REASONS
from lastword.knowledge.notices import end_notice, open_notice
from lastword.llm.providers import PROVIDERS
from lastword.operator.mentions import find_mention
from lastword.replies.timing import Timing
from lastword.runtime.http_server import bind, url_of
from lastword.runtime.process import running
from lastword.sandbox.demo import outage, sample_posts
from lastword.sandbox.demo.script import ScriptedPost
from lastword.sandbox.model.phrases import is_joke
from lastword.sandbox.playground import Outcome
from lastword.sandbox.server import Sandbox, open_sandbox
from lastword.sandbox.x.world import Tweet
from lastword.scout.requests import Search
from lastword.scout.store import runs
from lastword.setup.webhook import registrar_for
from lastword.store import inbox, inbox_rows
from lastword.store.inbox_rows import InboxRow
from lastword.web.context import Demo, Site

# A mention with a longer history than this is being retried, and the demo reports why instead of waiting.
_MAX_STATUS_CHANGES = 8
_TIMING = Timing(digest_delay=0, rush=1)
_FACTS_DIR = Path(__file__).with_name("facts")


class DemoDeployment:
    def __init__(
        self, site: Site, sandbox: Sandbox, url: str, token: str, real_model: str | None, stop: asyncio.Event
    ) -> None:
        self._site, self._sandbox, self._stop = site, sandbox, stop
        self.sign_in_url = f"{url}/enter?token={token}"
        self.playground_url = sandbox.url
        self.real_model = real_model

    async def post(self, post: ScriptedPost, reply_to: Tweet | None) -> tuple[str, Tweet]:
        """Post on the sandbox's X. Returns the text as its author typed it, and the post."""
        self._sandbox.model.says(*post.model_answers)
        self._sandbox.model.checker_says(*post.checker_answers)
        # A real model may have stayed silent. With nothing to reply to, the post has to name the bot.
        text = post.text if reply_to or "@" in post.text else f"@{self._sandbox.world.bot.handle} {post.text}"
        return text, await self._sandbox.say(post.author, text, reply_to=reply_to)

    async def outcome(self, mention: Tweet) -> InboxRow:
        """Wait until the service has dealt with the mention. Raises if something is keeping it from doing so."""
        while (item := await find_mention(self._site.db, mention.id)).status in UNDER_WAY and not self._stop.is_set():
            if item.reason in WAIT_REASONS or len(item.history) > _MAX_STATUS_CHANGES:
                raise UserError(f"{item.explanation} {item.detail or ''}")
            await asyncio.sleep(0.02)
        return item

    def reply_to(self, mention: Tweet) -> Tweet:
        return self._sandbox.world.answers_to(mention)[0]

    async def outage_day(self) -> AsyncIterator[tuple[str, str]]:
        """Plays the outage, and yields who did what. The writer is still on its first drafts when the notice opens."""
        sandbox, db = self._sandbox, self._site.db
        sandbox.model.improvise = partial(outage.answer, sandbox)
        with sandbox.llm.stalled():
            crowd = await outage.crowd_asks(sandbox)
            yield f"{len(crowd)} people", crowd[0].body
            while not (rush := [alert for alert in sandbox.alerts if "rush" in alert]):
                if self._stop.is_set():
                    return
                await asyncio.sleep(0.05)
            yield "alert", rush[0].splitlines()[1]
            notice = await open_notice(db, outage.NOTICE, serious=True)
            yield "notice", notice.text
        question, bait = await sandbox.say("kit", outage.QUESTION), await sandbox.say("jo", outage.BAIT)
        *outcomes, _, held = [await self.outcome(mention) for mention in (*crowd, question, bait)]
        sandbox.model.improvise = sandbox.model.filler
        if self._stop.is_set():
            return
        replies = [reply.body for mention in crowd for reply in sandbox.world.answers_to(mention)]
        covered = sum(item.reason is Reason.COVERED_BY_NOTICE for item in outcomes)
        yield "@lastword", f"{replies[0]}  [{len(replies)} such replies; {covered} more are covered_by_notice]"
        yield "@kit", f"{question.body}  [answered: {self.reply_to(question).body}]"
        yield "@jo", f"{bait.body}  [{held.status}: {held.detail}]"
        await end_notice(db, notice.id)
        jokes = sum(is_joke(reply) for reply in replies)
        yield "notice", f"Ended. Of the jokes that were being drafted as it opened, {jokes} went out."

    async def briefing(self) -> list[dict[str, Any]]:
        return list((await self._site.assistant.briefing())["sections"])

    async def scout(self, agenda: str) -> list[dict[str, Any]]:
        """Run Scout to its end, and return the threads that it found."""
        events = [event async for event in await self._site.scout.run(Search.model_validate({"agenda": agenda}))]
        # Lift the wait between runs, so that a visitor can start one at once.
        await runs.update_latest(self._site.db, ended_at=None)
        return [card for event in events if event["stage"] == "done" for card in event["threads"]]

    def connect_playground(self) -> None:
        """Make the sandbox's page link to the console, and tell a visitor what became of their post."""
        self._sandbox.playground.console_url = self.sign_in_url
        self._sandbox.playground.outcome_of = self._outcome_so_far

    async def _outcome_so_far(self, mention: Tweet) -> Outcome | None:
        if (item := await inbox_rows.get(self._site.db, mention.id)) is None:
            return None
        if item.status is Status.REPLIED:
            return Outcome(f"Answered: {item.cap.summary}." if item.cap else "Answered.")
        if item.status not in UNDER_WAY:
            return Outcome(f"{'Held in the console' if item.status is Status.HELD else 'No reply'}. {item.explanation}")
        # One person's mentions go in order, so only the first in their line says why they all wait.
        line = await inbox.page(self._site.db, inbox.Filter(inbox_rows.View.WAITING, author=mention.author.id))
        if stopped := next((each for each in line.items if each.reason), None):
            return Outcome(f"{stopped.explanation} {stopped.detail or ''}".strip())
        return Outcome(item.explanation, pending=True)


@asynccontextmanager
async def open_demo(port: int, stop: asyncio.Event) -> AsyncIterator[DemoDeployment]:
    real_model, token, sock = _real_model_settings(), secrets.token_urlsafe(16), bind("127.0.0.1", port)
    url = url_of(sock)
    with tempfile.TemporaryDirectory(prefix="lastword-demo-") as data_dir:
        async with open_sandbox() as sandbox:
            own = {"DATA_DIR": data_dir, "OPERATOR_TOKEN": token, "X_REFRESH_TOKEN": sandbox.oauth2.seed()}
            own["FACTS_DIR"] = str(_FACTS_DIR)
            own["ALERT_WEBHOOK_URL"] = sandbox.alerts_url
            model = real_model or sandbox.model_settings()
            settings = build_settings(sandbox.x_settings() | sandbox.app_settings() | model | own, Need.SERVING)
            sandbox.webhook_url = f"{url}/webhooks/x"
            async with running(settings, sock, _TIMING, Demo(sandbox.url)) as site:
                await _set_up(site, sandbox)
                yield DemoDeployment(site, sandbox, url, token, settings.llm_model if real_model else None, stop)


def _real_model_settings() -> dict[str, str]:
    """These are the only settings that the demo reads, so that it cannot touch a real deployment or X."""
    keys = {provider.key_setting for provider in PROVIDERS.values()}
    given = read_env_file(ENV_FILE)[0] | {name: value for name, value in os.environ.items() if value}
    model = {name: value for name, value in given.items() if name.startswith(("LLM_", "CHECK_")) or name in keys}
    return model if "LLM_MODEL" in model else {}


async def _set_up(site: Site, sandbox: Sandbox) -> None:
    """Do what an operator would do with `webhook register` and `track`."""
    registrar, tracker = registrar_for(site.settings, site.credentials, site.db), site.assistant.tracker()
    assert registrar
    await registrar.register(sandbox.webhook_url, sandbox.world.bot.id, replace=False)
    sample_posts.add_to(sandbox.feeds)
    await tracker.track_person(sample_posts.TRACKED)
