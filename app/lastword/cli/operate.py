"""Commands for the operator of a running bot."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from lastword.cli.common import AsJson, as_served, command, database, out, print_json

if TYPE_CHECKING:
    from lastword.config.settings import Settings
    from lastword.store.database import Database

commands = typer.Typer()
PANEL = "Operate"
PostId = Annotated[str, typer.Argument(help="The mention's id, or its URL on X.")]


def post_id_of(typed: str) -> str:
    return typed.strip().rpartition("/status/")[2].partition("?")[0].partition("/")[0]


@commands.command(rich_help_panel=PANEL)
@command
async def skipped(
    reason: Annotated[str | None, typer.Option(help="A reason's code, such as thread_cap.")] = None,
    author: Annotated[str | None, typer.Option(help="A handle or user id.")] = None,
    words: Annotated[str | None, typer.Option(help="Words that the post must hold.")] = None,
    since: Annotated[str | None, typer.Option(help="First UTC day, as YYYY-MM-DD.")] = None,
    until: Annotated[str | None, typer.Option(help="Last UTC day.")] = None,
    status: Annotated[str | None, typer.Option(help="List another status instead, such as held or failed.")] = None,
    limit: int = 20,
    cursor: Annotated[str | None, typer.Option(help="Go on from an earlier page.")] = None,
    as_json: AsJson = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print every match as CSV.")] = False,
) -> None:
    """List the mentions that got no reply, and why."""
    from lastword.cli import tables
    from lastword.operator import export, json_views
    from lastword.operator.filters import ListQuery
    from lastword.store import inbox

    status = status or (None if reason else "skipped")
    filters = {"status": status, "reason": reason, "author": author, "words": words, "since": since, "until": until}
    query = ListQuery.of(filters | {"limit": str(limit), "cursor": cursor})
    async with database() as (_, db):
        if as_csv:
            async for lines in export.as_csv(db, query.filter):
                sys.stdout.write(lines)
            return
        page = await inbox.page(db, query.filter, query.cursor, query.limit)
    if as_json:
        print_json(json_views.page_json(page))
    else:
        tables.print_page(page)


async def _show(db: "Database", post_id: str, as_json: bool) -> None:
    from lastword.cli import tables
    from lastword.operator import json_views
    from lastword.operator.status import read_detail

    detail = await read_detail(db, post_id)
    if as_json:
        print_json(json_views.detail_json(detail))
    else:
        tables.print_detail(detail)


@commands.command(rich_help_panel=PANEL)
@command
async def show(post_id: PostId, as_json: AsJson = False) -> None:
    """Show one mention: its thread, drafts, history and cost."""
    async with database() as (_, db):
        await _show(db, post_id_of(post_id), as_json)


@commands.command(rich_help_panel=PANEL)
@command
async def reply(
    post_id: PostId,
    text: Annotated[str | None, typer.Argument(help="Leave out to approve the stored draft.")] = None,
    override_cap: Annotated[bool, typer.Option("--override-cap", help="Approve a draft that breaks the cap.")] = False,
    as_json: AsJson = False,
) -> None:
    """Send your own reply to a mention, or approve its draft."""
    from lastword.config.settings import Need
    from lastword.runtime.wiring import open_actions

    async with database(Need.REPLYING) as (settings, db), open_actions(await as_served(settings, db), db) as actions:
        await actions.reply(post_id_of(post_id), text, override_cap=override_cap)
        await _show(db, post_id_of(post_id), as_json)


async def _status(settings: "Settings", db: "Database", as_json: bool) -> None:
    from lastword.cli import tables
    from lastword.operator import json_views
    from lastword.operator.status import read_status
    from lastword.store import inbox

    bot_status, counts = await read_status(db, (await as_served(settings, db)).policy), await inbox.counts(db)
    if as_json:
        print_json(json_views.status_json(bot_status) | {"counts": counts})
    else:
        tables.print_status(bot_status, counts)


@commands.command(rich_help_panel=PANEL)
@command
async def status(as_json: AsJson = False) -> None:
    """Show how the bot is doing."""
    async with database() as (settings, db):
        await _status(settings, db, as_json)


@commands.command(rich_help_panel=PANEL)
@command
async def pause(as_json: AsJson = False) -> None:
    """Stop drafting and posting, in every process. Mentions wait."""
    from lastword.operator import controls

    async with database() as (settings, db):
        await controls.pause(db)
        await _status(settings, db, as_json)


@commands.command(rich_help_panel=PANEL)
@command
async def resume(as_json: AsJson = False) -> None:
    """Undo a pause, and test any halt again."""
    from lastword.operator import controls

    async with database() as (settings, db):
        await controls.resume(db)
        await _status(settings, db, as_json)


@commands.command(rich_help_panel=PANEL)
@command
async def forget(handle: Annotated[str, typer.Argument(help="@handle, profile URL or user id.")]) -> None:
    """Erase one person's text. Their opt-out stays."""
    from lastword.operator import controls

    async with database() as (_, db):
        out.print(f"Erased the text of {await controls.forget(db, handle)} post(s).")
