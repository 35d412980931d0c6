"""What the operator reads: pages of engagements, and their counts."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from enum import StrEnum
from typing import Any

from sqlalchemy import Select, func, select, true

from lastword.core.labels import Kind
from lastword.core.states import Reason, Status
from lastword.store import changes, inbox_rows, queue, search, topics
from lastword.store.authors import named
from lastword.store.database import Database, Executor
from lastword.store.inbox_rows import InboxRow, View
from lastword.store.tables import engagements, is_under_way

_e = engagements.c
_EPOCH = datetime.fromtimestamp(0, UTC)
_MICROSECOND = timedelta(microseconds=1)
_LAST_CURSOR = (datetime.max.replace(tzinfo=UTC) - _EPOCH) // _MICROSECOND

STANDALONE_AUTHOR = "operator"
"""What the API gives as the `author_id` of a standalone post, and accepts as a filter for them."""


_VIEWS = {
    View.NEEDS_YOU: _e.status.in_([Status.HELD, Status.FAILED]) & _e.reviewed_at.is_(None),
    View.WAITING: is_under_way(engagements),
    View.SKIPPED: (_e.status == Status.SKIPPED) & _e.reviewed_at.is_(None),
    View.REPLIED: _e.status == Status.REPLIED,
    View.ALL: true(),
}


class Dates(StrEnum):
    """Which of a mention's times a filter's days apply to. They differ after an outage, or around midnight."""

    RECEIVED = "received"
    POSTED = "posted"


@dataclass(frozen=True, slots=True)
class Filter:
    view: View | None = None
    status: Status | None = None
    reason: Reason | None = None
    kind: Kind | None = None
    topic: str | None = None
    author: str | None = None
    """A lower-case handle or a numeric id."""
    words: str | None = None
    since: date | None = None
    until: date | None = None
    """UTC days, both included."""
    dates: Dates = Dates.RECEIVED
    changed_since: datetime | None = None


@dataclass(frozen=True, slots=True)
class Page:
    items: list[InboxRow]
    next: int | None


async def _matching(db: Executor, wanted: Filter) -> Select[Any]:
    chosen = select(engagements).where(_VIEWS[wanted.view or View.ALL])
    for column, value in (_e.status, wanted.status), (_e.reason, wanted.reason), (_e.kind, wanted.kind):
        if value:
            chosen = chosen.where(column == value)
    if wanted.topic:
        chosen = chosen.where(topics.is_about(wanted.topic))
    if wanted.author == STANDALONE_AUTHOR:
        chosen = chosen.where(_e.author_id.is_(None) | _e.author_id.in_(named(wanted.author)))
    elif wanted.author:
        chosen = chosen.where(_e.author_id.in_(named(wanted.author)))
    at = _e.posted_at if wanted.dates is Dates.POSTED else _e.received_at
    if wanted.since:
        chosen = chosen.where(at >= datetime.combine(wanted.since, time(), UTC))
    if wanted.until:
        chosen = chosen.where(at < datetime.combine(wanted.until + timedelta(days=1), time(), UTC))
    if wanted.words:
        chosen = chosen.where(await search.condition(db, wanted.words))
    return chosen


async def page(db: Database, wanted: Filter, cursor: int | None = None, limit: int = 50) -> Page:
    """Newest first. A cursor is a place in the order of arrival, so new mentions never shift a page."""
    if wanted.changed_since:
        return await _changed_page(db, wanted, wanted.changed_since, cursor or 0, limit)
    if wanted.view is View.WAITING:
        return await _waiting_page(db, wanted, cursor or 0, limit)
    async with db.report() as tx:
        chosen = (await _matching(tx, wanted)).order_by(_e.seq.desc())
        if cursor is not None:
            chosen = chosen.where(_e.seq < cursor)
        found = await inbox_rows.load(tx, chosen.limit(limit + 1))
    return Page(found[:limit], found[limit - 1].seq if len(found) > limit else None)


async def _waiting_page(db: Database, wanted: Filter, offset: int, limit: int) -> Page:
    """In the order that they will go. That order changes as they do, so the cursor is simply how many to pass over."""
    async with db.report() as tx:
        chosen = await _matching(tx, wanted)
        found = await inbox_rows.load(tx, chosen.order_by(*queue.ORDER).offset(offset).limit(limit + 1), queue.ORDER)
    return Page(found[:limit], offset + limit if len(found) > limit else None)


async def _changed_page(db: Database, wanted: Filter, since: datetime, cursor: int, limit: int) -> Page:
    """Oldest change first. The cursor is a time in microseconds, so a page keeps together the rows that share one."""
    after = max(since, _EPOCH + min(cursor, _LAST_CURSOR) * _MICROSECOND)
    settled = await changes.settled_until(db)
    async with db.report() as tx:
        chosen = (await _matching(tx, wanted)).where(_e.changed_at > after, _e.changed_at < settled)
        found = await inbox_rows.load(tx, chosen.order_by(_e.changed_at).fetch(limit, with_ties=True), [_e.changed_at])
    return Page(found, (found[-1].changed_at - _EPOCH) // _MICROSECOND if len(found) >= limit else None)


async def counts(db: Executor, at_most: int | None = None) -> dict[View, int]:
    """Counting reads every row that it counts, so a page that must be quick sets `at_most`."""
    views = (select(_e.status).where(where).limit(at_most).subquery() for where in _VIEWS.values())
    each = (select(func.count()).select_from(view).scalar_subquery() for view in views)
    return dict(zip(_VIEWS, (await db.execute(select(*each))).one(), strict=True))


async def count_matches(db: Database, wanted: Filter, at_most: int) -> int:
    async with db.report() as tx:
        rows = (await _matching(tx, wanted)).with_only_columns(_e.seq).limit(at_most).subquery()
        return (await tx.execute(select(func.count()).select_from(rows))).scalar_one()


async def count_by_outcome(db: Executor) -> dict[tuple[Status, Reason | None], int]:
    counted = await db.execute(select(_e.status, _e.reason, func.count()).group_by(_e.status, _e.reason))
    return {(Status(status), reason and Reason(reason)): count for status, reason, count in counted}
