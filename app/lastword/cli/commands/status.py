"""`lastword status`, and the commands that change the status and then print it."""

import os
import sys
from typing import Annotated, Literal

import typer

from lastword.cli.arguments import AsJson
from lastword.cli.database import as_served, database, database_of
from lastword.cli.runner import command
from lastword.cli.terminal import agrees, err, print_fields, print_json, warn
from lastword.config.accounts import account_handles, load_account
from lastword.config.load import BadSettings
from lastword.config.settings import Settings
from lastword.core.costs import Budget
from lastword.core.errors import UserError
from lastword.core.formatting import ago, counted, dollars
from lastword.core.policy import Choices, Policy
from lastword.core.states import Mode
from lastword.knowledge.stored_prompts import prompts_in_use
from lastword.operator import choices, controls, json_views
from lastword.operator.component_status import ComponentState, ComponentStatus
from lastword.operator.status import BotStatus, read_status
from lastword.results.report import DEFAULT_DAYS, read_report
from lastword.store import inbox
from lastword.store.database import Database
from lastword.store.inbox_rows import View
from lastword.writing.prompt_editing import describe_in_use


@command
async def status(as_json: AsJson = False) -> None:
    """Show how the bot is doing."""
    async with database() as (settings, db):
        await _print_status(settings, db, as_json)


@command
async def pause(as_json: AsJson = False) -> None:
    """Stop drafting and posting, in every process. Mentions wait."""
    async with database() as (settings, db):
        await controls.pause(db)
        await _print_status(settings, db, as_json)


@command
async def resume(as_json: AsJson = False) -> None:
    """Undo a pause, and retry whatever was halted."""
    async with database() as (settings, db):
        await controls.resume(db)
        await _print_status(settings, db, as_json)


@command
async def set_(
    name: Annotated[Literal["mode", "budget"], typer.Argument(case_sensitive=False)],
    value: Annotated[str, typer.Argument(help="auto, review or dry-run; or the dollars for a day's replies.")],
    as_json: AsJson = False,
) -> None:
    """Change the mode or the daily budget, in every process."""
    wanted = Choices(choices.parse_mode(value)) if name == "mode" else Choices(None, choices.parse_budget(value))
    async with database() as (settings, db):
        settings = await as_served(settings, db)
        if wanted.mode is Mode.AUTO:
            choices.require_no_brake(settings.policy)
            await _confirm_auto(db, settings.policy)
        who = f"{os.environ.get('USER') or 'The operator'}, at the command line,"
        await choices.choose(db, settings.policy, wanted, who)
        await _print_status(settings, db, as_json)


async def _confirm_auto(db: Database, configured: Policy) -> None:
    """Shows the bot's record and asks. With no terminal and no input, as in a script, it goes on."""
    readiness = (await read_report(db, DEFAULT_DAYS, configured)).readiness
    err.print(f"{readiness.verdict} In the last {DEFAULT_DAYS} days: {readiness.explanation}")
    if not agrees("Let the bot post without review?", without_input=not sys.stdin.isatty()):
        raise UserError("The mode was not changed.")


async def _print_status(settings: Settings, db: Database, as_json: bool) -> None:
    bot_status, counts = await read_status(db, (await as_served(settings, db)).policy), await inbox.counts(db)
    prompts, others = await prompts_in_use(settings, db), await _other_accounts(settings, db)
    if as_json:
        origins = {name: prompts.origin(name) for name in prompts.stored}
        more = {"counts": json_views.counts_json(counts), "prompts": origins}
        accounts = {"account": settings.x_handle, "other_accounts": others} if others else {}
        print_json(json_views.status_json(bot_status) | more | accounts)
        return
    fields = _fields(bot_status, counts, {name: describe_in_use(prompts, name) for name in sorted(prompts.stored)})
    if others:
        fields = {"Account": f"@{settings.x_handle}", **fields, **{f"@{name}": text for name, text in others.items()}}
    print_fields(fields)


async def _other_accounts(shown: Settings, db: Database) -> dict[str, str]:
    """Returns one line about each other account, by handle, so that a problem there is not missed."""
    lines = {}
    try:
        handles = account_handles(load_account(None))
    except BadSettings as error:
        warn(str(error))
        return {}
    for handle in handles:
        if handle != shown.x_handle:
            try:
                lines[handle] = await _summary(settings := load_account(handle), await database_of(settings, db))
            except UserError as error:
                lines[handle] = " ".join(str(error).split())
    return lines


async def _summary(settings: Settings, db: Database) -> str:
    bot_status = await read_status(db, (await as_served(settings, db)).policy)
    needs_you = counted((await inbox.counts(db))[View.NEEDS_YOU], "mention needs", "mentions need")
    headlines = [each.headline for each in bot_status.problems] + [each.headline for each in bot_status.spending.stops]
    return " ".join([f"{bot_status.mode}{', paused' if bot_status.paused else ''}; {needs_you} you.", *headlines])


def _fields(bot_status: BotStatus, counts: dict[View, int], edited_prompts: dict[str, str]) -> dict[str, str]:
    advice = {problem.component: problem.advice for problem in bot_status.problems}

    def describe(component: ComponentStatus) -> str:
        at = component.worked_at
        worked = f"last worked {ago(at, bot_status.now)}" if at else "has not worked yet"
        if component.state in (ComponentState.OK, ComponentState.UNUSED):
            return f"{component.state}, {worked}" if at else "not used yet"
        return f"{component.summary}, {worked}. {advice.get(component.component, '')}".rstrip()

    spent = f"{dollars(bot_status.spent[Budget.REPLIES])} of {dollars(bot_status.budget)}"
    spending, monthly_budget = bot_status.spending, bot_status.configured.monthly_budget
    month = dollars(spending.total_this_month) + ("" if monthly_budget is None else f" of {dollars(monthly_budget)}")
    return {
        "Mode": f"{bot_status.mode}, paused" if bot_status.paused else bot_status.mode,
        "Spent today": f"{spent} on replies, and {dollars(spending.total_today)} in all",
        "This month": f"{month}, heading for {dollars(spending.heading_for)}",
        "In use": f"The mode is {bot_status.mode_source}. The daily budget is {bot_status.budget_source}.",
        "Over budget": " ".join(f"{stop.headline} {stop.explanation}" for stop in spending.stops),
        "Queue": bot_status.describe_waiting(bot_status.waiting) if bot_status.waiting else "",
        **{component.name: describe(component) for component in bot_status.components.values()},
        **edited_prompts,
        **{view.replace("_", " ").capitalize(): f"{count:,}" for view, count in counts.items()},
    }
