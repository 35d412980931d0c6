"""`lastword reply`."""

from typing import Annotated

import typer

from lastword.cli.arguments import AsJson, PostId, post_id_of
from lastword.cli.commands.mentions import print_mention
from lastword.cli.database import posting
from lastword.cli.runner import command
from lastword.cli.terminal import ask, err, is_yes
from lastword.core.errors import Declined
from lastword.core.escaping import inert
from lastword.operator.actions import find_unanswered


@command
async def reply(
    post_id: PostId,
    text: Annotated[str | None, typer.Argument(help="Leave out to approve the stored draft.")] = None,
    override_cap: Annotated[bool, typer.Option("--override-cap", help="Approve a draft that breaks the cap.")] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Send a stale draft without asking.")] = False,
    as_json: AsJson = False,
) -> None:
    async with posting() as (_, db, actions):
        seen = await find_unanswered(db, post_id_of(post_id))
        if text is None and not yes and (why := await actions.why_stale(seen)):
            err.print(f"{inert(seen.draft or '')}\n\n{why.sentence} Send it anyway? [y/N] ", end="")
            if not (yes := is_yes(ask(""))):
                raise Declined("stale", "The draft is stale, so it was not sent. Add --yes to send it anyway.")
        version = seen.version if text is None else None
        await actions.reply(seen.post_id, text, override_cap=override_cap, version=version, even_if_stale=yes)
        await print_mention(db, post_id_of(post_id), as_json)
