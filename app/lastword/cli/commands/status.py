"""`lastword status`, and `pause` and `resume`, which print the status too."""

from datetime import UTC, datetime

from lastword.cli.arguments import AsJson
from lastword.cli.database import as_served, database
from lastword.cli.runner import command
from lastword.cli.terminal import print_facts, print_json
from lastword.config.settings import Settings
from lastword.core.costs import Budget
from lastword.core.formatting import ago, dollars
from lastword.operator import controls, json_views
from lastword.operator.status import BotStatus, read_status
from lastword.store import inbox
from lastword.store.database import Database
from lastword.store.inbox import View


@command
async def status(as_json: AsJson = False) -> None:
    async with database() as (settings, db):
        await _print_status(settings, db, as_json)


@command
async def pause(as_json: AsJson = False) -> None:
    async with database() as (settings, db):
        await controls.pause(db)
        await _print_status(settings, db, as_json)


@command
async def resume(as_json: AsJson = False) -> None:
    async with database() as (settings, db):
        await controls.resume(db)
        await _print_status(settings, db, as_json)


async def _print_status(settings: Settings, db: Database, as_json: bool) -> None:
    bot_status, counts = await read_status(db, (await as_served(settings, db)).policy), await inbox.counts(db)
    if as_json:
        print_json(json_views.status_json(bot_status) | {"counts": counts})
    else:
        _print_table(bot_status, counts)


def _print_table(bot_status: BotStatus, counts: dict[View, int]) -> None:
    now, spent = datetime.now(UTC), bot_status.spent[Budget.REPLIES]
    print_facts(
        {
            "Mode": bot_status.mode + (", paused" if bot_status.paused else ""),
            "Halted": "\n".join(suspension.detail for suspension in bot_status.suspensions if suspension.halt),
            "Waiting": "\n".join(suspension.detail for suspension in bot_status.suspensions if not suspension.halt),
            "Spent today": f"{dollars(spent)} of {dollars(bot_status.budget)}" + (", used up" * bot_status.over_budget),
            "Last event": ago(bot_status.last_event, now),
            "Last poll": ago(bot_status.last_poll, now),
            **{view.replace("_", " ").capitalize(): f"{count:,}" for view, count in counts.items()},
        }
    )
