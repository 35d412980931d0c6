"""Engagements and the bot's condition, laid out for a terminal."""

from datetime import UTC, datetime

from rich import box
from rich.table import Table
from rich.text import Text

from lastword.cli.common import out, say
from lastword.core.costs import Budget
from lastword.core.escaping import inert
from lastword.core.formatting import ago, dollars
from lastword.core.posts import Post, User, post_url
from lastword.operator.status import BotStatus, MentionDetail
from lastword.store.inbox import Item, Page, View


def _who(user: User) -> str:
    return f"@{user.handle or user.id}"


def _words(post: Post | Item) -> str:
    return f"({post.absence})" if post.text is None else post.text


def print_facts(facts: dict[str, str]) -> None:
    table = Table(box=None, show_header=False, pad_edge=False)
    table.add_column(style="dim", no_wrap=True)
    table.add_column(overflow="fold")
    for name, value in facts.items():
        if value:
            table.add_row(Text(name), Text(inert(value)))
    out.print(table, soft_wrap=False)


def print_page(page: Page) -> None:
    if not page.items:
        out.print("Nothing matches.")
        return
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    table.add_column("Id, author, age", no_wrap=True)
    table.add_column("Post", overflow="fold")
    table.add_column("Why", overflow="fold")
    for item in page.items:
        who = Text.assemble(item.post_id, (f"\n{_who(item.author)}, {ago(item.posted_at, datetime.now(UTC))}\n", "dim"))
        post = Text(inert(" ".join(_words(item).split())))
        post.truncate(200, overflow="ellipsis")
        table.add_row(who, post, Text.assemble((item.reason or item.status, "yellow"), f"\n{item.explanation}\n"))
    out.print(table, soft_wrap=False)
    if page.next:
        out.print(f"For more, add --cursor {page.next}", style="dim")


def print_detail(detail: MentionDetail) -> None:
    item = detail.item
    for post in detail.thread:
        say(_who(post.author), _words(post), "green" if post.author.id == detail.bot_id else "cyan")
    for attempt in item.attempts:
        if attempt.faults:
            say("stopped", attempt.text, "dim", "dim", note=" ".join(attempt.faults))
    if item.draft:
        say("reply" if item.reply_id else "draft", item.draft, "green")
    out.print()
    steps = (f"{s.at.astimezone(UTC):%F %T} {s.status} {s.reason or ''} by {s.actor}" for s in item.history)
    print_facts(
        {
            "Status": item.status + (f" ({item.reason}). {item.explanation}" if item.reason else ""),
            "Detail": item.detail or "",
            "Cap": item.cap.summary if item.cap else "",
            "Cost": dollars(detail.usd),
            "History": "\n".join(" ".join(step.split()) for step in steps),
            "On X": post_url(item.reply_id) if item.reply_id else item.url or "",
        }
    )


def print_status(bot_status: BotStatus, counts: dict[View, int]) -> None:
    now, spent = datetime.now(UTC), bot_status.spent[Budget.REPLIES]
    print_facts(
        {
            "Mode": bot_status.mode + (", paused" if bot_status.paused else ""),
            "Halted": "\n".join(suspension.detail for suspension in bot_status.barriers if suspension.halt),
            "Waiting": "\n".join(suspension.detail for suspension in bot_status.barriers if not suspension.halt),
            "Spent today": f"{dollars(spent)} of {dollars(bot_status.budget)}" + (", used up" * bot_status.over_budget),
            "Last event": ago(bot_status.last_event, now),
            "Last poll": ago(bot_status.last_poll, now),
            **{view.replace("_", " ").capitalize(): f"{count:,}" for view, count in counts.items()},
        }
    )
