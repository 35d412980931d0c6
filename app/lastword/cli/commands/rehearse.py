"""`lastword rehearse`. It needs a model and a database, and X only for mentions that it has not read yet."""

import asyncio
import sys
from decimal import Decimal
from pathlib import Path
from typing import Annotated

import typer
from rich.progress import Progress

from lastword.account.credentials import open_credentials
from lastword.cli.arguments import Against, AsJson
from lastword.cli.database import database
from lastword.cli.runner import command
from lastword.cli.terminal import agrees, err, out, print_fields, print_json, say, warn
from lastword.config.needs import Need
from lastword.config.settings import Settings
from lastword.core.errors import UserError
from lastword.core.formatting import dollars
from lastword.core.rehearsal import Result
from lastword.erasure.places import keep_expiring
from lastword.knowledge.facts import read_facts
from lastword.knowledge.stored_prompts import prompts_in_use
from lastword.llm.client import Model, open_required_model
from lastword.replies.timing import Timing
from lastword.store import rehearsals
from lastword.store.cancelling import cancel
from lastword.store.database import Database
from lastword.store.lessons import accepted_texts
from lastword.writing.context.source import Resources
from lastword.writing.trying.rehearsal import files, history, run
from lastword.writing.trying.rehearsal.estimate import estimate
from lastword.writing.trying.rehearsal.history import DEFAULT_DAYS, MAX_DAYS, REACH
from lastword.writing.trying.rehearsal.report import Report, read_report
from lastword.writing.trying.trial import TrialBot


@command
async def rehearse(
    file: Annotated[
        Path | None, typer.Argument(exists=True, dir_okay=False, help="A CSV file, or one mention to a line.")
    ] = None,
    *,
    days: Annotated[
        int | None, typer.Option(min=1, max=MAX_DAYS, help=f"How far back to read X. Default: {DEFAULT_DAYS}.")
    ] = None,
    limit: Annotated[int | None, typer.Option(min=1, help="Rehearse only this many.")] = None,
    against: Against = None,
    fresh: Annotated[bool, typer.Option("--fresh", help="Read X again, for newer mentions.")] = False,
    continuing: Annotated[bool, typer.Option("--continue", help="Finish a run that stopped early.")] = False,
    max_usd: Annotated[float | None, typer.Option(min=0.001, max=10_000, help="Stop at this amount.")] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Agree to the cost without being asked.")] = False,
    as_json: AsJson = False,
) -> None:
    """See what the bot would have said to past mentions. Posts nothing."""
    if file and (days or fresh):
        raise UserError("Give either a file or --days and --fresh, which read from X.")
    async with (
        database(Need.MODEL, *([] if file or continuing else [Need.REPLYING])) as (settings, db),
        keep_expiring(db, settings.retention),
        open_credentials(settings, db) as credentials,
        open_required_model(settings.model) as model,
    ):
        bots = [await _load_bot(settings, db, model, folder) for folder in dict.fromkeys([None, against])]
        rehearsal = run.Rehearsal(db, settings, credentials.user, Timing().backoff, bots)
        left = Decimal(str(max_usd)) if max_usd else None
        if file:
            with file.open("rb") as opened:
                await run.choose_file(db, file.name, opened.read(files.MAX_BYTES + 1), limit)
        elif not continuing:
            spent = await _choose_from_x(rehearsal, days or DEFAULT_DAYS, limit or REACH, left, fresh=fresh, yes=yes)
            left = left and left - spent

        expected = await estimate(db, bots, await run.to_draft(db, continuing=continuing))
        if expected.mentions:
            allowance = expected.allowance if left is None else left
            _agree(expected.offer(allowance), yes=yes)
            await run.ask_to_draft(db, allowance, continuing=continuing)
            await _run_with_progress(rehearsal)
        report = await read_report(db)
    if as_json:
        print_json(report.to_json() | {"estimate_usd": float(expected.usd)})
    else:
        _print(report, "against" if against else "before")
    if report.state.note:
        warn(f"{report.state.note} What is done is kept, and --continue does the rest.")
        raise typer.Exit(0 if report.items else 1)


