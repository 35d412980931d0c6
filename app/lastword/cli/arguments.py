"""The arguments and options that several commands take."""

from typing import Annotated

import typer

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
PostId = Annotated[str, typer.Argument(help="The mention's id, or its URL on X.")]


def post_id_of(typed: str) -> str:
    return typed.strip().rpartition("/status/")[2].partition("?")[0].partition("/")[0]
