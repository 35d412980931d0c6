"""`lastword mute` and `unmute`."""

from lastword.cli.arguments import PostId, post_id_of
from lastword.cli.database import database
from lastword.cli.runner import command
from lastword.cli.terminal import out
from lastword.core.errors import Declined
from lastword.operator import controls
from lastword.operator.mentions import find_mention


@command
async def mute(post_id: PostId) -> None:
    held = await _set_muted(post_id, muted=True)
    out.print("The bot will not answer in that conversation. A mention that needs a person stays held.")
    out.print(f"Held drafts set aside until you unmute it: {held}.")


@command
async def unmute(post_id: PostId) -> None:
    held = await _set_muted(post_id, muted=False)
    out.print(f"The bot may answer in that conversation again. Held drafts brought back: {held}.")


async def _set_muted(post_id: str, *, muted: bool) -> int:
    async with database() as (_, db):
        item = await find_mention(db, post_id_of(post_id))
        if item.conversation_id is None:
            raise Declined("no_conversation", "Lastword does not know which conversation this post is in.")
        return await controls.set_muted(db, item.conversation_id, muted=muted)
