"""`lastword reply`."""

from typing import Annotated

import typer

from lastword.cli.arguments import AsJson, PostId, post_id_of
from lastword.cli.commands.mentions import print_mention
from lastword.cli.database import as_served, database
from lastword.cli.runner import command
from lastword.config.settings import Need
from lastword.runtime.bot import open_actions


@command
async def reply(
    post_id: PostId,
    text: Annotated[str | None, typer.Argument(help="Leave out to approve the stored draft.")] = None,
    override_cap: Annotated[bool, typer.Option("--override-cap", help="Approve a draft that breaks the cap.")] = False,
    as_json: AsJson = False,
) -> None:
    async with database(Need.REPLYING) as (settings, db), open_actions(await as_served(settings, db), db) as actions:
        await actions.reply(post_id_of(post_id), text, override_cap=override_cap)
        await print_mention(db, post_id_of(post_id), as_json)
