"""Loads everything that decides what happens to a mention, in one statement."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Select,
    Text,
    any_,
    bindparam,
    case,
    cast,
    exists,
    false,
    func,
    null,
    select,
    union_all,
)
from sqlalchemy.dialects.postgresql import ARRAY

from lastword.core.admission import MAX_BACKLOG, AuthorRecord, Mention
from lastword.core.costs import Budget
from lastword.core.engagement import Changes, Engagement, Outgoing, StandalonePost
from lastword.core.health import Component
from lastword.core.posts import Absence
from lastword.core.states import Reason, Status
from lastword.core.thread import Exchange, Thread
from lastword.core.waiting import Conditions
from lastword.store import authors as author_store
from lastword.store import engagements as engagement_store
from lastword.store import ledger, lessons, notices, queue, suspensions, topics
from lastword.store import posts as post_store
from lastword.store.account import BOT_ID
from lastword.store.controls import CHOICES, IS_PAUSED, read_choices
from lastword.store.database import Executor
from lastword.store.sql import as_json, fixed, precompiled, read_as, shared
from lastword.store.tables import assignments, authors, engagements, muted_conversations, posts, refusals

MAX_ANCESTORS = 500
_NO_ROWS = cast(fixed("{}"), ARRAY(Text))


@dataclass(frozen=True, slots=True)
class Snapshot:
    engagement: Engagement
    conditions: Conditions
    author: AuthorRecord
    thread: Thread
    """As much of it as the store holds."""
    exchanges: list[Exchange]
    """The author's other recent mentions, oldest first."""
    recent_replies: list[str]
    lessons: list[str]
    recent_topics: list[str]
    duplicate: str | None
    """The draft that X refused as a duplicate, if the bot has had to reword one."""
    query: str
    """What the writer looked up for its last draft."""
    model_has_refused: bool
    """Whether the model has refused a mention since its last usable answer."""
    taken_by: str | None
    """The handle of another of the deployment's accounts, if that one answers the post."""
    addressed_ids: set[str]
    by_own_account: bool
    """Whether the author's handle, which may have been read only now, is that of another of our accounts."""

    def mention(self, *, approved: bool, with_thread: bool = True) -> Mention:
        """What the admission rules look at."""
        age = self.conditions.now - self.engagement.posted_at
        thread, urgent = self.thread if with_thread else None, self.engagement.urgent
        mention = Mention(self.thread.mention, self.author, age, approved, thread, urgent, self.thread.muted)
        return replace(mention, taken_by=self.taken_by, by_own_account=self.by_own_account)

    @property
    def is_with_person(self) -> bool:
        return self.mention(approved=False).is_with_person

    @property
    def place_in_thread(self) -> Changes:
        """What is stored with a decision, so that the operator sees the cap as it stood."""
        return Changes(cap=self.thread.cap, conversation_id=self.thread.conversation_id)


_e, _assigned = engagements.c, shared(assignments)
_sending = engagements.alias("sending")
_in_flight = (
    select(func.coalesce(func.sum(_sending.c.send_usd), fixed(0)))
    .where(_sending.c.status == fixed(Status.POSTING), _sending.c.reason.is_(None))
    .scalar_subquery()
)


def _conditions_for(post_id: ColumnElement[Any]) -> list[ColumnElement[Any]]:
    return [
        func.now().label("now"),
        IS_PAUSED.label("paused"),
        func.array(suspensions.halted_scopes(post_id).scalar_subquery()).label("halted_scopes"),
        func.array(suspensions.RATE_LIMITED_SCOPES.scalar_subquery()).label("rate_limited_scopes"),
        (ledger.spent_today(Budget.REPLIES) + _in_flight).label("spent_today"),
        (ledger.SPENT_THIS_MONTH + _in_flight).label("spent_this_month"),
        *CHOICES,
        notices.OPEN.label("notices"),
    ]


def _snapshot_of(chosen: Select[Any], *, for_writer: bool = True) -> Select[Any]:
    """`chosen` selects at most one engagement."""
    mention = chosen.cte("mention")
    author_id = select(mention.c.author_id).scalar_subquery()

    depth = fixed(1).label("depth")
    start = select(posts, depth).where(posts.c.id == select(mention.c.target_id).scalar_subquery())
    child = start.cte("chain", recursive=True)
    parent = select(posts, child.c.depth + fixed(1)).where(posts.c.id == child.c.parent_id)
    chain = child.union_all(parent.where(child.c.depth < fixed(MAX_ANCESTORS)))

    # A root that was edited gives its replies several conversation ids, so the oldest post that has one decides.
    known = select(chain.c.conversation_id).where(chain.c.conversation_id.is_not(None))
    conversation = known.order_by(chain.c.depth.desc()).limit(fixed(1)).cte("conversation")
    conversation_id = select(conversation.c.conversation_id).scalar_subquery()

    joined = mention.outerjoin(authors, authors.c.id == mention.c.author_id)
    joined = joined.outerjoin(_assigned, _assigned.c.post_id == mention.c.post_id)
    only_the_writer_needs = {
        "exchanges": as_json(_exchanges(author_id, select(mention.c.post_id).scalar_subquery())),
        "recent_replies": func.array(post_store.RECENT_TEXTS.scalar_subquery()),
        "lessons": func.array(lessons.ACCEPTED_TEXTS.scalar_subquery()),
        "recent_topics": func.array(topics.RECENT.scalar_subquery()),
    }
    return select(
        mention,
        *((value if for_writer else _NO_ROWS).label(name) for name, value in only_the_writer_needs.items()),
        *_conditions_for(mention.c.post_id),
        exists().where(refusals.c.link == fixed(Component.MODEL)).label("model_has_refused"),
        *author_store.RECORD_COLUMNS,
        *_assigned.c["taker_id", "taker_handle", "addressed_ids", "account_ids"],
        (func.lower(authors.c.handle) == any_(_assigned.c.handles_without_id)).label("by_own_account"),
        BOT_ID.label("bot_id"),
        as_json(post_store.with_authors(chain).order_by(chain.c.depth.desc())).label("chain"),
        conversation_id.label("thread_id"),
        as_json(_answers(author_id, conversation_id)).label("answers"),
        exists().where(muted_conversations.c.id == conversation_id).label("thread_muted"),
    ).select_from(joined)


