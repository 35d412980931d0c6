"""`lastword hand-back`, `prioritize`, `block` and `unblock`."""

from typing import Annotated

import typer

from lastword.cli.database import database
from lastword.cli.runner import command
from lastword.cli.terminal import out
from lastword.operator import controls

Author = Annotated[str, typer.Argument(help="@handle, profile URL or user id.")]


@command
async def hand_back(handle: Author) -> None:
    async with database() as (_, db):
        await controls.hand_back(db, handle)
    out.print("The bot may answer their next mentions. Those that are already held stay held.")


@command
async def prioritize(
    handle: Author, off: Annotated[bool, typer.Option("--off", help="Take their priority away.")] = False
) -> None:
    async with database() as (_, db):
        await controls.set_priority(db, handle, priority=not off)
    out.print("Their mentions now wait their turn." if off else "Their mentions now go ahead of other people's.")


@command
async def block(handle: Author) -> None:
    async with database() as (_, db):
        _, held = await controls.set_blocked(db, handle, blocked=True)
    out.print(f"They are blocked in Lastword, not on X. Held drafts set aside until you unblock them: {held}.")


@command
async def unblock(handle: Author) -> None:
    async with database() as (_, db):
        _, held = await controls.set_blocked(db, handle, blocked=False)
    out.print(f"The bot may answer them again. Held drafts brought back: {held}.")
