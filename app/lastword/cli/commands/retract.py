"""`lastword retract`."""

from typing import Annotated

import typer

from lastword.cli.arguments import AsJson, PostId, post_id_of
from lastword.cli.commands.mentions import print_mention
from lastword.cli.database import posting
from lastword.cli.runner import command


@command
async def retract(
    post_id: PostId,
    text: Annotated[str | None, typer.Argument(help="What to post in its place. Leave out to only delete.")] = None,
    as_json: AsJson = False,
) -> None:
    async with posting() as (_, db, actions):
        await actions.retract(post_id_of(post_id), text)
        await print_mention(db, post_id_of(post_id), as_json)
