"""Make the bot sound like you."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from lastword.cli.database import chosen_settings
from lastword.cli.runner import command
from lastword.cli.signals import interruptible
from lastword.cli.terminal import agrees, out
from lastword.config.needs import Need
from lastword.config.settings import Settings
from lastword.core.costs import MemoryMeter
from lastword.core.errors import UserError
from lastword.core.formatting import counted, dollars, inert
from lastword.llm.client import open_required_model
from lastword.writing.archive.habits import suggest_allowed
from lastword.writing.archive.proposal import estimated_usd, propose_voice, voice_request
from lastword.writing.archive.sample import sample_posts
from lastword.writing.voice import load_allowed

_TIMEOUT_SECONDS = 180
"""A voice is many times as long as the reply that LLM_TIMEOUT_SECONDS allows for."""


@command
async def learn(
    archive: Annotated[Path, typer.Argument(help="X's archive: the zip, or its folder.")],
    file: Annotated[
        Path | None, typer.Option("--out", metavar="FILE", help="The default is voice.md, in PROMPTS_DIR or here.")
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Replace the file without asking.")] = False,
) -> None:
    """Propose a voice.md from the public posts in X's archive of your account."""
    settings = chosen_settings(Need.MODEL)
    in_use = settings.prompts_dir and settings.prompts_dir / "voice.md"
    target = file or in_use or Path("voice.md")
    if target.is_dir() or not target.parent.is_dir():
        raise UserError(f"Cannot write {target}. Give --out the name of a file, in a folder that exists.")
    # Even a new file in PROMPTS_DIR replaces something: the voice that the bot is using.
    must_ask = not yes and (target.exists() or (in_use and not file))
    if must_ask and not sys.stdin.isatty():
        raise UserError(f"This would replace your voice at {target}. Add --yes, or give --out another file.")

    voice = await show_proposal(settings, archive)
    if must_ask and not agrees(f"Replace your voice at {target}?"):
        out.print("Nothing was saved.")
        return
    try:
        target.write_text(voice, encoding="utf-8")
    except OSError as error:
        raise UserError(f"Cannot write {target}: {error.strerror}. The voice is printed above.") from None
    is_used = in_use and target.resolve() == in_use.resolve()
    next_step = "Hear it with `lastword try`." if is_used else "To use it, paste it into the console's Voice page."
    out.print(f"Wrote {target}. {next_step}")


async def show_proposal(settings: Settings, archive: Path) -> str:
    """Has the model write a voice from the archive, prints it and returns it."""
    prompts, meter = settings.prompts, MemoryMeter()
    allowed = load_allowed(prompts)
    with interruptible():
        posts = sample_posts(archive)
    request = voice_request(prompts, posts)
    assert settings.model, "checked by missing_settings"
    config = replace(settings.model, timeout=max(settings.model.timeout, _TIMEOUT_SECONDS))
    out.print(
        f"Sending {counted(len(posts), 'post', 'posts')}, from {posts[0].year} to {posts[-1].year}, to {config.model}. "
        f"That will cost about {dollars(estimated_usd(config, request))}."
    )
    async with open_required_model(config) as model:
        voice = await propose_voice(model, meter, request)
    out.print(f"\n{inert(voice)}\nIt cost {dollars(meter.usd)}.")
    if lines := suggest_allowed(posts, allowed):
        advice = "The guards would stop these habits. Add to allowed.txt those that you want, and only your own links:"
        out.print(advice, *map(inert, lines), sep="\n")
    return voice
