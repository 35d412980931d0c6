"""What the operator reads: lists of engagements, and one in full."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from enum import StrEnum
from typing import Any

from sqlalchemy import Column, Row, Select, func, select, true

from lastword.core.cap import Cap
from lastword.core.engagement import Attempt
from lastword.core.passages import PassageName
from lastword.core.posts import Absence, User, post_url
from lastword.core.states import UNDER_WAY, Rank, Reason, Stance, Status
from lastword.store import changes, queue, search, takeovers
from lastword.store.authors import named
from lastword.store.database import Database, Executor
from lastword.store.tables import authors, engagements, is_under_way, posts

_e = engagements.c
_EPOCH = datetime.fromtimestamp(0, UTC)
_MICROSECOND = timedelta(microseconds=1)
_LAST_CURSOR = (datetime.max.replace(tzinfo=UTC) - _EPOCH) // _MICROSECOND

STANDALONE_AUTHOR = "operator"
"""What the API gives as the `author_id` of a standalone post, and accepts as a filter for them."""


class View(StrEnum):
    """The inbox's tabs. What has been marked reviewed stays only in `all`."""

    NEEDS_YOU = "needs_you"
    WAITING = "waiting"
    SKIPPED = "skipped"
    REPLIED = "replied"
    ALL = "all"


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
    author: str | None = None
    """A lower-case handle or a numeric id."""
    words: str | None = None
    since: date | None = None
    until: date | None = None
    """UTC days, both included."""
    dates: Dates = Dates.RECEIVED
    changed_since: datetime | None = None


@dataclass(frozen=True, slots=True)
class Step:
    at: datetime
    status: Status
    reason: Reason | None
    actor: str
    name: str | None
    """Which operator it was, if they had signed in as themselves."""


@dataclass(frozen=True, slots=True)
class Item:
    seq: int
    post_id: str
    target_id: str | None
    conversation_id: str | None
    author: User | None
    """None for a standalone post."""
    text: str | None
    """The mention's text, or the topic of a standalone post."""
    absence: Absence | None
    posted_at: datetime
    received_at: datetime
    changed_at: datetime
    status: Status
    reason: Reason | None
    detail: str | None
    stance: Stance | None
    draft: str | None
    reply_id: str | None
    reviewed_at: datetime | None
    version: int
    cap: Cap | None
    attempts: tuple[Attempt, ...]
    passages: tuple[PassageName, ...]
    """Those of the facts folder that the writer was last shown."""
    history: tuple[Step, ...]
    urgent: bool
    priority: bool
    """Whether its author is marked as priority."""
    rank: Rank | None
    retracting: bool
    """Whether its reply is being deleted on X."""
    with_person_until: datetime | None
    edited_version: int
    barred: Reason | None
    """Why not even the operator may answer it."""

    @property
    def view(self) -> View:
        """The tab that lists it. Every item is also under `all`."""
        if self.status in UNDER_WAY:
            return View.WAITING
        if self.status is Status.REPLIED:
            return View.REPLIED
        if self.reviewed_at:
            return View.ALL
        return View.SKIPPED if self.status is Status.SKIPPED else View.NEEDS_YOU

    @property
    def url(self) -> str | None:
        """A standalone post has one only once it is posted."""
        if not (self.author and self.target_id):
            return self.reply_id and post_url(self.reply_id)
        return post_url(self.target_id, self.author.handle)

    @property
    def explanation(self) -> str:
        if self.retracting:
            return "The reply is being deleted."
        if self.reason:
            return self.reason.sentence
        return {
            Status.QUEUED: "Waiting its turn.",
            Status.DRAFTING: "The reply is being written.",
            Status.POSTING: "The reply is being sent.",
        }.get(self.status, "Replied.")


@dataclass(frozen=True, slots=True)
class Page:
    items: list[Item]
    next: int | None


def _barred(row: Row[*tuple[Any, ...]]) -> Reason | None:
    """Foretells the verdict of `RULES_THAT_BIND_THE_OPERATOR`, which would need each row's whole snapshot."""
    if row.opted_out and not (row.urgent and int(row.target_id) >= row.consent_post_id):
        return Reason.OPTED_OUT
    if row.blocked or row.blocked_on_x:
        return Reason.BLOCKED
    if row.absence == Absence.FORGOTTEN:
        return Reason.FORGOTTEN
    return Reason.DELETED if row.absence in (Absence.DELETED, Absence.UNAVAILABLE) else None


