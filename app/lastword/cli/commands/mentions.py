"""The commands that show mentions, and those that decide about one."""

import sys
from datetime import UTC, datetime
from typing import Annotated

import typer
from rich import box
from rich.table import Table
from rich.text import Text

from lastword.cli.arguments import AsJson, PostId
from lastword.cli.database import database, posting
from lastword.cli.runner import command
from lastword.cli.terminal import agrees, out, print_fields, print_json, say
from lastword.core.errors import Declined
from lastword.core.formatting import ago, day_and_time, dollars, inert
from lastword.core.posts import Post, User, post_url
from lastword.core.states import Status
from lastword.operator import json_views
from lastword.operator.actions import find_unanswered
from lastword.operator.lists import ListQuery, csv_lines
from lastword.operator.mentions import MentionDetail, find_mention, open_mention
from lastword.store import decisions, inbox
from lastword.store.database import Database
from lastword.store.inbox import Page
from lastword.store.inbox_rows import InboxRow


@command
async def skipped(
    reason: Annotated[str | None, typer.Option(help="A reason's code, such as thread_cap.")] = None,
    author: Annotated[str | None, typer.Option(help="A handle or user id.")] = None,
    words: Annotated[str | None, typer.Option(help='Words or "quoted phrases" in the post or the reply.')] = None,
    since: Annotated[str | None, typer.Option(help="First UTC day, as YYYY-MM-DD.")] = None,
    until: Annotated[str | None, typer.Option(help="Last UTC day.")] = None,
    dates: Annotated[str, typer.Option(help="Whether those are the days it was received or posted.")] = "received",
    status: Annotated[str | None, typer.Option(help="List another status instead, such as held or failed.")] = None,
    limit: int = 20,
    cursor: Annotated[str | None, typer.Option(help="Go on from an earlier page.")] = None,
    as_json: AsJson = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print every match as CSV.")] = False,
) -> None:
    """List the mentions that got no reply, and why."""
    status = status or (None if reason else "skipped")
    filters = {"status": status, "reason": reason, "author": author, "words": words, "since": since, "until": until}
    query = ListQuery.of(filters | {"dates": dates, "limit": str(limit), "cursor": cursor})
    async with database() as (_, db):
        if as_csv:
            async for lines in csv_lines(db, query.filter):
                sys.stdout.write(lines)
            return
        page = await inbox.page(db, query.filter, query.cursor, query.limit)
    if as_json:
        print_json(json_views.page_json(page))
    else:
        _print_page(page)


@command
async def show(post_id: PostId, as_json: AsJson = False) -> None:
    """Show one mention: its thread, drafts, history and cost."""
    async with database() as (_, db):
        await print_mention(db, post_id, as_json)


@command
async def reply(
    post_id: PostId,
    text: Annotated[str | None, typer.Argument(help="Leave out to approve the stored draft.")] = None,
    override_cap: Annotated[bool, typer.Option("--override-cap", help="Approve a draft that breaks the cap.")] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Send a stale draft without asking.")] = False,
    as_json: AsJson = False,
) -> None:
    """Send your own reply to a mention, or approve its draft."""
    async with posting() as (_, db, actions):
        seen = await find_unanswered(db, post_id)
        if text is None and not yes and (why := await actions.why_stale(seen)):
            yes = agrees(f"{inert(seen.draft or '')}\n\n{why.sentence} Send it anyway?")
            if not yes:
                raise Declined("stale", "The draft is stale, so it was not sent. Add --yes to send it anyway.")
        version = seen.version if text is None else None
        await actions.reply(seen.post_id, text, override_cap=override_cap, version=version, even_if_stale=yes)
        await print_mention(db, post_id, as_json)


@command
async def reject(post_id: PostId, as_json: AsJson = False) -> None:
    """Decide that a waiting, held or failed mention gets no reply."""
    async with database() as (_, db):
        item = await find_mention(db, post_id)
        if not await decisions.reject(db, [item.post_id]):
            message = f"Only a waiting, held or failed mention can be rejected, and this one is {item.status}."
            raise Declined("wrong_status", message)
        await print_mention(db, item.post_id, as_json)


