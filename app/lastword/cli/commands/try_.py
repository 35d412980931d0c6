"""`lastword try`. It needs a model, but not X. It uses the stored files and lessons if there is a database."""

from dataclasses import replace
from pathlib import Path

from rich.text import Text

from lastword.cli.database import load_settings, prompts_facts_and_lessons
from lastword.cli.runner import command
from lastword.cli.terminal import ask, out, say, typed_path
from lastword.config.needs import Need
from lastword.config.reloading import Reloadable
from lastword.core.attachments import Attachment, Kind
from lastword.core.errors import UserError
from lastword.core.escaping import inert
from lastword.core.formatting import dollars
from lastword.core.guards import RECENT
from lastword.core.notices import Notice
from lastword.llm.client import open_required_model
from lastword.writing.attachments import read_image
from lastword.writing.brief import Brief
from lastword.writing.context.source import Resources
from lastword.writing.trying.trial import BOT, Trial, TrialBot, Turn, run_trial, trial_notice
from lastword.writing.writer import Writer

_HELP = (
    "/as NAME speaks as someone else, /image FILE attaches a picture to your next message, /prompt shows the writer's "
    "last request, /notice TEXT or /serious TEXT opens a pretend notice, /notice alone ends it, /new starts a new "
    "thread, /quit leaves. Nothing is posted."
)
_BLANK = Turn("", "")


@command
async def try_() -> None:
    """Talk to the bot in the terminal, through the real cap, writer and guards. Needs only a model."""
    settings = load_settings(Need.MODEL)
    who, turns, recent = "you", list[Turn](), list[str]()
    next_turn, last_request, notices = _BLANK, None, list[Notice]()
    prompts, facts, lessons = await prompts_facts_and_lessons(settings)
    resources = Resources.load(settings, facts)
    async with open_required_model(settings.model) as model:
        bot = Reloadable(lambda: TrialBot.load(settings, prompts, model, resources, lessons))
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
                case ["/notice" | "/serious" as word, *words]:
                    notices = _pretend_notices(" ".join(words), serious=word == "/serious")
                case ["/prompt"]:
                    _print_prompt(last_request)
                case ["/as", name] if name.lstrip("@").lower() not in (BOT, ""):
                    who = inert(name.lstrip("@").lower())
                case [word, *_] if word.startswith("/"):
                    out.print(_HELP, style="dim")
                case _:
                    turn = replace(next_turn, who=who, text=line or "")
                    bot.reload()
                    await facts.read_folder()
                    for problem in filter(None, [bot.problem, *facts.problems]):
                        say("warning", f"{problem} The last good version is still in use.", "yellow", "yellow")
                    try:
                        trial = await run_trial(bot.current, [*turns, turn], recent[:RECENT], notices)
                    except UserError as error:
                        say("error", str(error), "red", "red")
                        continue
                    turns.append(turn)
                    next_turn = _BLANK
                    if trial.draft:
                        last_request = bot.current.drafter.writer, trial.brief
                    _print_trial(trial, handle)
                    if text := trial.posted:
                        turns.append(Turn(BOT, text))
                        recent.insert(0, text)


def _pretend_notices(text: str, *, serious: bool) -> list[Notice]:
    notices = []
    try:
        notices = [trial_notice(text, serious=serious)] if text else []
    except UserError as error:
        say("error", str(error), "red", "red")
    out.print("The notice is open, here only." if notices else "No notice is open.", style="dim")
    return notices


def _with_image(turn: Turn, typed: str, *, vision: bool) -> Turn:
    path = str(typed_path(typed))
    try:
        image = read_image(Path(path))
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
    for number, path in enumerate(brief.thread.images, 1):
        out.print(Text(f"image {number}: {inert(path)}", "dim"))


def _print_trial(trial: Trial, handle: str) -> None:
    draft, ruling = trial.draft, trial.ruling
    cost = f"{trial.seconds:.1f} s, {dollars(trial.usd)}" if draft else "no model call"
    if trial.brief.query:
        say("look-up", trial.brief.query, "dim", "dim")
    for attempt in draft.attempts if draft else ():
        if attempt.faults:
            say("stopped", attempt.text, "dim", "dim", " ".join(attempt.faults))
    if draft and not ruling:
        say(
            f"@{handle}", trial.posted, "green", note=f"{trial.brief.thread.cap.summary}, stance {draft.stance}, {cost}"
        )
    elif draft and draft.text:
        say("draft", draft.text, "dim", "dim")
    if ruling:
        say(ruling.status, f"{ruling.reason}: {trial.why_not_posted}", "yellow", "yellow", cost)
