"""What the commands share: running, failing clearly, and printing other people's text safely."""

import functools
import unicodedata
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, Any, ParamSpec

import typer
import uvloop
from rich.console import Console

from lastword.core.errors import UserError

if TYPE_CHECKING:
    from lastword.settings import Need, Settings
    from lastword.store.database import Database

P = ParamSpec("P")

out = Console(markup=False, emoji=False, highlight=False, soft_wrap=True)
err = Console(markup=False, emoji=False, highlight=False, stderr=True, soft_wrap=True)


def inert(text: str | None) -> str:
    """With control and direction characters spelt out, so that a post cannot drive the terminal."""
    return "".join(
        ascii(char)[1:-1] if char != "\n" and (unicodedata.category(char) == "Cc" or char in _DIRECTION) else char
        for char in text or ""
    )


_DIRECTION = "\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069"


def command(function: Callable[P, Coroutine[Any, Any, None]]) -> Callable[P, None]:
    """Run an async command. What the operator can fix is one message and exit status 1, not a traceback."""

    @functools.wraps(function)
    def run(*args: P.args, **kwargs: P.kwargs) -> None:
        from lastword.logs import configure_logging

        configure_logging("error")
        try:
            uvloop.run(function(*args, **kwargs))
        except UserError as error:
            err.print(inert(str(error)), style="red")
            raise typer.Exit(1) from None

    return run


@asynccontextmanager
async def database(*needs: "Need") -> AsyncIterator[tuple["Settings", "Database"]]:
    from lastword.configuration import load_settings
    from lastword.settings import Need
    from lastword.store.opening import open_database

    settings = load_settings(Need.DATABASE, *needs)
    async with open_database(settings.database_url, settings.data_dir) as db:
        yield settings, db


def handle_of(typed: str) -> str:
    from lastword.core.posts import parse_handle

    try:
        return parse_handle(typed)
    except ValueError as error:
        raise UserError(f"{typed[:60]!r} {error}.") from None
