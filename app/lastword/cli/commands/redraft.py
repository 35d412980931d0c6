"""`lastword redraft`. It has its own module, so that `reply` need not wait for the writer to be imported."""

from typing import Annotated

import typer

from lastword.cli.arguments import AsJson, PostId
from lastword.cli.commands.mentions import print_mention
from lastword.cli.database import as_served, database
from lastword.cli.runner import command
from lastword.config.needs import Need
from lastword.core.errors import Declined
from lastword.core.states import Mode
from lastword.operator.actions import REPLIES_OFF
from lastword.runtime.bot import open_redrafter


@command
async def redraft(
    post_id: PostId,
    hint: Annotated[str, typer.Argument(help="What the writer should do differently.", show_default=False)] = "",
    as_json: AsJson = False,
) -> None:
    """Have a new draft written for a mention. It is held, not sent."""
    async with database(Need.REPLYING, Need.MODEL) as (settings, db):
        settings = await as_served(settings, db)
        if settings.reply_mode is Mode.OFF:
            raise Declined(*REPLIES_OFF)
        async with open_redrafter(settings, db) as redrafter:
            await redrafter.redraft(post_id, hint)
        await print_mention(db, post_id, as_json)