async def _load_bot(settings: Settings, db: Database, model: Model, folder: Path | None) -> TrialBot:
    """Another folder is compared as it is on disk, without the console's edits."""
    settings = settings.model_copy(update={"prompts_dir": folder}) if folder else settings
    prompts = settings.prompts if folder else await prompts_in_use(settings, db)
    facts = await read_facts(settings)
    await facts.read_stored(db)
    return TrialBot.load(settings, prompts, model, Resources.load(settings, facts), await accepted_texts(db))


async def _choose_from_x(
    rehearsal: run.Rehearsal, days: int, limit: int, at_most: Decimal | None, *, fresh: bool, yes: bool
) -> Decimal:
    """Returns what it cost."""
    db, limit = rehearsal.db, min(limit, REACH)
    if not fresh and (bought := await history.already_bought(db, days, limit)):
        err.print("Using the mentions that were read before. --fresh reads X again.", style="dim")
        await run.choose(db, bought)
        return Decimal()
    allowance = min(filter(None, (at_most, history.most_that_reading_costs(limit))))
    _agree(f"{history.READING_PRICE} It stops at {dollars(allowance)}. The drafts are priced next.", yes=yes)
    await run.ask_to_read(db, days, limit, allowance)
    await _run_with_progress(rehearsal)
    state = await rehearsals.state(db)
    if state.note:
        raise UserError(f"The mentions were not read. {state.note}")
    err.print(f"Reading cost {dollars(state.spent)}.", style="dim")
    return state.spent


def _agree(cost: str, *, yes: bool) -> None:
    err.print(cost)
    if yes:
        return
    if not sys.stdin.isatty():
        raise UserError("There is no terminal to ask in, so nothing was spent. Add --yes to agree.")
    if not agrees("Go on?"):
        raise typer.Abort


async def _run_with_progress(rehearsal: run.Rehearsal) -> None:
    """With no terminal to draw the bar in, it prints a line for each tenth of the mentions."""
    db, running = rehearsal.db, asyncio.create_task(rehearsal.run())
    with Progress(console=err, transient=True) as progress:
        bar, note, tenths = progress.add_task("Starting", total=None), None, 0
        try:
            while not (await asyncio.wait([running], timeout=1))[0]:
                state = await rehearsals.state(db)
                total = len(state.selection.mention_ids) if state.selection else 0
                done = await rehearsals.count_results(db, state.run) if total else 0
                line = f"{f'{done} of {total}' if total else 'Reading'}, {dollars(state.spent)} spent"
                progress.update(bar, completed=done, total=total or None, description=line)
                if total and not err.is_terminal and done * 10 // total > tenths:
                    tenths = done * 10 // total
                    err.print(line)
                if state.step and state.note and state.note != note:
                    warn(note := state.note)
            running.result()
        except asyncio.CancelledError:
            await cancel(running)
            await run.stop(db)


def _print(report: Report, compared: str) -> None:
    if not report.kept:
        out.print("There are no mentions to rehearse. Try more --days, or give a file.")
        return
    print_fields(report.summary | {"This run": dollars(report.state.spent)})
    for item in report.items:
        out.print()
        say("mention", item.post.text or f"({item.post.absence})", "bold", note=item.post.id)
        _print_result(item.result.action, item.result)
        if item.result.passages:
            say("passages", "; ".join(map(str, item.result.passages)), "dim", "dim")
        if item.before and item.change:
            _print_result(compared, item.before)
        if item.really_answered:
            say("you said", item.really_answered, "cyan")
    out.print("\nNothing was posted. `lastword case ID` keeps one as a case for eval.", style="dim")


def _print_result(label: str, result: Result) -> None:
    notes = (result.action if result.action != label else "", result.verdict and f"checker: {result.verdict}")
    words = f"{result.draft} ({result.why})" if result.draft and result.why else result.draft or result.why or ""
    say(label, words, "green" if label == "reply" else "yellow", note=", ".join(filter(None, notes)))
