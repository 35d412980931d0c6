"""`lastword try` and `eval`. They need a model, but not X. They use the accepted lessons if there is a database."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer
from rich import box
from rich.markup import escape
from rich.progress import track
from rich.table import Table
from rich.text import Text

from lastword.cli.arguments import AsJson
from lastword.cli.database import accepted_lessons
from lastword.cli.runner import command
from lastword.cli.terminal import ask, err, out, print_json, say
from lastword.config.load import load_settings
from lastword.config.reloading import Reloadable
from lastword.config.settings import Need, Settings
from lastword.core.attachments import Attachment, Kind
from lastword.core.errors import UserError
from lastword.core.escaping import inert
from lastword.core.formatting import dollars
from lastword.core.guards import RECENT
from lastword.core.phrases import Phrases
from lastword.core.states import Reason
from lastword.llm.client import Model, open_model
from lastword.llm.prompts import Prompts
from lastword.plugins.calling import Plugins
from lastword.plugins.loading import load_plugins
from lastword.writing.attachments import read_image
from lastword.writing.cases import load_cases
from lastword.writing.checker import Checker
from lastword.writing.context import Brief
from lastword.writing.evaluation import DraftResult, Evaluation, Result, summarise
from lastword.writing.facts.folder import FactsFolder
from lastword.writing.trial import BOT, Trial, TrialBot, Turn, run_trial
from lastword.writing.voice import Voice
from lastword.writing.writer import Action, Writer

_HELP = (
    "/as NAME speaks as someone else, /image FILE attaches a picture to your next message, /prompt shows the writer's "
    "last request, /new starts a new thread, /quit leaves. Nothing is posted."
)
_BLANK = Turn("", "")


def _loader(
    settings: Settings, model: Model, plugins: Plugins, folder: Path | None, lessons: list[str]
) -> Callable[[], TrialBot]:
    """Returns a function that builds the bot from the prompts in `folder` and the facts, as they are at that time."""
    prompts = Prompts(folder)
    facts = FactsFolder(settings.facts_dir, prompts)

    def load() -> TrialBot:
        writer = Writer(model, Voice.load(prompts), plugins)
        checker = Checker.load(model, prompts, settings.check_model) if settings.check_drafts else None
        phrases = Phrases.parse(prompts.optional("needs-a-person.txt"))
        facts.reload()
        return TrialBot(writer, settings.x_handle or "lastword", checker, facts, lessons, phrases)

    return load


@command
async def try_() -> None:
    settings = load_settings(Need.MODEL)
    who, turns, recent = "you", list[Turn](), list[str]()
    next_turn, last_request = _BLANK, None
    plugins, lessons = load_plugins(settings.plugins), await accepted_lessons(settings)
    async with open_model(settings.model) as model:
        assert model, "checked by Settings.missing"
        bot = Reloadable(_loader(settings, model, plugins, settings.prompts_dir, lessons))
        handle = bot.current.handle
        out.print(f"Talking to @{handle}, written by {settings.llm_model}. {_HELP}", style="dim")
        while (line := ask(f"{'@' + who:>12}  ")) not in (None, "/quit"):
            match (line or "").split():
                case []:
                    pass
                case ["/new"]:
                    turns, next_turn = [], _BLANK
                case ["/image", _, *_]:
                    next_turn = _with_image(next_turn, (line or "").split(maxsplit=1)[1], vision=settings.llm_vision)
                case ["/prompt"]:
                    _print_prompt(last_request)
                case ["/as", name] if name.lstrip("@").lower() not in (BOT, ""):
                    who = inert(name.lstrip("@").lower())
                case [word, *_] if word.startswith("/"):
                    out.print(_HELP, style="dim")
                case _:
                    turn = replace(next_turn, who=who, text=line or "")
                    bot.reload()
                    if bot.problem:
                        say("warning", f"{bot.problem} The last good version is still in use.", "yellow", "yellow")
                    try:
                        trial = await run_trial(bot.current, [*turns, turn], recent[:RECENT])
                    except UserError as error:
                        say("error", str(error), "red", "red")
                        continue
                    turns.append(turn)
                    next_turn = _BLANK
                    if trial.asked_the_writer:
                        last_request = bot.current.writer, trial.brief
                    if text := _print_trial(trial, handle):
                        turns.append(Turn(BOT, text))
                        recent.insert(0, text)


def _with_image(turn: Turn, typed_path: str, *, vision: bool) -> Turn:
    """A terminal quotes the path of a file that is dropped on it, or escapes its spaces."""
    path = typed_path.strip().strip("'\"").replace("\\ ", " ")
    try:
        image = read_image(Path.home() / path[2:] if path.startswith("~/") else Path(path))
    except UserError as error:
        say("error", str(error), "red", "red")
        return turn
    unseen = "" if vision else " LLM_VISION is off, so the writer is only told that there is an image."
    out.print(f"The image goes with your next message.{unseen}", style="dim")
    images = {**turn.images, path: image} if vision else {}
    return replace(turn, attachments=(*turn.attachments, Attachment(Kind.IMAGE, path)), images=images)


def _print_prompt(request: tuple[Writer, Brief] | None) -> None:
    if request is None:
        out.print("The writer has had no request yet. Say something first.", style="dim")
        return
    writer, brief = request
    for role, text in zip(("system", "user"), writer.prompt(brief), strict=True):
        out.rule(role)
        out.print(Text(inert(text)))
    for number, path in enumerate(brief.images, 1):
        out.print(Text(f"image {number}: {inert(path)}", "dim"))


def _print_trial(trial: Trial, handle: str) -> str | None:
    """Returns what would have been posted."""
    draft, cost = trial.draft, f"{trial.seconds:.1f} s, {dollars(trial.usd)}"
    if draft is None:
        say("skipped", f"thread_cap: {Reason.THREAD_CAP.sentence}", "yellow", "yellow", "no model call")
        return None
    for attempt in draft.attempts:
        if attempt.faults:
            say("stopped", attempt.text, "dim", "dim", " ".join(attempt.faults))
    if trial.held_because:
        say("draft", draft.text or "", "dim", "dim")
        say("held", f"checker_held: {trial.held_because}", "yellow", "yellow", cost)
        return None
    if draft.action is Action.REPLY and draft.text:
        say(f"@{handle}", draft.text, "green", note=f"{trial.cap.summary}, stance {draft.stance}, {cost}")
        return draft.text
    if draft.action is Action.REPLY:
        say("skipped", f"unsafe_draft: {Reason.UNSAFE_DRAFT.sentence}", "yellow", "yellow", cost)
        return None
    say(draft.action, draft.note + (f" Suggested: {draft.text}" if draft.text else ""), "yellow", "yellow", cost)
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
    cases = load_cases(path or Prompts(settings.prompts_dir).path("cases.toml"), vision=settings.llm_vision)
    if limit and limit < len(cases):
        cases = [cases[index * len(cases) // limit] for index in range(limit)]
    plugins, lessons = load_plugins(settings.plugins), await accepted_lessons(settings)
    folders = {"current": settings.prompts_dir} | ({f"{against}/": against} if against else {})
    async with open_model(settings.model) as model:
        assert model, "checked by Settings.missing"
        evaluations = {}
        for name, folder in folders.items():
            bot = _loader(settings, model, plugins, folder, lessons)()
            evaluations[name] = Evaluation(bot, Checker.load(model, Prompts(folder), settings.check_model))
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


def _json(result: Result | DraftResult) -> dict[str, object]:
    """Both kinds of case have every field, so that a script can read them alike."""
    if isinstance(result, Result):
        fields = {"action": result.action, "posted": result.posted, "objections": result.objections, "verdict": None}
    else:
        fields = {"action": None, "posted": "", "objections": [], "verdict": result.verdict}
    return {"name": result.case.name, **fields, "held_because": result.held_because, "misses": result.misses}


def _cell(result: Result | DraftResult) -> Text:
    if isinstance(result, Result):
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


def _print_runs(runs: dict[str, list[Result | DraftResult]]) -> None:
    answers, totals = (Table("", *map(escape, runs), box=box.SIMPLE_HEAD) for _ in range(2))
    for results in zip(*runs.values(), strict=True):
        answers.add_row(Text(inert(results[0].case.name)), *map(_cell, results))
    summaries = list(map(summarise, runs.values()))
    for measure in summaries[0]:
        totals.add_row(measure, *(summary[measure] for summary in summaries))
    out.print(answers, totals, soft_wrap=False)
