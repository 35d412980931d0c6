"""The arguments and options that several commands take."""

from contextvars import ContextVar
from pathlib import Path
from typing import Annotated, Any

import typer

from lastword.core.posts import parse_handle

CHOSEN_ACCOUNT: ContextVar[str | None] = ContextVar("account", default=None)
"""The handle in `lastword --account HANDLE`. Without one, a command is for the account in X_HANDLE."""


def _handle(typed: str) -> str:
    try:
        return parse_handle(typed)
    except ValueError as error:
        raise typer.BadParameter(f"{typed[:60]!r} {error}.") from None


def handle_option(explanation: str) -> Any:
    return typer.Option(metavar="HANDLE", parser=_handle, help=explanation)


def _post_id(typed: str) -> str:
    return typed.strip().rpartition("/status/")[2].partition("?")[0].partition("/")[0]


AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
PostId = Annotated[str, typer.Argument(callback=_post_id, help="The mention's id, or its URL on X.")]
Against = Annotated[
    Path | None, typer.Option(exists=True, file_okay=False, help="Another folder of prompts to compare.")
]
