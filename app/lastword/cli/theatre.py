"""Stages the demo: the real service, a temporary database, and the sandbox for X."""

import asyncio
import os
import secrets
import tempfile

from rich.text import Text

from lastword.cli.common import inert, out
from lastword.configuration import ENV_FILE, build_settings, read_env_file
from lastword.core.errors import UserError
from lastword.core.states import UNDER_WAY, Reason, Status
from lastword.listening import bind, url_of
from lastword.llm.providers import PROVIDERS
from lastword.replies import reading
from lastword.sandbox.server import Sandbox, open_sandbox
from lastword.sandbox.story import STORY, Scene
from lastword.serving import running
from lastword.settings import Need
from lastword.store.database import Database
from lastword.store.inbox import Item


def _real_model() -> dict[str, str]:
    """The only settings that the demo reads, so that it cannot touch a real deployment or X."""
    keys = {provider.key_setting for provider in PROVIDERS.values()}
    given = read_env_file(ENV_FILE)[0] | {name: value for name, value in os.environ.items() if value}
    model = {name: value for name, value in given.items() if name.startswith("LLM_") or name in keys}
    return model if "LLM_MODEL" in model else {}


async def perform(port: int, stop: asyncio.Event, *, once: bool) -> None:
    real_model, token, sock = _real_model(), secrets.token_urlsafe(16), bind("127.0.0.1", port)
    url = url_of(sock)
    with tempfile.TemporaryDirectory(prefix="lastword-demo-") as data_dir:
        async with open_sandbox() as sandbox:
            own = {"DATA_DIR": data_dir, "OPERATOR_TOKEN": token}
            settings = build_settings(
                sandbox.x_settings() | (real_model or sandbox.model_settings()) | own, Need.SERVING
            )
            sandbox.webhook_url = f"{url}/webhooks/x"
            async with running(settings, sock) as site:
                out.print("Lastword demo", style="bold")
                out.print(
                    "The service and its Postgres are real. X is a local sandbox, and everyone on it is invented."
                )
                if real_model:
                    out.print(f"The bot's lines are written by {settings.llm_model}.")
                else:
                    out.print("The bot's lines are scripted. Set LLM_MODEL and a key to have a real model write them.")
                for scene in STORY:
                    await _play(scene, sandbox, site.db, stop)
                if not once and not stop.is_set():
                    out.print("\nStill serving; Ctrl-C stops it and erases its data. See why it stayed silent:")
                    out.print(
                        f"  curl -H 'Authorization: Bearer {token}' '{url}/api/engagements?status=skipped'",
                    )
                    await stop.wait()


async def _play(scene: Scene, sandbox: Sandbox, db: Database, stop: asyncio.Event) -> None:
    latest = None
    for beat in scene.beats:
        if stop.is_set():
            return
        if beat is scene.beats[0]:
            out.print(f"\n{scene.title}", style="bold")
        sandbox.model.says(*beat.answers)
        # A real model may have stayed silent, leaving nothing to reply to.
        says = beat.says if latest or "@" in beat.says else f"@{sandbox.world.bot.handle} {beat.says}"
        tweet = await sandbox.say(beat.who, says, reply_to=latest)
        _line(f"@{beat.who}", says, "cyan")
        item = await _outcome(db, tweet.id, stop)
        for attempt in item.attempts:
            if attempt.faults:
                _line("draft", f"{attempt.text}  (stopped: {' '.join(attempt.faults)})", "dim", "dim")
        if item.status is Status.REPLIED and item.cap:
            latest = sandbox.world.answers_to(tweet)[0]
            _line("@lastword", latest.body, "green", note=item.cap.summary)
        else:
            _line(item.status, f"{item.reason}: {item.explanation}", "yellow", "yellow")


async def _outcome(db: Database, post_id: str, stop: asyncio.Event) -> Item:
    while (item := await reading.find(db, post_id)).status in UNDER_WAY and not stop.is_set():
        if item.reason is Reason.HALTED or len(item.history) > 8:
            raise UserError(f"The demo cannot go on. {item.detail or item.explanation}")
        await asyncio.sleep(0.02)
    return item


def _line(who: str, text: str, who_style: str, style: str = "", note: str = "") -> None:
    out.print(
        Text.assemble((f"{who:>12}  ", who_style), (inert(text), style), (note and f"  [{note}]", "dim")),
    )
