"""Stages the demo: the real service, a temporary database, and the sandbox for X."""

import asyncio
import os
import secrets
import tempfile

from lastword.assistant import briefing
from lastword.cli.common import out, say
from lastword.config.load import ENV_FILE, build_settings, read_env_file
from lastword.config.settings import Need
from lastword.core.admission import GATE_REASONS
from lastword.core.errors import UserError
from lastword.core.escaping import inert
from lastword.core.states import UNDER_WAY, Status
from lastword.llm.providers import PROVIDERS
from lastword.operator.status import find_mention
from lastword.runtime.http_server import bind, url_of
from lastword.runtime.process import running
from lastword.sandbox.demo import sample_posts
from lastword.sandbox.demo.script import STORY, Scene
from lastword.sandbox.server import Sandbox, open_sandbox
from lastword.scout.requests import Search
from lastword.scout.store import last_run
from lastword.setup.webhook import registrar_for
from lastword.store.database import Database
from lastword.store.inbox import Item
from lastword.web.context import Demo, Site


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
            own = {"DATA_DIR": data_dir, "OPERATOR_TOKEN": token, "X_REFRESH_TOKEN": sandbox.oauth2.seed()}
            own |= sandbox.app_settings()
            settings = build_settings(
                sandbox.x_settings() | (real_model or sandbox.model_settings()) | own, Need.SERVING
            )
            sandbox.webhook_url = f"{url}/webhooks/x"
            async with running(settings, sock, demo=Demo(sandbox.url)) as site:
                out.print("Lastword demo", style="bold")
                out.print(
                    "The service and its Postgres are real. X is a local sandbox, and everyone on it is invented."
                )
                if real_model:
                    out.print(f"The bot's lines are written by {settings.llm_model}.")
                else:
                    out.print("The bot's lines are scripted. Set LLM_MODEL and a key to have a real model write them.")
                await _set_up(site, sandbox)
                for scene in STORY:
                    await _play(scene, sandbox, site.db, stop)
                out.print("\nThe assistant's briefing", style="bold")
                out.print(inert(briefing.as_text(await site.assistant.tools.call("briefing", {}))))
                out.print(f'\nScout looks for "{sample_posts.AGENDA}"', style="bold")
                async for event in await site.scout.run(Search.model_validate({"agenda": sample_posts.AGENDA})):
                    for card in event["threads"] if event["stage"] == "done" else ():
                        say(card["author"], card["text"], "cyan", note=f"bait {card['baitScore']}")
                await last_run.clear_end(site.db)
                if not once and not stop.is_set():
                    sandbox.playground.console_url = url
                    sandbox.playground.watch = lambda tweet: _verdict(site.db, tweet.id, stop)
                    out.print(f"\nThe console, signed in:  {url}/enter?token={token}", style="bold")
                    out.print(f"Play a person on X:      {sandbox.url}")
                    out.print("Ctrl-C stops the demo and erases its data.")
                    await stop.wait()


async def _set_up(site: Site, sandbox: Sandbox) -> None:
    """What an operator would do with `webhook register` and `track`."""
    registrar, syncer = registrar_for(site.settings, site.credentials, site.db), site.assistant.tools.following.syncer
    assert registrar and syncer and site.credentials.user
    await registrar.register(sandbox.webhook_url, site.credentials.user, sandbox.world.bot.id, replace=False)
    sample_posts.add_to(sandbox.feeds)
    await syncer.track_person(sample_posts.TRACKED)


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
        say(f"@{beat.who}", says, "cyan")
        item = await _outcome(db, tweet.id, stop)
        for attempt in item.attempts:
            if attempt.faults:
                say("draft", f"{attempt.text}  (stopped: {' '.join(attempt.faults)})", "dim", "dim")
        if item.status is Status.REPLIED and item.cap:
            latest = sandbox.world.answers_to(tweet)[0]
            say("@lastword", latest.body, "green", note=item.cap.summary)
        else:
            say(item.status, f"{item.reason}: {item.explanation}", "yellow", "yellow")


async def _outcome(db: Database, post_id: str, stop: asyncio.Event) -> Item:
    while (item := await find_mention(db, post_id)).status in UNDER_WAY and not stop.is_set():
        if item.reason in GATE_REASONS or len(item.history) > 8:
            raise UserError(f"{item.explanation} {item.detail or ''}")
        await asyncio.sleep(0.02)
    return item


async def _verdict(db: Database, post_id: str, stop: asyncio.Event) -> str:
    """For the sandbox's page."""
    try:
        item = await _outcome(db, post_id, stop)
    except UserError as error:
        return str(error)
    return f"Answered: {item.cap.summary}." if item.reply_id and item.cap else f"No reply. {item.explanation}"
