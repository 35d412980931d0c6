"""`lastword learn`."""

from typing import Annotated

import typer

from lastword.cli.database import chosen_settings, database
from lastword.cli.runner import command
from lastword.cli.terminal import ask, out, say
from lastword.config.needs import Need
from lastword.core.errors import CodedError
from lastword.lessons import service
from lastword.lessons.proposer import Proposer
from lastword.lessons.service import Explained
from lastword.llm.client import open_required_model
from lastword.store.database import Database


@command
async def learn(
    only_list: Annotated[bool, typer.Option("--list", help="Show the accepted lessons, and propose nothing.")] = False,
    remove: Annotated[int | None, typer.Option(metavar="ID", help="Take this lesson away from the writer.")] = None,
) -> None:
    """Propose lessons from your corrections, and accept, rewrite or drop each."""
    async with database() as (_, db):
        if remove is not None:
            await service.remove(db, remove)
        elif not only_list:
            # Proposals that are still undecided have been paid for, so they come before another call.
            for lesson in (await service.listing(db)).proposed or await _propose(db):
                _show(lesson)
                await _decide(db, lesson)
        accepted = (await service.listing(db)).accepted
    out.print(f"\nThe writer has {len(accepted)} of at most {service.MAX_ACCEPTED} lessons.")
    for lesson in accepted:
        say(str(lesson.id), lesson.text, "dim")


async def _propose(db: Database) -> list[Explained]:
    settings = chosen_settings(Need.MODEL)
    async with open_required_model(settings.model) as model:
        await service.propose(db, Proposer.load(model, settings.prompts), settings.policy)
    if not (proposed := (await service.listing(db)).proposed):
        out.print("Your corrections suggest no new rule.")
    return proposed


def _show(lesson: Explained) -> None:
    out.print()
    say("lesson", lesson.text, "green", "bold")
    for each in lesson.corrections:
        say("they said", each.mention, "dim", "dim", each.kind)
        for label, text in (("bot wrote", each.draft), ("your hint", each.hint), ("you wrote", each.wording)):
            if text:
                say(label, text, "dim")


async def _decide(db: Database, lesson: Explained) -> None:
    while choice := ask("[a]ccept, [r]ewrite, [d]rop, or Enter to decide later: "):
        try:
            match choice.lower():
                case "a" | "accept" | "y" | "yes":
                    await service.accept(db, lesson.id)
                case "r" | "rewrite":
                    await service.accept(db, lesson.id, ask("Your wording: ") or "")
                case "d" | "drop" | "n" | "no":
                    await service.drop(db, lesson.id)
                case _:
                    continue
            return
        except CodedError as error:
            say("not saved", str(error), "red", "red")
