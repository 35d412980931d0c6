"""`lastword try` and `eval`. They need a model, but neither X nor a database."""

import asyncio
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Annotated

import typer
from rich import box
from rich.markup import escape
from rich.progress import track
from rich.table import Table
from rich.text import Text

from lastword.cli.arguments import AsJson
from lastword.cli.runner import command
from lastword.cli.terminal import ask, err, out, print_json, say
from lastword.config.load import load_settings
from lastword.config.settings import Need
from lastword.core.errors import UserError
from lastword.core.escaping import inert
from lastword.core.formatting import dollars
from lastword.core.guards import RECENT
from lastword.core.states import Reason
from lastword.llm.prompts import Prompts
from lastword.writing.cases import load_cases
from lastword.writing.evaluation import Result, run_cases, summarise
from lastword.writing.trial import BOT, Trial, Turn, run_trial
from lastword.writing.writer import Action, open_writer

_HELP = "/as NAME speaks as someone else, /new starts a new thread, /quit leaves. Nothing is posted."


@command
async def try_() -> None:
    settings = load_settings(Need.MODEL)
    handle, who, turns, recent = settings.x_handle or "lastword", "you", list[Turn](), list[str]()
    async with open_writer(settings.model, settings.prompts_dir) as writer:
        out.print(f"Talking to @{handle}, written by {settings.llm_model}. {_HELP}", style="dim")
        while (line := ask(f"{'@' + who:>12}  ")) not in (None, "/quit"):
            match (line or "").split():
                case []:
                    pass
                case ["/new"]:
                    turns.clear()
                case ["/as", name] if name.lstrip("@").lower() not in (BOT, ""):
                    who = inert(name.lstrip("@").lower())
                case [word, *_] if word.startswith("/"):
                    out.print(_HELP, style="dim")
                case _:
                    try:
                        trial = await run_trial(
                            writer, handle, [*turns, turn := Turn(who, line or "")], recent[:RECENT]
                        )
                    except UserError as error:
                        say("error", str(error), "red", "red")
                        continue
                    turns.append(turn)
                    if text := _print_trial(trial, handle):
                        turns.append(Turn(BOT, text))
                        recent.insert(0, text)


def _print_trial(trial: Trial, handle: str) -> str | None:
    """Returns what would have been posted."""
    draft, cost = trial.draft, f"{trial.seconds:.1f} s, {dollars(trial.usd)}"
    if draft is None:
        say("skipped", f"thread_cap: {Reason.THREAD_CAP.sentence}", "yellow", "yellow", "no model call")
        return None
    for attempt in draft.attempts:
        if attempt.faults:
            say("stopped", attempt.text, "dim", "dim", " ".join(attempt.faults))
    if draft.action is Action.REPLY and draft.text:
        say(f"@{handle}", draft.text, "green", note=f"{trial.cap.summary}, stance {draft.stance}, {cost}")
        return draft.text
    outcome = Reason.UNSAFE_DRAFT if draft.action is Action.REPLY else draft.action
    say(outcome, draft.note + (f" Suggested: {draft.text}" if draft.text else ""), "yellow", "yellow", cost)
    return None


@command
async def eval_(
    path: Annotated[
        Path | None, typer.Argument(metavar="cases", help="A file of cases. Default: cases.toml among the prompts.")
    ] = None,
    against: Annotated[
        Path | None, typer.Option(exists=True, file_okay=False, help="A second folder of prompts to compare.")
    ] = None,
    limit: Annotated[int | None, typer.Option(min=1, help="Run only this many, spread across the file.")] = None,
    as_json: AsJson = False,
) -> None:
    settings = load_settings(Need.MODEL)
    cases = load_cases(path or Prompts(settings.prompts_dir).path("cases.toml"))
    if limit and limit < len(cases):
        cases = [cases[index * len(cases) // limit] for index in range(limit)]
    async with AsyncExitStack() as stack:
        writers = {"current": await stack.enter_async_context(open_writer(settings.model, settings.prompts_dir))}
        if against:
            writers[f"{against}/"] = await stack.enter_async_context(open_writer(settings.model, against))
        runners = {name: run_cases(each, settings.x_handle or "lastword", cases) for name, each in writers.items()}
        runs: dict[str, list[Result]] = {name: [] for name in writers}
        try:
            for _ in track(cases, "Cases", console=err, transient=True):
                results = [await anext(runner) for runner in runners.values()]
                for run, result in zip(runs.values(), results, strict=True):
                    run.append(result)
        except asyncio.CancelledError:
            err.print(f"Stopped after {len(runs['current'])} of {len(cases)} cases, which are reported.")
    if as_json:
        print_json({name: {"summary": summarise(run), "cases": list(map(_json, run))} for name, run in runs.items()})
    else:
        _print_runs(runs)


def _json(result: Result) -> dict[str, object]:
    fields = ("action", "posted", "objections", "misses")
    return {"name": result.case.name} | {name: getattr(result, name) for name in fields}


def _print_runs(runs: dict[str, list[Result]]) -> None:
    answers, totals = (Table("", *map(escape, runs), box=box.SIMPLE_HEAD) for _ in range(2))
    for results in zip(*runs.values(), strict=True):
        cells = (
            Text.assemble(
                inert(result.posted) or (f"({result.action or 'error'})", "dim"),
                *((f"\nstopped: {objection}", "yellow") for objection in result.objections),
                *((f"\nmissed: {inert(miss)}", "red") for miss in result.misses),
            )
            for result in results
        )
        answers.add_row(Text(inert(results[0].case.name)), *cells)
    summaries = list(map(summarise, runs.values()))
    for measure in summaries[0]:
        totals.add_row(measure, *(summary[measure] for summary in summaries))
    out.print(answers, totals, soft_wrap=False)