def _answers(author_id: ColumnElement[Any], conversation_id: ColumnElement[Any]) -> Select[Any]:
    """This author's posts in this conversation that have a reply, or whose reply is being sent."""
    answered = posts.alias("answered")
    its_conversation = select(answered.c.conversation_id).where(answered.c.id == posts.c.parent_id).scalar_subquery()
    being_sent = select(
        _e.target_id.label("post_id"), cast(null(), Text).label("reply_id"), false().label("deleted")
    ).where(_e.author_id == author_id, _e.conversation_id == conversation_id, _e.status == fixed(Status.POSTING))
    deleted = posts.c.absence.is_not_distinct_from(fixed(Absence.DELETED))
    posted = select(posts.c.parent_id, case((~deleted, posts.c.id)), deleted).where(
        posts.c.author_id == BOT_ID,
        posts.c.parent_author_id == author_id,
        func.coalesce(its_conversation, posts.c.conversation_id) == conversation_id,
    )
    # A live reply comes last, so that it replaces any other entry for the same post.
    both = union_all(being_sent, posted).subquery()
    return select(both).order_by(both.c.reply_id.nulls_first())


def _exchanges(author_id: ColumnElement[Any], except_post_id: ColumnElement[Any]) -> Select[*tuple[Any, ...]]:
    """What the author has lately said to the bot, as far as its text is still kept."""
    other = engagements.alias("other")
    text = select(posts.c.text).where(posts.c.id == other.c.target_id).scalar_subquery()
    replied = other.c.status == fixed(Status.REPLIED)
    latest = select(
        other.c.target_id.label("post_id"),
        text.label("text"),
        other.c.posted_at,
        case((replied, other.c.draft)).label("reply"),
        (replied & other.c.typed).label("replied_by_person"),
    )
    addressed = other.c.reason.is_distinct_from(fixed(Reason.NOT_ADDRESSED))
    latest = latest.where(other.c.author_id == author_id, other.c.post_id != except_post_id, addressed)
    return latest.order_by(other.c.seq.desc()).limit(fixed(MAX_BACKLOG))


_engagement = select(*engagement_store.COLUMNS, _e.query, _e.attempts)
_by_id = _engagement.where(_e.post_id == bindparam("id"))
_BY_ID, _BY_ID_FOR_RULES = precompiled(_snapshot_of(_by_id)), precompiled(_snapshot_of(_by_id, for_writer=False))
_NEXT = precompiled(_snapshot_of(queue.first_in_line(_engagement, bindparam("key"))))
_ONLY_CONDITIONS = select(*_conditions_for(bindparam("id", type_=Text)))


async def conditions(db: Executor, post_id: str | None = None) -> Conditions:
    return _read_conditions((await db.execute(_ONLY_CONDITIONS, {"id": post_id})).mappings().one())


async def load(db: Executor, engagement: Engagement, *, for_writer: bool = True) -> Snapshot:
    row = (await db.execute(_BY_ID if for_writer else _BY_ID_FOR_RULES, {"id": engagement.post_id})).mappings().one()
    return _read_snapshot(row)


async def load_next(db: Executor, job_key: str) -> tuple[Outgoing | None, Snapshot | None]:
    """Loads what is first in line under this job key, if anything is. A standalone post has no snapshot."""
    row = (await db.execute(_NEXT, {"key": job_key})).mappings().first()
    if row is None:
        return None, None
    if row["author_id"] is None:
        return read_as(StandalonePost, row), None
    snapshot = _read_snapshot(row)
    return snapshot.engagement, snapshot


def _read_conditions(row: Mapping[Any, Any]) -> Conditions:
    fields = {name: row[name] for name in Conditions.__dataclass_fields__ if name not in ("notices", "choices")}
    return Conditions(**fields, choices=read_choices(row), notices=notices.read_notices(row["notices"]))


def _read_snapshot(row: Mapping[Any, Any]) -> Snapshot:
    thread = Thread(
        bot_id=row["bot_id"] or "",
        chain=[post_store.read_post(post) for post in row["chain"]],
        conversation_id=row["thread_id"],
        answered={answer["post_id"]: answer["reply_id"] for answer in row["answers"]},
        retracted={answer["post_id"] for answer in row["answers"] if answer["deleted"]},
        muted=row["thread_muted"],
        account_ids=row["account_ids"] or (),
    )
    duplicates = (each["text"] for each in row["attempts"] if Reason.DUPLICATE.sentence in each["faults"])
    return Snapshot(
        engagement=read_as(Engagement, row),
        conditions=_read_conditions(row),
        author=author_store.read_record(row),
        thread=thread,
        exchanges=[read_as(Exchange, each) for each in reversed(row["exchanges"]) if each["text"]],
        duplicate=next(duplicates, None),
        query=row["query"] or "",
        taken_by=row["taker_handle"] if row["bot_id"] not in (None, row["taker_id"]) else None,
        by_own_account=bool(row["by_own_account"]),
        addressed_ids=set(row["addressed_ids"] or ()),
        **{name: row[name] for name in ("recent_replies", "lessons", "recent_topics", "model_has_refused")},
    )
