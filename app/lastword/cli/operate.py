"""Commands for the operator of a running bot."""

from typing import Annotated

import typer

from lastword.cli.common import command, database, handle_of, out

commands = typer.Typer()
PANEL = "Operate"


@commands.command(rich_help_panel=PANEL)
@command
async def forget(handle: Annotated[str, typer.Argument(help="@handle or profile URL.")]) -> None:
    """Erase one person's text. Their opt-out stays."""
    from lastword.replies import switches

    handle = handle_of(handle)
    async with database() as (_, db):
        out.print(f"Erased the text of {await switches.forget(db, handle)} post(s) by @{handle}.")
