"""`lastword compose` and `lastword post`."""

import sys
from typing import Annotated

import typer

from lastword.account.ownership import check_database_owner
from lastword.cli.arguments import AsJson
from lastword.cli.database import as_served, chosen_settings, database, posting
from lastword.cli.runner import command
from lastword.cli.terminal import agrees, ask, out, print_json, say
from lastword.config.accounts import is_one_of_several
from lastword.config.needs import Need
from lastword.config.settings import Settings
from lastword.core.formatting import counted
from lastword.core.own_posts import due_time
from lastword.core.posts import post_url
from lastword.knowledge.stored_prompts import prompts_in_use
from lastword.llm.client import open_required_model
from lastword.operator.actions import require_posting_mode
from lastword.operator.composing import DEFAULT_DRAFTS, MAX_DRAFTS, Composed, compose_drafts, hold_draft
from lastword.operator.json_views import item_json
from lastword.operator.mentions import find_mention
from lastword.runtime.posting import open_actions
from lastword.store.inbox_rows import InboxRow
from lastword.writing.context.source import Resources
from lastword.writing.draft import Drafter


@command
async def post(
    text: Annotated[str, typer.Argument(help="The words to post.")],
    at: Annotated[
        str, typer.Option(metavar="TIME", help="Such as '2030-01-31 09:00'. With no offset, it is in TIMEZONE.")
    ] = "now",
    as_json: AsJson = False,
) -> None:
    """Post words of your own, now or at a time."""
    async with posting() as (settings, db, actions):
        due_at = due_time(at, settings.owner_zone, await db.now())
        item = await find_mention(db, await actions.post_standalone(text, at=due_at))
    if as_json:
        print_json(item_json(item))
    else:
        _print_outcome(item)


@command
async def compose(
    topic: Annotated[str, typer.Argument(help="What the post is about.")],
    count: Annotated[int, typer.Option(min=1, max=MAX_DRAFTS, help="How many drafts.")] = DEFAULT_DRAFTS,
    hold: Annotated[bool, typer.Option("--hold", help="Ask nothing, and leave the drafts under Needs you.")] = False,
) -> None:
    """Draft standalone posts in the bot's voice. One is posted only if you confirm it."""
    async with database(Need.MODEL) as (settings, db), open_required_model(settings.model) as model:
        drafter = Drafter.load(settings, await prompts_in_use(settings, db), model, Resources())
        drafts: dict[str, Composed] = {}
        try:
            async for draft in compose_drafts(db, drafter, topic, count, settings.policy):
                if draft.text:
                    drafts[str(len(drafts) + 1)] = draft
                    say(str(len(drafts)), draft.text, "yellow" if draft.note else "green")
                    if draft.note:
                        say("", draft.note, style="yellow")
                else:
                    say("no draft", draft.note or "", "dim", "dim")
            if not hold:
                await require_posting_mode(db, (await as_served(settings, db)).policy)
            if hold or not (chosen := _choose(drafts, settings)):
                out.print("Nothing was posted.")
                return
            # X's keys are needed only now, so that drafting works without them.
            await check_database_owner(settings := chosen_settings(Need.REPLYING), db)
            async with open_actions(settings, db) as actions:
                drafts.clear()
                _print_outcome(await find_mention(db, await actions.post_standalone(chosen, topic)))
        finally:
            # With no terminal, nobody may have seen the drafts, so they are kept however the command ends.
            if drafts and (hold or not sys.stdin.isatty()):
                ids = [await hold_draft(db, draft) for draft in drafts.values()]
                out.print(f"{counted(len(ids), 'draft is', 'drafts are')} held under Needs you: {', '.join(ids)}.")


def _choose(drafts: dict[str, Composed], settings: Settings) -> str | None:
    """Returns the text that the operator has picked and confirmed."""
    where = f"as @{settings.x_handle}" if is_one_of_several(settings) else "on X"
    while drafts and (choice := ask("Post which one? Its number, or Enter for none: ")):
        if choice in drafts:
            return drafts[choice].text if agrees(f"Post it {where} now?") else None
        out.print(f"Choose from {', '.join(drafts)}.")
    return None


def _print_outcome(item: InboxRow) -> None:
    why = " ".join(filter(None, (item.explanation, item.detail)))
    waiting = f"Not posted yet. {why} A running `lastword serve` will post it; its id is {item.post_id}."
    out.print(f"Posted: {post_url(item.reply_id)}" if item.reply_id else waiting)
