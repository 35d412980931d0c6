"""`lastword try`. It needs a model, but not X. It uses the stored files and lessons if there is a database."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from rich.text import Text

from lastword.cli.database import chosen_settings, prompts_facts_and_lessons
from lastword.cli.runner import command
from lastword.cli.terminal import ask, out, say, typed_path
from lastword.config.needs import Need
from lastword.config.reloading import Reloadable
from lastword.core.attachments import Attachment, Kind
from lastword.core.errors import UserError
from lastword.core.formatting import dollars, inert
from lastword.core.guards import RECENT
from lastword.core.notices import Notice
from lastword.knowledge.facts import Facts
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
    settings = chosen_settings(Need.MODEL)
    prompts, facts, lessons = await prompts_facts_and_lessons(settings)
    resources = Resources.load(settings, facts)
    async with open_required_model(settings.model) as model:
        bot = Reloadable(lambda: TrialBot.load(settings, prompts, model, resources, lessons))
        chat = _Chat(bot, facts, settings.llm_vision)
        out.print(f"Talking to @{bot.current.handle}, written by {settings.llm_model}. {_HELP}", style="dim")
        while (line := ask(f"{'@' + chat.who:>12}  ")) not in (None, "/quit"):
            try:
                await chat.take(line or "")
            except UserError as error:
                say("error", str(error), "red", "red")


@dataclass
class _Chat:
    bot: Reloadable[TrialBot]
    facts: Facts
    vision: bool
    who: str = "you"
    turns: list[Turn] = field(default_factory=list)
    next_turn: Turn = _BLANK
    recent: list[str] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)
    last_request: tuple[Writer, Brief] | None = None

    async def take(self, line: str) -> None:
        match line.split():
            case ["/new"]:
                self.turns, self.next_turn = [], _BLANK
            case ["/image", _, *_]:
                self.next_turn = _with_image(self.next_turn, line.split(maxsplit=1)[1], vision=self.vision)
            case ["/notice" | "/serious" as word, *words]:
                self.notices = [trial_notice(" ".join(words), serious=word == "/serious")] if words else []
                out.print("The notice is open, here only." if words else "No notice is open.", style="dim")
            case ["/prompt"]:
                _print_prompt(self.last_request)
            case ["/as", name] if name.lstrip("@").lower() not in (BOT, ""):
                self.who = inert(name.lstrip("@").lower())
            case [word, *_] if word.startswith("/"):
                out.print(_HELP, style="dim")
            case [_, *_]:
                await self._answer(replace(self.next_turn, who=self.who, text=line))

    async def _answer(self, turn: Turn) -> None:
        self.bot.reload()
        await self.facts.read_folder()
        for problem in filter(None, [self.bot.problem, *self.facts.problems]):
            say("warning", f"{problem} The last good version is still in use.", "yellow", "yellow")
        bot = self.bot.current
        trial = await run_trial(bot, [*self.turns, turn], self.recent[:RECENT], self.notices)
        self.turns.append(turn)
        self.next_turn = _BLANK
        if trial.draft:
            self.last_request = bot.drafter.writer, trial.brief
        _print_trial(trial, bot.handle)
        if trial.posted:
            self.turns.append(Turn(BOT, trial.posted))
            self.recent.insert(0, trial.posted)


def _with_image(turn: Turn, typed: str, *, vision: bool) -> Turn:
    path = str(typed_path(typed))
    image = read_image(Path(path))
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
        note = f"{trial.brief.thread.cap.summary}, stance {draft.stance}, {cost}"
        say(f"@{handle}", trial.posted, "green", note=note)
    elif draft and draft.text:
        say("draft", draft.text, "dim", "dim")
    if ruling:
        say(ruling.status, f"{ruling.reason}: {trial.why_not_posted}", "yellow", "yellow", cost)
