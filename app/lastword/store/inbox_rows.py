"""An engagement as the operator reads it, with its post and its author."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Any

from sqlalchemy import Column, Row, Select, Text, bindparam, case, exists, func, select

from lastword.core.admission import AuthorRecord, Mention, bars_the_operator
from lastword.core.cap import Cap
from lastword.core.engagement import Attempt
from lastword.core.labels import Labels
from lastword.core.passages import PassageName
from lastword.core.posts import Absence, Post, User, post_url
from lastword.core.staleness import Staleness
from lastword.core.states import UNDER_WAY, Rank, Reason, Stance, Status
from lastword.store import takeovers
from lastword.store.authors import IS_BLOCKED
from lastword.store.database import Executor
from lastword.store.sql import read_as
from lastword.store.tables import authors, engagements, muted_conversations, posts

_e = engagements.c
_ENDED = {
    Reason.WITH_PERSON: "This arrived while a person was answering its author. The bot may answer their next mentions.",
    Reason.BLOCKED: "This was skipped during a block that has since been lifted.",
    Reason.MUTED: "This was skipped during a mute that has since been lifted.",
    Reason.OPTED_OUT: "This was skipped during an opt-out. The author has since asked for replies again.",
}


class View(StrEnum):
    """The inbox's tabs. What has been marked reviewed stays only in `all`."""

    NEEDS_YOU = "needs_you"
    WAITING = "waiting"
    SKIPPED = "skipped"
    REPLIED = "replied"
    ALL = "all"


@dataclass(frozen=True, slots=True)
class HistoryEntry:
    at: datetime
    status: Status
    reason: Reason | None
    actor: str
    name: str | None = None
    """Which operator it was, if they had signed in as themselves."""


@dataclass(frozen=True, slots=True)
class InboxRow:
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
    due_at: datetime | None
    """When a standalone post was last meant to go out."""
    status: Status
    reason: Reason | None
    reason_has_ended: bool
    """Whether the takeover, block, mute or opt-out that `reason` names is over."""
    warning: str | None
    """Why it needs a person, until it has been answered."""
    note: str | None
    """The particulars of its present status."""
    stance: Stance | None
    draft: str | None
    stale: Staleness | None
    reply_id: str | None
    reviewed_at: datetime | None
    version: int
    cap: Cap | None
    attempts: tuple[Attempt, ...]
    passages: tuple[PassageName, ...]
    """Those of the facts folder that the writer was last shown."""
    query: str | None
    """What the writer looked up."""
    labels: Labels
    may_keep_reply: bool
    """Whether a person's reply supplied a fact that the writer lacked, and has not been kept as one yet."""
    history: tuple[HistoryEntry, ...]
    urgent: bool
    priority: bool
    """Whether its author is marked as priority."""
    rank: Rank | None
    retracting: bool
    """Whether its reply is being deleted on X."""
    was_retracted: bool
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
    def detail(self) -> str | None:
        return " ".join(filter(None, (self.warning, self.note))) or None

    @property
    def explanation(self) -> str:
        if self.retracting:
            return "The reply is being deleted."
        if self.reason:
            return _ENDED[self.reason] if self.reason_has_ended else self.reason.sentence
        return {
            Status.QUEUED: "Waiting its turn.",
            Status.DRAFTING: "The reply is being written.",
            Status.POSTING: "The reply is being sent.",
        }.get(self.status, "Replied.")


def _barred(row: Row[*tuple[Any, ...]]) -> Reason | None:
    if row.author_id is None:
        return None
    post = Post(row.target_id, User(row.author_id), row.text, absence=row.absence and Absence(row.absence))
    author = AuthorRecord(row.opted_out, row.consent_post_id, blocked=row.blocked)
    ruling = bars_the_operator(Mention(post, author, timedelta(), approved=True, urgent=row.urgent))
    return ruling.reason if ruling else None


