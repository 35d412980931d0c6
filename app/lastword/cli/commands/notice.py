"""`lastword notice`."""

import re
from typing import Annotated

import typer

from lastword.cli.arguments import AsJson
from lastword.cli.database import database
from lastword.cli.runner import command
from lastword.cli.terminal import out, print_json, say
from lastword.core.errors import UserError
from lastword.core.formatting import day_and_time
from lastword.core.notices import DEFAULT_HOURS, Notice
from lastword.knowledge.notices import edit_notice, end_notice, open_notice
from lastword.operator.json_views import notice_json
from lastword.store.notices import open_notices

_HOURS_IN = {"m": 1 / 60, "h": 1, "d": 24}
_LENGTH = re.compile(r"(\d*\.?\d+) *(m|mins?|minutes?|h|hrs?|hours?|d|days?) *")


@command
async def notice(
    text: Annotated[str | None, typer.Argument(help="What is happening. Leave out to list the open notices.")] = None,
    *,
    lasts: Annotated[
        str | None, typer.Option("--for", help=f"How long from now, such as 45m or 2d. Default: {DEFAULT_HOURS}h.")
    ] = None,
    serious: Annotated[bool | None, typer.Option("--serious/--not-serious", help="No jokes while it is open.")] = None,
    edit: Annotated[int | None, typer.Option(metavar="ID", help="Change or extend this notice.")] = None,
    end: Annotated[int | None, typer.Option(metavar="ID", help="End this notice.")] = None,
    as_json: AsJson = False,
) -> None:
    """Tell the bot what is happening now, or list, change or end a notice."""
    hours = None if lasts is None else _hours(lasts)
    has_changes = (text, hours, serious) != (None, None, None)
    if end is not None and (has_changes or edit is not None):
        raise UserError("--end takes only the notice's id.")
    if edit is not None and not has_changes:
        raise UserError("Say what to change: a new text, --for, --serious or --not-serious.")
    if edit is None and text is None and has_changes:
        raise UserError("Give the text of a new notice, or --edit ID to change an open one.")
    async with database() as (_, db):
        if end is not None:
            changed, done = await end_notice(db, end), "has ended. A public post is held for your approval"
        elif edit is not None:
            changed, done = await edit_notice(db, edit, text, hours, serious=serious), "is saved"
        elif text is not None:
            changed = await open_notice(db, text, DEFAULT_HOURS if hours is None else hours, serious=bool(serious))
            done = "is open. A public post is held for your approval"
        else:
            _print_open(await open_notices(db), as_json)
            return
    if as_json:
        print_json(notice_json(changed))
    else:
        _print(changed)
        out.print(f"Notice {changed.id} {done}.")


def _hours(typed: str) -> float:
    lengths = typed.strip().lower()
    if not lengths or _LENGTH.sub("", lengths):
        raise UserError(f"--for takes a length with its unit, such as 45m, 3h or 2d, and {typed[:40]!r} is not one.")
    return sum(float(number) * _HOURS_IN[unit[0]] for number, unit in _LENGTH.findall(lengths))


def _print_open(notices: tuple[Notice, ...], as_json: bool) -> None:
    if as_json:
        print_json({"items": list(map(notice_json, notices))})
    elif not notices:
        out.print("No notice is open.")
    else:
        for each in notices:
            _print(each)


def _print(each: Notice) -> None:
    until = f"until {day_and_time(each.ends_at)}"
    say(str(each.id), each.text, "yellow", note=f"serious, {until}" if each.serious else until)
