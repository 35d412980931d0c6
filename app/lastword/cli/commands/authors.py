"""The commands that change how the bot treats an author or a conversation."""

from typing import Annotated

import typer

from lastword.cli.arguments import PostId
from lastword.cli.database import database
from lastword.cli.runner import command
from lastword.cli.terminal import out
from lastword.core.errors import Declined
from lastword.core.formatting import counted
from lastword.operator import controls
from lastword.operator.mentions import find_mention

Author = Annotated[str, typer.Argument(help="@handle, profile URL or user id.")]


@command
async def hand_back(handle: Author) -> None:
    """Let the bot answer an author who is with a person again."""
    async with database() as (_, db):
        await controls.hand_back(db, handle)
    out.print("The bot may answer their next mentions. Those that are already held stay held.")


@command
async def prioritize(
    handle: Author, off: Annotated[bool, typer.Option("--off", help="Take their priority away.")] = False
) -> None:
    """Put an author's mentions ahead of other people's."""
    async with database() as (_, db):
        await controls.set_priority(db, handle, priority=not off)
    out.print("Their mentions now wait their turn." if off else "Their mentions now go ahead of other people's.")


@command
async def block(handle: Author) -> None:
    """Stop answering an author. They are not blocked on X."""
    async with database() as (_, db):
        _, held = await controls.set_blocked(db, handle, blocked=True)
    out.print(f"They are blocked in Lastword, not on X. Held drafts set aside until you unblock them: {held}.")


@command
async def unblock(handle: Author) -> None:
    """Undo a block."""
    async with database() as (_, db):
        _, held = await controls.set_blocked(db, handle, blocked=False)
    out.print(f"The bot may answer them again. Held drafts brought back: {held}.")


@command
async def mute(post_id: PostId) -> None:
    """Stop answering in the conversation that a mention is in."""
    held = await _set_muted(post_id, muted=True)
    out.print("The bot will not answer in that conversation. A mention that needs a person stays held.")
    out.print(f"Held drafts set aside until you unmute it: {held}.")


@command
async def unmute(post_id: PostId) -> None:
    """Undo a mute."""
    held = await _set_muted(post_id, muted=False)
    out.print(f"The bot may answer in that conversation again. Held drafts brought back: {held}.")


async def _set_muted(post_id: str, *, muted: bool) -> int:
    async with database() as (_, db):
        item = await find_mention(db, post_id)
        if item.conversation_id is None:
            raise Declined("no_conversation", "Lastword does not know which conversation this post is in.")
        return await controls.set_muted(db, item.conversation_id, muted=muted)


@command
async def forget(handle: Author) -> None:
    """Erase one person's text, in every account. Their opt-out stays."""
    async with database() as (_, db):
        out.print(f"Erased the text of {counted(await controls.forget(db, handle), 'post', 'posts')}.")