@command
async def retract(
    post_id: PostId,
    text: Annotated[str | None, typer.Argument(help="What to post in its place. Leave out to only delete.")] = None,
    as_json: AsJson = False,
) -> None:
    """Delete the reply to a mention on X. Give a text to replace it."""
    async with posting() as (_, db, actions):
        await actions.retract(post_id, text)
        await print_mention(db, post_id, as_json)


async def print_mention(db: Database, post_id: str, as_json: bool) -> None:
    detail = await open_mention(db, post_id)
    if as_json:
        print_json(json_views.detail_json(detail))
    else:
        _print_detail(detail)


def _print_page(page: Page) -> None:
    if not page.items:
        out.print("Nothing matches.")
        return
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    table.add_column("Id, author, age", no_wrap=True)
    table.add_column("Post", overflow="fold")
    table.add_column("Why", overflow="fold")
    for item in page.items:
        who = Text.assemble(item.post_id, (f"\n{_who(item.author)}, {ago(item.posted_at, datetime.now(UTC))}\n", "dim"))
        post = Text(_one_line(_words(item)))
        post.truncate(200, overflow="ellipsis")
        if item.draft:
            label = "Reply" if item.status is Status.REPLIED else "Draft"
            post.append(f"\n{label}: {_one_line(item.draft)}\n", "green")
        table.add_row(who, post, Text.assemble((item.reason or item.status, "yellow"), f"\n{item.explanation}\n"))
    out.print(table, soft_wrap=False)
    if page.next:
        out.print(f"For more, add --cursor {page.next}", style="dim")


def _print_detail(detail: MentionDetail) -> None:
    item = detail.item
    if not item.author:
        say("topic", _words(item), "cyan")
    for post in detail.thread:
        style = "green" if post.author.id == detail.bot_id else "cyan"
        say(_who(post.author), _words(post), style, note="written by a person" if post.by_person else "")
        _print_attachments(post)
    if detail.quoted:
        say("quoting", f"{_who(detail.quoted.author)}: {_words(detail.quoted)}", "dim")
        _print_attachments(detail.quoted)
    for attempt in item.attempts:
        if attempt.faults:
            say("stopped", attempt.text, "dim", "dim", note=" ".join(attempt.faults))
    if item.draft:
        say("reply" if item.reply_id else "draft", item.draft, "green")
    out.print()
    steps = (f"{s.at.astimezone(UTC):%F %T} {s.status} {s.reason or ''} by {s.name or s.actor}" for s in item.history)
    print_fields(
        {
            "Status": item.status + (f" ({item.reason}). {item.explanation}" if item.reason else ""),
            "Detail": item.detail or "",
            "Stale": item.stale.sentence if item.stale else "",
            "Retraction": item.explanation if item.retracting else "",
            "Takeover": f"With a person until {day_and_time(item.with_person_until)}" if item.with_person_until else "",
            "Urgent": "yes" if item.urgent else "",
            "Rank": item.rank or "",
            "Priority": "yes" if item.priority else "",
            "Kind": item.labels.kind or "",
            "Topic": item.labels.topic or "",
            "Translation": item.labels.translation or "",
            "Missing fact": "yes" if item.labels.missing_fact else "",
            "Cap": item.cap.summary if item.cap else "",
            "Looked up": item.query or "",
            "Passages": "\n".join(map(str, item.passages)),
            "Cost": dollars(detail.usd),
            "History": "\n".join(" ".join(step.split()) for step in steps),
            "On X": post_url(item.reply_id) if item.reply_id else item.url or "",
        }
    )


def _print_attachments(post: Post) -> None:
    for attachment in post.attachments:
        say("", attachment.summary, "dim", "dim")


def _one_line(text: str) -> str:
    return inert(" ".join(text.split()))


def _who(user: User | None) -> str:
    return f"@{user.handle or user.id}" if user else "Your own post"


def _words(post: Post | InboxRow) -> str:
    return f"({post.absence})" if post.text is None else post.text
