"""`lastword eval`. It needs a model, but not X. It uses the stored files and lessons if there is a database."""

import asyncio
from pathlib import Path
from typing import Annotated

import typer
from rich import box
from rich.markup import escape
from rich.progress import track
from rich.table import Table
from rich.text import Text

from lastword.cli.arguments import Against, AsJson
from lastword.cli.database import chosen_settings, prompts_facts_and_lessons
from lastword.cli.runner import command
from lastword.cli.terminal import err, out, print_json
from lastword.config.needs import Need
from lastword.core.formatting import inert
from lastword.llm.client import open_required_model
from lastword.writing.checker import Checker
from lastword.writing.context.source import Resources
from lastword.writing.trying.cases import Case, load_cases
from lastword.writing.trying.evaluation import Evaluation, Result, summarise
from lastword.writing.trying.trial import TrialBot


@command
async def eval_(
    path: Annotated[
        Path | None, typer.Argument(metavar="cases", help="A file of cases. Default: cases.toml among the prompts.")
    ] = None,
    against: Against = None,
    limit: Annotated[int | None, typer.Option(min=1, help="Run only this many, spread across the file.")] = None,
    as_json: AsJson = False,
) -> None:
    """Run a file of cases through the model, and report how the voice did."""
    settings = chosen_settings(Need.MODEL)
    cases = load_cases(path or settings.prompts.path("cases.toml"), vision=settings.llm_vision)
    if limit and limit < len(cases):
        cases = [cases[index * len(cases) // limit] for index in range(limit)]
    folders = {"current": settings.prompts_dir} | ({f"{against}/": against} if against else {})
    async with open_required_model(settings.model) as model:
        evaluations = {}
        for name, folder in folders.items():
            variant = settings.model_copy(update={"prompts_dir": folder})
            prompts, facts, lessons = await prompts_facts_and_lessons(variant)
            if name != "current":
                # The folder is compared as it is on disk, without the console's edits.
                prompts = variant.prompts
            bot = TrialBot.load(variant, prompts, model, Resources.load(variant, facts), lessons)
            evaluations[name] = Evaluation(bot, Checker.load(model, prompts, settings.check_model))
        done = 0
        try:
            for case in track(cases, "Cases", console=err, transient=True):
                for evaluation in evaluations.values():
                    await evaluation.run(case)
                done += 1
        except asyncio.CancelledError:
            err.print(f"Stopped after {done} of {len(cases)} cases, which are reported.")
    runs = {name: evaluation.results[:done] for name, evaluation in evaluations.items()}
    if as_json:
        print_json({name: {"summary": summarise(run), "cases": list(map(_json, run))} for name, run in runs.items()})
    else:
        _print_runs(runs)


def _json(result: Result) -> dict[str, object]:
    """Both kinds of case have every field, so that a script can read them alike."""
    fields = "action", "posted", "objections", "verdict", "held_because", "misses"
    return {"name": result.case.name} | {name: getattr(result, name) for name in fields}


def _cell(result: Result) -> Text:
    if isinstance(result.case, Case):
        cell = Text.assemble(
            inert(result.posted or result.held_draft or "") or (f"({result.action or 'error'})", "dim"),
            *((f"\nstopped: {objection}", "yellow") for objection in result.objections),
        )
        if result.case.operator_wrote:
            cell.append(f"\nyou wrote: {inert(result.case.operator_wrote)}", "green")
    else:
        cell = Text.assemble(inert(result.case.draft), (f" ({result.verdict or 'error'})", "dim"))
    if result.held_because:
        cell.append(f"\nheld: {inert(result.held_because)}", "yellow")
    return Text.assemble(cell, *((f"\nmissed: {inert(miss)}", "red") for miss in result.misses))


def _print_runs(runs: dict[str, list[Result]]) -> None:
    answers, totals = (Table("", *map(escape, runs), box=box.SIMPLE_HEAD) for _ in range(2))
    for results in zip(*runs.values(), strict=True):
        answers.add_row(Text(inert(results[0].case.name)), *map(_cell, results))
    summaries = list(map(summarise, runs.values()))
    for measure in summaries[0]:
        totals.add_row(measure, *(summary[measure] for summary in summaries))
    out.print(answers, totals, soft_wrap=False)
