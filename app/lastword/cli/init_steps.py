"""The steps that `lastword init` offers after the keys. Each saves its own result, and an empty answer skips it.

`@command` starts an event loop, so a step that runs another command calls the function that it wraps.
"""

import inspect
from collections.abc import Collection
from contextlib import suppress

import typer

from lastword.cli.commands.facts import facts
from lastword.cli.commands.rehearse import rehearse
from lastword.cli.commands.voice import show_proposal
from lastword.cli.database import database
from lastword.cli.terminal import ask, err, is_yes, out, typed_path
from lastword.config.load import ENV_FILE, BadSettings, build_settings, load_settings
from lastword.config.needs import Need, missing_settings
from lastword.core.errors import UserError
from lastword.core.formatting import inert
from lastword.core.states import Mode
from lastword.setup import env_file
from lastword.writing.prompt_editing import open_prompt, save_prompt
from lastword.writing.voice import shipped_voices


async def offer_steps(given: Collection[str]) -> None:
    """A step that fails says why, and the next is offered. `given` names the settings that this run was told to use."""
    steps = [_help_site, _voice, _rehearsal, *([] if "REPLY_MODE" in given else [_review_mode])]
    with suppress(EOFError, KeyboardInterrupt):
        for step in steps:
            try:
                await step()
            except UserError as error:
                err.print(inert(f"{error}\nRun `lastword init` again for this step."), style="red")


async def _help_site() -> None:
    if load_settings().facts_urls:
        return
    where = "Your help site, such as https://example.com/help, for the bot to answer from. Leave empty to skip."
    where += "\nLeave out any forum, as in https://example.com/help,!/help/forum"
    while urls := _ask(where, "FACTS_URLS: "):
        try:
            build_settings({"FACTS_URLS": urls})
        except BadSettings as error:
            out.print(*error.problems, style="red")
        else:
            env_file.update(ENV_FILE, {"FACTS_URLS": urls})
            await inspect.unwrap(facts)(refresh=True)
            return


async def _voice() -> None:
    voices = shipped_voices()
    where = "A voice: witty for a character, plain for support, or learn to take yours from X's archive."
    where += " Leave empty to keep the present one."
    while (name := _ask(where, "Voice: ").lower()) not in ("", "learn", *voices):
        out.print(f"Type {', '.join(voices)} or learn.", style="red")
    if name == "learn":
        await _learn_voice()
    elif name:
        await _use_voice(voices[name])


async def _learn_voice() -> None:
    if not (archive := _ask("The zip that X sent you, or its folder. Leave empty to skip.", "Archive: ")):
        return
    voice = await show_proposal(load_settings(Need.MODEL), typed_path(archive))
    if _agrees("The present voice is kept in the console's history.", "Use this voice?"):
        await _use_voice(voice)


async def _use_voice(text: str) -> None:
    """It is saved as the console saves it, so no file is replaced and the earlier voice can be restored."""
    async with database() as (settings, db):
        await save_prompt(settings, db, "voice.md", text, (await open_prompt(settings, db, "voice.md")).version)
    out.print("That voice is now in use. The console's Voice page edits it, and keeps the earlier one.")


async def _rehearsal() -> None:
    if any(missing_settings(load_settings(), Need.REPLYING, Need.MODEL)):
        out.print("\nWith the keys in, `lastword rehearse` shows what it would have said to your past mentions.")
    elif _agrees("See what it would have said to your past mentions. You are told the cost first.", "Rehearse?"):
        # Declining the cost ends the rehearsal, and the next step is still offered.
        with suppress(typer.Abort):
            await inspect.unwrap(rehearse)()


async def _review_mode() -> None:
    where = "In review mode, it posts only what you approve. X must approve AI-written replies before you start."
    if load_settings().reply_mode is Mode.DRY_RUN and _agrees(where, "Turn on review mode?"):
        env_file.update(ENV_FILE, {"REPLY_MODE": Mode.REVIEW})


def _ask(explanation: str, prompt: str) -> str:
    out.print(f"\n{explanation}", style="dim")
    if (answer := ask(prompt)) is None:
        raise EOFError
    return answer


def _agrees(explanation: str, question: str) -> bool:
    return is_yes(_ask(explanation, f"{question} [y/N] "))
