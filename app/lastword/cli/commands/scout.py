"""`lastword scout`."""

import asyncio
import json
from typing import Annotated, Any

import typer

from lastword.account.credentials import open_credentials
from lastword.cli.database import database
from lastword.cli.runner import command, stop_signal
from lastword.cli.terminal import err, out
from lastword.config.accounts import load_account
from lastword.config.needs import Need
from lastword.core.formatting import counted, dollars, inert
from lastword.erasure import places as erasure
from lastword.llm.client import open_model
from lastword.runtime.companions import open_scout
from lastword.runtime.file_watching import WatchedFiles
from lastword.scout.requests import Search


@command
async def scout(
    agenda: Annotated[str, typer.Argument(help="Whom and what to engage, and what to avoid.")],
    query: Annotated[list[str] | None, typer.Option(help="A search of your own; skips planning.")] = None,
    target: Annotated[int, typer.Option(help="Cool threads to find, 1 to 20.")] = 5,
    bucket: Annotated[int, typer.Option(help="Posts to score at a time: 5, 10 or 20.")] = 20,
    as_json: Annotated[bool, typer.Option("--json", help="Print the events as NDJSON.")] = False,
) -> None:
    """Find threads worth a reply from you. Drafts nothing and posts nothing. Ctrl-C stops the run."""
    search = Search.model_validate({"agenda": agenda, "queries": query, "targetCool": target, "bucketSize": bucket})
    async with (
        database(Need.BEARER, Need.MODEL) as (settings, db),
        open_credentials(settings, db) as credentials,
        open_model(settings.model) as model,
        open_scout(settings, load_account(None), db, credentials, model, WatchedFiles(settings)) as service,
    ):

        async def stop_when_asked() -> None:
            await stop_signal().wait()
            await service.stop()

        await erasure.expire_all(db, settings.retention)
        events, stopping = await service.run(search), asyncio.create_task(stop_when_asked())
        async for event in events:
            if as_json:
                print(json.dumps(event), flush=True)
            else:
                _show(event)
        stopping.cancel()
    raise typer.Exit(1 if event["stopReason"] in ("terminal_error", "rate_limited") else 0)


def _show(event: dict[str, Any]) -> None:
    cost = event["cost"]
    if event["stage"] == "done":
        outcome = f"{event['stopReason']}: {event['message']} {event['triageWarning'] or ''}"
        out.print(inert(outcome.strip()), style="bold")
        posts = counted(cost["postsRead"], "post", "posts")
        calls = counted(cost["modelCalls"], "model call", "model calls")
        out.print(f"{dollars(cost['usd'])} for {posts} and {calls}.")
    elif event["stage"] != "error":
        cool = f"{event['coolCount']} cool, {event['targetCool']} wanted"
        err.print(inert(f"[{cool}, {dollars(cost['usd'])}] {event['message']}"), style="dim")
    for card in event["threads"] if event["stage"] == "partial" else ():
        out.print(inert(card["summary"]), style="bold")
        out.print(inert(f"  {card['author']}: {card['text']}"))
        out.print(inert(f"  bait {card['baitScore']}, {card['engage']}. {card['url']}\n"))
