"""The statements with which intake stores new mentions."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from enum import StrEnum

from sqlalchemy import Boolean, bindparam, case, exists, func, insert, select, update

from lastword.core.admission import AuthorRecord
from lastword.core.costs import Budget
from lastword.core.health import Component
from lastword.core.outcomes import Ruling
from lastword.core.posts import Post
from lastword.core.states import URGENT_REASONS, Status
from lastword.replies.queue.jobs import queueing_jobs
from lastword.store import authors as author_store
from lastword.store import health, ledger, queue
from lastword.store.database import Executor
from lastword.store.engagements import history_entry
from lastword.store.sql import any_of, fixed, rows_for
from lastword.store.tables import authors, engagements, muted_conversations, posts

_e = engagements.c


class Source(StrEnum):
    WEBHOOK = "webhook"
    STREAM = "stream"
    POLL = "poll"


@dataclass(frozen=True, slots=True)
class Arrival:
    post: Post
    ruling: Ruling | None
    """None puts the mention in the queue."""
    author: AuthorRecord
    """The author's record as it was just before this post."""


_known_ids = select(_e.post_id).where(_e.post_id == any_of("post_ids")).scalar_subquery()
_KNOWN = select(authors.c.id, *author_store.RECORD_COLUMNS, func.array(_known_ids).label("known_ids")).where(
    authors.c.id == any_of("author_ids")
)

_ABOUT_THE_POST = ("post_id", "target_id", "author_id", "conversation_id", "source", "posted_at")
_NEW = (*_ABOUT_THE_POST, "status", "reason", "detail", "urgent", "priority", "turn")
_given = rows_for(engagements, *_NEW, parameter="arrivals").subquery()
# The poll finds a mention late, and without events nothing tells us if the owner has answered it meanwhile.
_read_timeline_after = case((_given.c.source == fixed(Source.POLL), func.now()))
_warning = case((_given.c.urgent, _given.c.detail))
_create = insert(engagements).from_select(
    (*_NEW, "read_timeline_after", "warning", "history"),
    select(_given, _read_timeline_after, _warning, history_entry(_given.c.status, _given.c.reason, _given.c.source)),
)
_heard = health.marking_worked(Component.EVENTS).where(bindparam("is_event", type_=Boolean))
_created = _create.returning(_e.job_key, _e.status, _e.priority, _e.precedence, _e.seq).cte("created")
_SAVE = queueing_jobs(queue.ready_and_new(_created)).add_cte(
    _created, ledger.RECORD.cte("charged"), _heard.cte("heard")
)


async def known(db: Executor, seen: Collection[Post]) -> tuple[dict[str, AuthorRecord], set[str]]:
    """The records of the posts' authors, who must have been saved first, and the ids of the known mentions."""
    ids = {"post_ids": [post.first_id for post in seen], "author_ids": [post.author.id for post in seen]}
    rows = (await db.execute(_KNOWN, ids)).mappings().all()
    return {row["id"]: author_store.read_record(row) for row in rows}, set(rows[0]["known_ids"])


async def save(
    db: Executor, arrivals: Sequence[Arrival], charges: Sequence[ledger.Charge], source: Source, job_queue_size: int
) -> None:
    """Creates the engagements and the next jobs, charges for the events and notes that events are arriving."""
    rows = [
        {
            "post_id": arrival.post.first_id,
            "target_id": arrival.post.id,
            "author_id": arrival.post.author.id,
            "conversation_id": arrival.post.conversation_id,
            "source": source,
            "posted_at": arrival.post.created_at and arrival.post.created_at.isoformat(),
            "status": arrival.ruling.status if arrival.ruling else Status.QUEUED,
            "reason": arrival.ruling and arrival.ruling.reason,
            "detail": arrival.ruling and arrival.ruling.detail,
            "urgent": arrival.ruling is not None and arrival.ruling.reason in URGENT_REASONS,
            "priority": arrival.author.priority,
            "turn": arrival.author.waiting,
        }
        for arrival in arrivals
    ]
    lines = ledger.lines(Budget.OVERHEAD, charges)
    await db.execute(
        _SAVE, {"arrivals": rows, "lines": lines, "is_event": source is not Source.POLL, "size": job_queue_size}
    )


async def mark_heard(db: Executor, ids: Collection[str], source: Source) -> None:
    """Notes that an event has now come for mentions that the poll found first."""
    found_by_poll = update(engagements).where(_e.post_id.in_(ids), _e.source == Source.POLL)
    await db.execute(found_by_poll.values(source=source))


async def is_muted(db: Executor, post_id: str) -> bool:
    """Whether its conversation is muted. The old event format has no conversation id, so its parents are asked too."""
    columns = select(posts.c.id, posts.c.parent_id, posts.c.conversation_id)
    chain = columns.where(posts.c.id == post_id).cte(recursive=True)
    chain = chain.union(columns.where(posts.c.id == chain.c.parent_id))
    muted = exists().where(muted_conversations.c.id == func.coalesce(chain.c.conversation_id, chain.c.id))
    return bool(await db.scalar(select(muted)))
