"""`lastword report` and `gaps`."""

from typing import Annotated

import typer
from rich.table import Table

from lastword.cli.arguments import AsJson
from lastword.cli.database import as_served, database
from lastword.cli.runner import command
from lastword.cli.terminal import out, print_fields, print_json, say
from lastword.core.formatting import counted, dollars, span
from lastword.results.gaps import gaps_json, read_gaps
from lastword.results.report import DEFAULT_DAYS, MAX_DAYS, Day, Reply, Report, read_report, report_json

Days = Annotated[int, typer.Option(min=1, max=MAX_DAYS, help="How many UTC days to cover, ending today.")]


@command
async def report(days: Days = DEFAULT_DAYS, as_json: AsJson = False) -> None:
    """Show how the replies were received, what became of the drafts, and the cost."""
    async with database() as (settings, db):
        results = await read_report(db, days, (await as_served(settings, db)).policy)
    if as_json:
        print_json(report_json(results))
        return
    _print_totals(results)
    out.print(f"\n{results.readiness.verdict}", style="bold")
    out.print(results.readiness.explanation)
    _print_days([day for day in results.days if day.replies or day.spent])
    _print_replies("Best replies", results.best)
    _print_replies("Worst replies", results.worst)


@command
async def gaps(days: Days = DEFAULT_DAYS, as_json: AsJson = False) -> None:
    """List what the bot could not answer, most asked first."""
    async with database() as (_, db):
        found = await read_gaps(db, days)
    if as_json:
        print_json(gaps_json(found))
        return
    for gap in found:
        say(counted(gap.count, "time", "times"), gap.topic, "dim")
    out.print("Write the answers on the console's Gaps page." if found else "There are no gaps in this period.")


def _print_totals(results: Report) -> None:
    total, subjects, share = results.total, results.subjects, results.total.answered_share
    print_fields(
        {
            "Period": f"{counted(len(results.days), 'day', 'days')} from {results.days[0].date}, in UTC",
            "Mentions": f"{total.mentions:,}",
            "Replies": f"{total.replies:,}",
            "Median time to a reply": "" if results.median_seconds is None else span(results.median_seconds),
            "Questions answered": "" if share is None else f"{share:.0%} of {total.questions:,}",
            "Held for a person": f"{total.held_for_person:,}",
            "Likes": f"{total.likes:,}, with {counted(total.measured, 'reply', 'replies')} read from X",
            "Reply-backs": f"{total.reply_backs:,}",
            "Approved unchanged": f"{total.approved_unchanged:,}",
            "Edited": f"{total.edited:,}",
            "Rejected": f"{total.rejected:,}",
            "Held by the checker": f"{total.checker_held:,}",
            "Retracted": f"{total.retracted:,}",
            "Spent": dollars(total.spent),
            "Cost of a reply": "" if total.cost_per_reply is None else dollars(total.cost_per_reply),
            "Kinds": _listed(subjects.kinds),
            "Languages": _listed(subjects.languages),
            "Top topics": _listed(subjects.topics),
        }
    )


def _listed(counts: dict[str, int]) -> str:
    return ", ".join(f"{name} ({count:,})" for name, count in counts.items())


def _print_days(days: list[Day]) -> None:
    if not days:
        return
    table = Table("Day", box=None, pad_edge=False)
    for heading in ("Replies", "Likes", "Reply-backs", "Unchanged", "Edited", "Rejected", "Spent"):
        table.add_column(heading, justify="right")
    for day in days:
        counts = (day.replies, day.likes, day.reply_backs, day.approved_unchanged, day.edited, day.rejected)
        table.add_row(str(day.date), *(f"{count:,}" for count in counts), dollars(day.spent))
    out.print()
    out.print(table)


def _print_replies(title: str, replies: list[Reply]) -> None:
    if replies:
        out.print(f"\n{title}", style="bold")
        print_fields({reply.post_id: f"{reply.text or ''} ({reply.summary})" for reply in replies})
