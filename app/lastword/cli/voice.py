"""Commands for working on the voice."""

from pathlib import Path
from typing import Annotated

import typer

from lastword.cli.common import AsJson, as_served, ask, command, database, out, say
from lastword.cli.operate import PostId, post_id_of

commands = typer.Typer()
PANEL = "Voice"


@commands.command("try", rich_help_panel=PANEL)
@command
async def try_() -> None:
    """Talk to the bot in the terminal, through the real cap, writer and guards. Needs only a model."""
    from lastword.cli.trials import converse

    await converse()


@commands.command("eval", rich_help_panel=PANEL)
@command
async def eval_(
    cases: Annotated[
        Path | None, typer.Argument(help="A file of cases. Default: cases.toml among the prompts.")
    ] = None,
    against: Annotated[
        Path | None, typer.Option(exists=True, file_okay=False, help="A second folder of prompts to compare.")
    ] = None,
    limit: Annotated[int | None, typer.Option(min=1, help="Run only this many, spread across the file.")] = None,
    as_json: AsJson = False,
) -> None:
    """Run a file of cases through the model, and report how the voice did."""
    from lastword.cli.trials import evaluate

    await evaluate(cases, against, limit, as_json=as_json)


@commands.command(rich_help_panel=PANEL)
@command
async def case(
    post_id: PostId,
    expect: Annotated[str | None, typer.Option(help="reply, skip, hold or opt_out. Default: what happened.")] = None,
) -> None:
    """Print an engagement as a case for eval. Append it to your file with >>."""
    from lastword.core.errors import UserError
    from lastword.operator.case_export import case_from
    from lastword.operator.status import read_detail
    from lastword.writing.writer import Action

    if expect and expect.lower() not in list(Action):
        raise UserError(f"--expect must be one of {', '.join(Action)}.")
    async with database() as (settings, db):
        print(
            case_from(
                await read_detail(db, post_id_of(post_id)),
                settings.x_handle or "lastword",
                Action(expect.lower()) if expect else None,
            ),
            end="",
        )


@commands.command(rich_help_panel=PANEL)
@command
async def compose(
    topic: Annotated[str, typer.Argument(help="What the post is about.")],
    count: Annotated[int, typer.Option(min=1, max=9, help="How many drafts.")] = 3,
) -> None:
    """Draft standalone posts in the bot's voice. One is posted only if you confirm it."""
    from lastword.config.load import load_settings
    from lastword.config.settings import Need
    from lastword.core.costs import Budget
    from lastword.core.errors import UserError
    from lastword.core.posts import post_url
    from lastword.operator.actions import may_post, within_budget
    from lastword.operator.status import find_mention
    from lastword.runtime.wiring import open_actions, open_writer
    from lastword.store import posts, state
    from lastword.store.meter import StoredMeter

    if not 0 < len(topic.strip()) <= 1000:
        raise UserError("The topic must be 1 to 1,000 characters.")
    async with database(Need.MODEL) as (settings, db), open_writer(settings) as writer:
        recent, drafts = await posts.latest_texts(db, await state.bot_id(db) or ""), dict[str, str]()
        for _ in range(count):
            await within_budget(db, settings.policy)
            draft = await writer.compose(StoredMeter(db, Budget.REPLIES), topic, [*drafts.values(), *recent])
            if draft.text and draft.action == "reply":
                drafts[str(len(drafts) + 1)] = draft.text
                say(str(len(drafts)), draft.text, "green")
            else:
                say("no draft", " ".join(draft.attempts[-1].faults) if draft.attempts else draft.note, "dim", "dim")
        may_post((await as_served(settings, db)).policy)
        choice = None
        while drafts and (choice := ask("Post which one? Its number, or Enter for none: ")) and choice not in drafts:
            out.print(f"Choose from {', '.join(drafts)}.")
        text = drafts.get(choice or "")
        if not text or (ask("Post it on X now? [y/N] ") or "").lower() not in ("y", "yes"):
            out.print("Nothing was posted.")
            return
        async with open_actions(load_settings(Need.REPLYING), db) as actions:
            item = await find_mention(db, await actions.post_standalone(topic, text))
    waiting = f"Not posted yet. {item.explanation} A running `lastword serve` will see to it; its id is {item.post_id}."
    out.print(f"Posted: {post_url(item.reply_id)}" if item.reply_id else waiting)
