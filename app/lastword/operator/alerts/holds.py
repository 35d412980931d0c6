"""Turns held mentions into alerts: urgent ones at once, and the rest in a digest that also counts unsafe drafts."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from sqlalchemy import ColumnElement, Update, and_, exists, func, literal, select, true, update
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.ext.asyncio import AsyncConnection

from lastword.core.advice import ConsoleLinks
from lastword.core.formatting import counted, span
from lastword.core.states import Reason, Status
from lastword.replies.timing import Timing
from lastword.store import alerts, tables
from lastword.store.database import Database
from lastword.store.tables import authors, engagements

_MOST_NAMED = 5
"""This keeps a message within Discord's 2,000 characters, however many mentions it covers."""
_DIGEST = "digest "
_a, _e = tables.alerts.c, engagements.c
_STILL_HELD = (_e.post_id == _a.post_id) & (_e.status == Status.HELD) & _e.reviewed_at.is_(None)
_unsafe_draft_key = literal("unsafe ") + _e.post_id
_UNCOUNTED_UNSAFE_DRAFT = and_(
    _e.status == Status.SKIPPED,
    _e.reason == Reason.UNSAFE_DRAFT,
    _e.reviewed_at.is_(None),
    # This must be shorter than the time for which `alerts.prune` keeps the record that it was counted.
    _e.changed_at > func.now() - timedelta(days=1),
    ~exists().where(_a.key == _unsafe_draft_key),
)
_ANNOUNCE = update(tables.alerts).where(_STILL_HELD, ~_a.sent).values(sent=True)
_uncounted = select(_unsafe_draft_key, _e.reason, _e.post_id, true()).where(_UNCOUNTED_UNSAFE_DRAFT)
_COUNT_UNSAFE_DRAFTS = insert(tables.alerts).from_select(["key", "message", "post_id", "sent"], _uncounted)


class HeldMention(NamedTuple):
    key: str
    post_id: str
    author: str
    """A handle, or a user id if the handle is unknown."""
    why: str


def _ago(seconds: float) -> ColumnElement[datetime]:
    return func.now() - timedelta(seconds=seconds)


def _needs_reminder(timing: Timing) -> ColumnElement[bool]:
    return _STILL_HELD & _a.needs_reminder & _a.sent & (_a.raised_at <= _ago(timing.reminder))


def hold_conditions(timing: Timing) -> list[ColumnElement[bool]]:
    """Whether urgent holds are waiting, whether it is time for a digest of the rest, and whether for a reminder."""
    waiting = exists().where(_STILL_HELD, ~_a.sent)
    recent_digest = exists().where(_a.key.startswith(_DIGEST), _a.raised_at > _ago(timing.digest_interval))
    routine = waiting.where(~_a.urgent, _a.raised_at <= _ago(timing.digest_delay))
    unsafe = exists().where(_UNCOUNTED_UNSAFE_DRAFT, _e.changed_at <= _ago(timing.digest_delay))
    return [waiting.where(_a.urgent), (routine | unsafe) & ~recent_digest, exists().where(_needs_reminder(timing))]


async def announce_holds(db: Database, console: ConsoleLinks, timing: Timing) -> None:
    question = select(*(condition.label(None) for condition in hold_conditions(timing)))
    urgent_due, digest_due, reminder_due = (await db.execute(question)).one()
    if urgent_due:
        async with db.transaction() as tx:
            if holds := await _take(tx, _ANNOUNCE.where(_a.urgent)):
                await alerts.add(tx, f"urgent {holds[0].key}", _list_each(holds, console), urgent=True)
    if digest_due:
        await _announce_digest(db, console)
    if reminder_due:
        reminded = update(tables.alerts).where(_needs_reminder(timing)).values(needs_reminder=False)
        opening = f"This is a reminder: nobody has looked for {span(timing.reminder)}.\n"
        async with db.transaction() as tx:
            if holds := await _take(tx, reminded):
                await alerts.add(tx, f"reminder {holds[0].key}", opening + _list_each(holds, console), urgent=True)


async def _announce_digest(db: Database, console: ConsoleLinks) -> None:
    async with db.transaction() as tx:
        parts = []
        if holds := await _take(tx, _ANNOUNCE.where(~_a.urgent)):
            parts.append(_list_each(holds, console) if len(holds) == 1 else _count_by_reason(holds, console))
        if unsafe := list(await tx.scalars(_COUNT_UNSAFE_DRAFTS.on_conflict_do_nothing().returning(_a.key))):
            skipped = counted(len(unsafe), "mention was", "mentions were")
            parts.append(f"{skipped} skipped. {Reason.UNSAFE_DRAFT.sentence}\n{console.unsafe_drafts}")
        if parts:
            await alerts.add(tx, _DIGEST + (holds[0].key if holds else unsafe[0]), "\n".join(parts))


async def _take(tx: AsyncConnection, marked: Update) -> list[HeldMention]:
    """Runs the update, and returns the holds that it has marked, oldest first."""
    taken = marked.returning(_a.key, _a.post_id, _a.message, _a.raised_at, _e.author_id).cte("taken")
    rows = await tx.execute(
        select(taken, func.coalesce(authors.c.handle, authors.c.id).label("author"))
        .join_from(taken, authors, authors.c.id == taken.c.author_id)
        .order_by(taken.c.raised_at)
    )
    # A mention that was held twice is listed once, with its later reason.
    return list({row.post_id: HeldMention(row.key, row.post_id, row.author, row.message) for row in rows}.values())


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
