"""`lastword rename`."""

from typing import Annotated

import typer

from lastword.account.ownership import rename_schema
from lastword.cli.database import database
from lastword.cli.runner import command
from lastword.cli.terminal import out

_Handle = Annotated[str, typer.Argument(help="A handle, with or without its @.")]


@command
async def rename(old: _Handle, new: _Handle) -> None:
    async with database() as (_, db):
        await rename_schema(db, old, new)
    out.print("The data is now under the new handle. Give the account's folder that name, and start Lastword.")
