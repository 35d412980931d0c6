"""Turns held mentions into alerts: urgent ones at once, and the rest in a digest that also counts unsafe drafts."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import timedelta

from sqlalchemy import ColumnElement, select

from lastword.core.advice import ConsoleLinks
from lastword.core.formatting import counted, span
from lastword.core.states import Reason
from lastword.replies.timing import Timing
from lastword.store import alerts
from lastword.store.alerts import HeldMention
from lastword.store.database import Database

_MOST_NAMED = 5
"""This keeps a message within Discord's 2,000 characters, however many mentions it covers."""


def hold_conditions(timing: Timing) -> list[ColumnElement[bool]]:
    waits = (timing.digest_delay, timing.digest_interval, timing.reminder)
    return alerts.hold_conditions(*(timedelta(seconds=wait) for wait in waits))


async def announce_holds(db: Database, console: ConsoleLinks, timing: Timing) -> None:
    question = select(*(condition.label(None) for condition in hold_conditions(timing)))
    urgent_due, digest_due, reminder_due = (await db.execute(question)).one()
    if urgent_due:
        async with db.transaction() as tx:
            if holds := await alerts.take_holds(tx, urgent=True):
                await alerts.add_summary(tx, holds[0].key, _list_each(holds, console), urgent=True)
    if digest_due:
        await _announce_digest(db, console)
    if reminder_due:
        async with db.transaction() as tx:
            if holds := await alerts.take_unopened(tx, timedelta(seconds=timing.reminder)):
                opening = f"This is a reminder: nobody has looked for {span(timing.reminder)}."
                await alerts.add(
                    tx, f"reminder {holds[0].key}", f"{opening}\n{_list_each(holds, console)}", urgent=True
                )


async def _announce_digest(db: Database, console: ConsoleLinks) -> None:
    async with db.transaction() as tx:
        parts = []
        if holds := await alerts.take_holds(tx, urgent=False):
            parts.append(_list_each(holds, console) if len(holds) == 1 else _count_by_reason(holds, console))
        if unsafe := await alerts.take_unsafe_drafts(tx):
            skipped = counted(len(unsafe), "mention was", "mentions were")
            parts.append(f"{skipped} skipped. {Reason.UNSAFE_DRAFT.sentence}\n{console.unsafe_drafts}")
        if parts:
            await alerts.add_summary(tx, holds[0].key if holds else unsafe[0], "\n".join(parts), urgent=False)


def _list_each(holds: Sequence[HeldMention], console: ConsoleLinks) -> str:
    lines = [
        f"A mention from @{hold.author} is held. {hold.why}\n{console.mention(hold.post_id)}"
        for hold in holds[:_MOST_NAMED]
    ]
    if rest := holds[_MOST_NAMED:]:
        lines.append(f"{counted(len(rest), 'more is', 'more are')} held.\n{console.needs_you}")
    return "\n".join(lines)


def _count_by_reason(holds: Sequence[HeldMention], console: ConsoleLinks) -> str:
    authors_by_reason = defaultdict(list)
    for hold in holds:
        authors_by_reason[hold.why].append(hold.author)
    lines = [f"{len(authors):,} from {_names(authors)}: {why}" for why, authors in authors_by_reason.items()]
    return "\n".join([f"{len(holds):,} mentions are held.", *lines, console.needs_you])


def _names(authors: Sequence[str]) -> str:
    distinct = list(dict.fromkeys(authors))
    named, rest = ", ".join(f"@{author}" for author in distinct[:_MOST_NAMED]), distinct[_MOST_NAMED:]
    return f"{named} and {counted(len(rest), 'other', 'others')}" if rest else named