def _reason_has_ended(row: Row[*tuple[Any, ...]]) -> bool:
    in_force = {
        Reason.WITH_PERSON: row.with_person_until,
        Reason.BLOCKED: row.blocked,
        Reason.MUTED: row.muted,
        Reason.OPTED_OUT: row.opted_out,
    }
    return not in_force.get(row.reason, True)


def _note(row: Row[*tuple[Any, ...]]) -> str | None:
    """A draft that nothing stopped has no detail of its own, so the writer's reason for it is given."""
    is_unstopped = row.status == Status.REPLIED or row.reason in (Reason.REVIEW, Reason.DRY_RUN)
    detail = (row.detail or "").removeprefix(row.warning or "").strip()
    return detail or (row.writer_reason if is_unstopped and not row.typed else None) or None


def _read(row: Row[*tuple[Any, ...]]) -> InboxRow:
    """The fields that are not worked out here come from the column of the same name."""
    is_replied, columns = row.status == Status.REPLIED, row._asdict()
    worked_out = {
        "author": User(row.author_id, row.handle, row.name, row.automated) if row.author_id else None,
        "labels": columns if row.author_id else Labels(),
        "barred": _barred(row),
        "stale": row.stale if row.draft and not is_replied else None,
        "reason_has_ended": _reason_has_ended(row),
        "warning": None if is_replied else row.warning,
        "note": _note(row),
        "was_retracted": row.retracted_at is not None,
        "may_keep_reply": is_replied and row.typed and row.missing_fact and not row.gap_closed,
    }
    return read_as(InboxRow, columns | worked_out)


def _in_full(chosen: Select[Any], order: Sequence[Column[Any]] = ()) -> Select[Any]:
    rows = chosen.subquery()
    in_muted_conversation = exists().where(muted_conversations.c.id == rows.c.conversation_id)
    return (
        select(
            *(column for column in rows.c if column.name != "priority"),
            case((rows.c.author_id.is_(None), rows.c.topic), else_=posts.c.text).label("text"),
            func.coalesce(authors.c.priority, False).label("priority"),
            takeovers.ends_at(rows.c.author_id, rows.c.conversation_id).label("with_person_until"),
            *(posts.c.absence, authors.c.handle, authors.c.name, authors.c.automated),
            (authors.c.muted_on_x | in_muted_conversation).label("muted"),
            *(IS_BLOCKED, authors.c.opted_out, authors.c.consent_post_id),
        )
        .outerjoin_from(rows, posts, posts.c.id == rows.c.target_id)
        .outerjoin(authors, authors.c.id == rows.c.author_id)
        .order_by(*(rows.c[column.name] for column in order), rows.c.seq.desc())
    )


_post_id = bindparam("id", type_=Text)
_first_id = func.coalesce(select(posts.c.edit_of).where(posts.c.id == _post_id).scalar_subquery(), _post_id)
_ONE = _in_full(select(engagements).where(_e.post_id == _first_id))


async def get(db: Executor, post_id: str) -> InboxRow | None:
    """By the id of any version of the mention."""
    row = (await db.execute(_ONE, {"id": post_id})).first()
    return _read(row) if row else None


async def by_id(db: Executor, post_ids: Sequence[str]) -> list[InboxRow]:
    return await load(db, select(engagements).where(_e.post_id.in_(post_ids)))


async def waiting_standalone_posts(db: Executor) -> list[InboxRow]:
    """The soonest due comes first, and drafts come last."""
    is_waiting = _e.status.in_([*UNDER_WAY, Status.HELD])
    return await load(db, select(engagements).where(_e.author_id.is_(None), is_waiting), [_e.due_at])


async def load(db: Executor, chosen: Select[Any], order: Sequence[Column[Any]] = ()) -> list[InboxRow]:
    """`chosen` selects whole engagements. They come by `order`, and then newest first."""
    return [_read(row) for row in await db.execute(_in_full(chosen, order))]
