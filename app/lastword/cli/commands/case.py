"""`lastword case`."""

from typing import Annotated

import typer

from lastword.cli.arguments import PostId
from lastword.cli.database import database
from lastword.cli.runner import command
from lastword.core.errors import NotFound, UserError
from lastword.operator.case_export import case_from, rehearsed_case
from lastword.operator.mentions import read_detail
from lastword.writing.answer import Action


@command
async def case(
    post_id: PostId,
    expect: Annotated[str | None, typer.Option(help="reply, skip, hold or opt_out. Default: what happened.")] = None,
) -> None:
    """Print an engagement as a case for eval. Append it to your file with >>."""
    if expect and expect.lower() not in list(Action):
        raise UserError(f"--expect must be one of {', '.join(Action)}.")
    async with database() as (settings, db):
        handle = settings.x_handle or "lastword"
        action = Action(expect.lower()) if expect else None
        try:
            print(case_from(await read_detail(db, post_id), handle, action), end="")
        except NotFound:
            print(await rehearsed_case(db, post_id, handle, action), end="")
