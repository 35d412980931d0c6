"""What the commands share: running, failing clearly, and printing other people's text safely."""

import functools
import json
import signal
import sys
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager
from getpass import getpass
from typing import TYPE_CHECKING, Annotated, Any, ParamSpec

import typer
import uvloop
from rich.console import Console
from rich.text import Text

from lastword.core.errors import UserError
from lastword.core.escaping import inert

if TYPE_CHECKING:
    from lastword.config.settings import Need, Settings
    from lastword.store.database import Database

P = ParamSpec("P")

out = Console(markup=False, emoji=False, highlight=False, soft_wrap=True)
err = Console(markup=False, emoji=False, highlight=False, stderr=True, soft_wrap=True)


AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2))


def say(who: str, text: str, who_style: str = "", style: str = "", note: str = "") -> None:
    """One line of a conversation."""
    out.print(Text.assemble((f"{who:>12}  ", who_style), (inert(text), style), (note and f"  [{note}]", "dim")))


def command(function: Callable[P, Coroutine[Any, Any, None]]) -> Callable[P, None]:
    """Run an async command. What the operator can fix is one message and exit status 1, not a traceback."""

    @functools.wraps(function)
    def run(*args: P.args, **kwargs: P.kwargs) -> None:
        from pydantic import ValidationError

        from lastword.core.validation import describe
        from lastword.runtime.logs import configure_logging

        configure_logging("error")
        try:
            uvloop.run(function(*args, **kwargs))
        except (UserError, ValidationError) as error:
            err.print(inert(describe(error) if isinstance(error, ValidationError) else str(error)), style="red")
            raise typer.Exit(1) from None

    return run


@asynccontextmanager
async def database(*needs: "Need") -> AsyncIterator[tuple["Settings", "Database"]]:
    from lastword.config.load import load_settings
    from lastword.config.settings import Need
    from lastword.store.opening import open_database

    settings = load_settings(Need.DATABASE, *needs)
    async with open_database(settings.database_url, settings.data_dir) as db:
        yield settings, db


async def as_served(settings: "Settings", db: "Database") -> "Settings":
    """The service's REPLY_MODE may be set where this shell cannot see it. Its dry run binds here too."""
    from lastword.core.states import Mode
    from lastword.store import state

    served = Mode(await state.get(db, state.Key.MODE) or settings.reply_mode)
    set_here = "reply_mode" in settings.model_fields_set
    if set_here and served is not settings.reply_mode:
        err.print(
            f"REPLY_MODE is {settings.reply_mode} here, but the service last started in {served}.", style="yellow"
        )
    return settings if set_here and served is not Mode.DRY_RUN else settings.model_copy(update={"reply_mode": served})


def ask(prompt: str, *, secret: bool = False) -> str | None:
    """None at the end of input."""
    # asyncio's own handler would make Ctrl-C wait for the line to end.
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        return (getpass(prompt) if secret and sys.stdin.isatty() else input(prompt)).strip()
    except EOFError:
        print()
        return None
    finally:
        signal.signal(signal.SIGINT, handler)
