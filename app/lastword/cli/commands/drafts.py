"""`lastword reject` and `redraft`."""

from typing import Annotated

import typer

from lastword.cli.arguments import AsJson, PostId, post_id_of
from lastword.cli.commands.mentions import print_mention
from lastword.cli.database import as_served, database
from lastword.cli.runner import command
from lastword.config.needs import Need
from lastword.core.errors import Declined
from lastword.core.states import Mode
from lastword.operator.actions import REPLIES_OFF
from lastword.operator.mentions import find_mention
from lastword.runtime.bot import open_redrafter
from lastword.store import decisions


@command
async def reject(post_id: PostId, as_json: AsJson = False) -> None:
    async with database() as (_, db):
        item = await find_mention(db, post_id_of(post_id))
        if not await decisions.reject(db, [item.post_id]):
            message = f"Only a waiting, held or failed mention can be rejected, and this one is {item.status}."
            raise Declined("wrong_status", message)
        await print_mention(db, item.post_id, as_json)


@command
async def redraft(
    post_id: PostId,
    hint: Annotated[str, typer.Argument(help="What the writer should do differently.", show_default=False)] = "",
    as_json: AsJson = False,
) -> None:
    async with database(Need.REPLYING, Need.MODEL) as (settings, db):
        settings = await as_served(settings, db)
        if settings.reply_mode is Mode.OFF:
            raise Declined(*REPLIES_OFF)
        async with open_redrafter(settings, db) as redrafter:
            await redrafter.redraft(post_id_of(post_id), hint)
        await print_mention(db, post_id_of(post_id), as_json)