def _item(row: Row[*tuple[Any, ...]]) -> Item:
    flags = ("urgent", "priority", "retracting", "with_person_until", "edited_version")
    plain = ("seq", "post_id", "target_id", "conversation_id", "text", "posted_at", "received_at", "changed_at")
    return Item(
        **{
            name: getattr(row, name)
            for name in (*plain, *flags, "detail", "draft", "reply_id", "reviewed_at", "version")
        },
        author=User(row.author_id, row.handle, row.name, row.automated) if row.author_id else None,
        absence=row.absence and Absence(row.absence),
        barred=_barred(row),
        status=Status(row.status),
        reason=row.reason and Reason(row.reason),
        stance=row.stance and Stance(row.stance),
        rank=row.rank and Rank(row.rank),
        cap=row.cap and Cap(**row.cap),
        attempts=tuple(Attempt(each["text"], tuple(each["faults"])) for each in row.attempts),
        passages=tuple(PassageName(**each) for each in row.passages),
        history=tuple(
            Step(
                datetime.fromisoformat(s["at"]),
                Status(s["status"]),
                s["reason"] and Reason(s["reason"]),
                s["actor"],
                s.get("name"),
            )
            for s in row.history
        ),
    )


async def _items(db: Executor, chosen: Select[Any], order: Sequence[Column[Any]] = ()) -> list[Item]:
    """By `order`, and then newest first."""
    rows = chosen.subquery()
    full = (
        select(
            *(column for column in rows.c if column.name != "priority"),
            func.coalesce(posts.c.text, rows.c.topic).label("text"),
            func.coalesce(authors.c.priority, False).label("priority"),
            takeovers.ends_at(rows.c.author_id, rows.c.conversation_id).label("with_person_until"),
            *(posts.c.absence, authors.c.handle, authors.c.name, authors.c.automated),
            *(authors.c.blocked, authors.c.blocked_on_x, authors.c.opted_out, authors.c.consent_post_id),
        )
        .outerjoin_from(rows, posts, posts.c.id == rows.c.target_id)
        .outerjoin(authors, authors.c.id == rows.c.author_id)
        .order_by(*(rows.c[column.name] for column in order), rows.c.seq.desc())
    )
    return [_item(row) for row in await db.execute(full)]


async def _matching(db: Executor, wanted: Filter) -> Select[Any]:
    chosen = select(engagements).where(_VIEWS[wanted.view or View.ALL])
    if wanted.status:
        chosen = chosen.where(_e.status == wanted.status)
    if wanted.reason:
        chosen = chosen.where(_e.reason == wanted.reason)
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
        items = await _items(tx, chosen.limit(limit + 1))
    return Page(items[:limit], items[limit - 1].seq if len(items) > limit else None)


async def _waiting_page(db: Database, wanted: Filter, offset: int, limit: int) -> Page:
    """In the order that they will go. That order changes as they do, so the cursor is simply how many to pass over."""
    async with db.report() as tx:
        chosen = await _matching(tx, wanted)
        items = await _items(tx, chosen.order_by(*queue.ORDER).offset(offset).limit(limit + 1), queue.ORDER)
    return Page(items[:limit], offset + limit if len(items) > limit else None)


async def _changed_page(db: Database, wanted: Filter, since: datetime, cursor: int, limit: int) -> Page:
    """Oldest change first. The cursor is a time in microseconds, so a page keeps together the rows that share one."""
    after = max(since, _EPOCH + min(cursor, _LAST_CURSOR) * _MICROSECOND)
    settled = await changes.settled_until(db)
    async with db.report() as tx:
        chosen = (await _matching(tx, wanted)).where(_e.changed_at > after, _e.changed_at < settled)
        items = await _items(tx, chosen.order_by(_e.changed_at).fetch(limit, with_ties=True), [_e.changed_at])
    return Page(items, (items[-1].changed_at - _EPOCH) // _MICROSECOND if len(items) >= limit else None)


async def item(db: Executor, post_id: str) -> Item | None:
    """By the id of any version of the mention."""
    first_id = func.coalesce(select(posts.c.edit_of).where(posts.c.id == post_id).scalar_subquery(), post_id)
    return next(iter(await _items(db, select(engagements).where(_e.post_id == first_id))), None)


async def by_id(db: Executor, post_ids: Sequence[str]) -> list[Item]:
    return await _items(db, select(engagements).where(_e.post_id.in_(post_ids)))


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
