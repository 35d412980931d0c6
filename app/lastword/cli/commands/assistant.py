"""`lastword briefing`, `ask`, `track` and `untrack`. None needs a webhook or the right to post."""

import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated
from uuid import uuid4

import typer

from lastword.account.credentials import open_credentials
from lastword.assistant.briefing import as_text
from lastword.assistant.failures import as_failure
from lastword.assistant.service import Assistant
from lastword.assistant.store import tracking
from lastword.assistant.store.conversations import State
from lastword.cli.arguments import AsJson
from lastword.cli.database import database
from lastword.cli.runner import command
from lastword.cli.terminal import ask, err, out, print_json
from lastword.core.errors import UserError
from lastword.core.failures import Failure
from lastword.core.formatting import inert
from lastword.core.posts import parse_handle
from lastword.erasure.places import keep_expiring
from lastword.llm.client import open_model
from lastword.runtime.companions import open_assistant

Handle = Annotated[str | None, typer.Argument(help="@handle or profile URL.")]


@asynccontextmanager
async def assistant_from_settings(*, with_model: bool = False) -> AsyncIterator[Assistant]:
    async with (
        database() as (settings, db),
        open_credentials(settings, db) as credentials,
        open_model(settings.model if with_model else None) as model,
        open_assistant(settings, db, credentials, model) as assistant,
        keep_expiring(db, settings.retention),
    ):
        try:
            yield assistant
        except Failure as failure:
            raise as_failure(failure) from None


def _handle(typed: str) -> str:
    try:
        return parse_handle(typed)
    except ValueError as error:
        raise UserError(f"{typed[:60]!r} {error}.") from None


def _list_id(typed: str) -> str | None:
    match = re.fullmatch(r"(?:.*/lists/)?([0-9]{1,20})(?:[/?#].*)?", typed.strip())
    return match[1] if match else None


@command
async def briefing(as_json: AsJson = False) -> None:
    """What's new: mentions, bookmarks, notable posts and what needs you. Needs no model."""
    async with assistant_from_settings() as assistant:
        result = await assistant.briefing()
    if "error" in result:
        raise UserError(result["error"])
    if as_json:
        print_json(result)
    else:
        out.print(inert(as_text(result)))


@command
async def ask_(question: Annotated[str | None, typer.Argument(help="Leave out for a conversation.")] = None) -> None:
    """Ask about the account."""
    conversation = f"terminal {uuid4()}"

    async def answer(asked: str) -> None:
        async for update in assistant.ask(asked, conversation):
            if update.state is State.WAITING:
                err.print(inert(update.text), style="dim")
            else:
                out.print(inert(assistant.as_plain_text(update.text, update.state)))

    async with assistant_from_settings(with_model=True) as assistant:
        if question is not None:
            return await answer(question)
        while (line := ask("> ")) not in (None, "/quit"):
            try:
                if line:
                    await answer(line)
            except UserError as error:
                err.print(inert(str(error)), style="red")
    return None


@command
async def track(
    handle: Handle = None, list_: Annotated[str | None, typer.Option("--list", help="A list's id or URL.")] = None
) -> None:
    """Add a person or a list to the feed, and show what is tracked."""
    if list_ and not _list_id(list_):
        raise UserError("--list takes a list's numeric id, or its URL on X.")
    async with assistant_from_settings() as assistant:
        tracker = assistant.tracker()
        if handle:
            await tracker.track_person(_handle(handle))
        if list_id := list_ and _list_id(list_):
            await tracker.track_list(list_id)
        sources = await tracking.sources(assistant.db)
    names = [f"@{each.name}" if each.kind == "person" else f"{inert(each.name)} (list {each.id})" for each in sources]
    out.print(f"Tracking: {', '.join(names) or 'nothing yet'}")


@command
async def untrack(
    handle: Handle = None,
    list_: Annotated[str | None, typer.Option("--list", help="Its id, URL, name or slug.")] = None,
) -> None:
    """Take a person or a list out of the feed, with the posts synced for it."""
    if not (handle or list_):
        raise UserError("Give a handle, or --list.")
    async with assistant_from_settings() as assistant:
        if handle:
            out.print(f"No longer tracking @{await assistant.tracker().untrack('person', _handle(handle))}")
        if list_:
            name = await assistant.tracker().untrack("list", _list_id(list_) or list_.strip().lower())
            out.print(f"No longer tracking {inert(name)}")
