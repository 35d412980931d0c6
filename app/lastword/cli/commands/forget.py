"""`lastword forget`."""

from typing import Annotated

import typer

from lastword.cli.database import database
from lastword.cli.runner import command
from lastword.cli.terminal import out
from lastword.core.formatting import counted
from lastword.operator import controls


@command
async def forget(handle: Annotated[str, typer.Argument(help="@handle, profile URL or user id.")]) -> None:
    async with database() as (_, db):
        out.print(f"Erased the text of {counted(await controls.forget(db, handle), 'post', 'posts')}.")
