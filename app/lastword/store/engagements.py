"""Engagement rows. Every change of state is a compare-and-set, recorded with its time and actor."""

from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, replace
from datetime import datetime, timedelta
from functools import cache
from typing import Any, TypedDict, Unpack

from sqlalchemy import ColumnElement, Interval, Row, Text, Update, bindparam, cast, func, null, select, update
from sqlalchemy.dialects.postgresql import JSONB, JSONPATH, insert

from lastword.core.cap import Cap
from lastword.core.engagement import Approval, Attempt, Engagement
from lastword.core.errors import Declined
from lastword.core.posts import Post
from lastword.core.states import ANSWERED, UNSENT, Reason, Stance, Status
from lastword.store.bulk import any_of, fixed, rows_for
from lastword.store.database import Executor
from lastword.store.tables import IS_UNDER_WAY, engagements

_e = engagements.c
_FIELDS = (
    *(_e[name] for name in Engagement.__dataclass_fields__ if name != "due"),
    (_e.not_before <= func.now()).label("due"),
)
_BY_ID = select(*_FIELDS).where(_e.post_id == any_of("ids"))
_NEXT = select(*_FIELDS).where(_e.author_id == bindparam("author"), IS_UNDER_WAY).order_by(_e.seq).limit(fixed(2))


class Stale(Declined):
    def __init__(self) -> None:
        super().__init__(
            "changed", "This mention changed meanwhile, or someone else got there first. Look at it again."
        )


class Changes(TypedDict, total=False):
    target_id: str
    conversation_id: str
    stance: Stance | None
    draft: str | None
    attempts: Sequence[Attempt]
    """Added to those already kept."""
    cap: Cap
    approval: Approval | None
    sent_at: datetime
    look_from: datetime
    tries: int
    setbacks: int


@dataclass(frozen=True, slots=True)
class Arrival:
    post: Post
    source: str
    reason: Reason | None
    """Why it is skipped on arrival."""


def _engagement(row: Row[*tuple[Any, ...]]) -> Engagement:
    fields = row._asdict()
    for name, kind in (("status", Status), ("reason", Reason), ("stance", Stance), ("approval", Approval)):
        fields[name] = fields[name] and kind(fields[name])
    return Engagement(**fields)


def _history_entry(status: Any, reason: Any, actor: Any) -> ColumnElement[Any]:
    status, reason, actor = (cast(value, Text) for value in (status, reason, actor))
    entry = func.jsonb_build_object(
        fixed("at"), func.now(), fixed("status"), status, fixed("reason"), reason, fixed("actor"), actor
    )
    return func.jsonb_build_array(entry, type_=JSONB)


def transition(status: Any, reason: Any, actor: Any) -> Update:
    # Retries during a long outage would otherwise grow the history without end.
    kept = func.jsonb_path_query_array(_e.history, cast(fixed("$[0 to 98]"), JSONPATH), type_=JSONB)
    return update(engagements).values(
        status=status,
        reason=reason,
        version=_e.version + fixed(1),
        changed_at=func.now(),
        reviewed_at=null(),
        history=kept.concat(_history_entry(status, reason, actor)),
    )


_NEW = ("post_id", "target_id", "author_id", "conversation_id", "source", "posted_at", "status", "reason")
_given = rows_for(engagements, *_NEW).subquery()
_CREATE = insert(engagements).from_select(
    (*_NEW, "history"), select(_given, _history_entry(_given.c.status, _given.c.reason, _given.c.source))
)


@cache
def _move(names: frozenset[str]) -> Update:
    values: dict[str, Any] = {name: bindparam(f"new_{name}", type_=_e[name].type) for name in names}
    if "attempts" in values:
        values["attempts"] = _e.attempts.concat(values["attempts"])
    return (
        transition(bindparam("to"), bindparam("why"), bindparam("actor"))
        .where(_e.post_id == bindparam("id"), _e.version == bindparam("seen"))
        .values(not_before=func.now() + bindparam("wait", type_=Interval), **values)
        .returning(_e.changed_at)
    )


async def move(
    db: Executor,
    engagement: Engagement,
    status: Status,
    reason: Reason | None = None,
    *,
    actor: str = "bot",
    detail: str | None = None,
    wait: float = 0,
    **changes: Unpack[Changes],
) -> Engagement:
    """Raises `Stale` unless the row is still as `engagement` saw it. No worker takes it for `wait` seconds."""
    values: dict[str, Any] = {**changes, "detail": detail}
    if "cap" in values:
        values["cap"] = asdict(values["cap"])
    if "attempts" in values:
        values["attempts"] = [asdict(attempt) for attempt in values["attempts"]]
    parameters = {f"new_{name}": value for name, value in values.items()} | {
        "id": engagement.post_id,
        "seen": engagement.version,
        "to": status.value,
        "why": reason and reason.value,
        "actor": actor,
        "wait": timedelta(seconds=wait),
    }
    row = (await db.execute(_move(frozenset(values)), parameters)).first()
    if row is None:
        raise Stale
    kept: dict[str, Any] = {name: value for name, value in changes.items() if name in Engagement.__dataclass_fields__}
    version = engagement.version + 1
    return replace(engagement, status=status, reason=reason, version=version, changed_at=row[0], due=wait <= 0, **kept)


async def create(db: Executor, arrivals: Sequence[Arrival]) -> None:
    rows = [
        {
            "post_id": arrival.post.first_id,
            "target_id": arrival.post.id,
            "author_id": arrival.post.author.id,
            "conversation_id": arrival.post.conversation_id,
            "source": arrival.source,
            "posted_at": arrival.post.created_at and arrival.post.created_at.isoformat(),
            "status": Status.SKIPPED if arrival.reason else Status.QUEUED,
            "reason": arrival.reason,
        }
        for arrival in arrivals
    ]
    await db.execute(_CREATE, {"rows": rows})


async def get(db: Executor, ids: Collection[str], *, locked: bool = False) -> dict[str, Engagement]:
    rows = await db.execute(_BY_ID.with_for_update() if locked else _BY_ID, {"ids": list(ids)})
    return {row.post_id: _engagement(row) for row in rows}


async def retarget(db: Executor, engagement: Engagement, target_id: str) -> None:
    """Follow an edit without reopening anything. A reply that may be on X keeps the version it answered."""
    if engagement.status not in ANSWERED:
        followed = update(engagements).values(target_id=target_id, version=_e.version + 1)
        await db.execute(followed.where(_e.post_id == engagement.post_id))


async def next_for(db: Executor, author_id: str) -> list[Engagement]:
    """The author's oldest mention that is still under way, and the one waiting behind it."""
    return [_engagement(row) for row in await db.execute(_NEXT, {"author": author_id})]


async def oldest_unsent(db: Executor, received_before: datetime) -> datetime | None:
    """When the oldest mention that is waiting or held was written."""
    oldest = select(func.min(_e.posted_at)).where(_e.status.in_(UNSENT), _e.received_at < received_before)
    return (await db.execute(oldest)).scalar()


async def cancel(db: Executor, which: ColumnElement[bool], reason: Reason, actor: str) -> None:
    """Skip the unsent engagements that `which` picks."""
    await db.execute(
        transition(Status.SKIPPED, reason, actor).where(which, _e.status.in_(UNSENT)).values(approval=None)
    )


async def reject(db: Executor, ids: Collection[str]) -> list[str]:
    """Returns those that were waiting, held or failed, and now are not."""
    open_ones = _e.post_id.in_(ids) & _e.status.in_([*UNSENT, Status.FAILED])
    rejected = transition(Status.SKIPPED, Reason.REJECTED, "operator").where(open_ones)
    return list(
        (await db.execute(rejected.values(reviewed_at=func.now(), approval=None).returning(_e.post_id))).scalars()
    )


async def mark_reviewed(db: Executor, ids: Collection[str]) -> list[str]:
    """Returns those that are skipped or failed. A held draft needs a decision instead."""
    ended = update(engagements).where(_e.post_id.in_(ids), _e.status.in_([Status.SKIPPED, Status.FAILED]))
    return list((await db.execute(ended.values(reviewed_at=func.now()).returning(_e.post_id))).scalars())


def in_conversation(conversation_id: str) -> ColumnElement[bool]:
    return _e.conversation_id == conversation_id


def by_author(author_id: str) -> ColumnElement[bool]:
    return _e.author_id == author_id


async def count_replies(db: Executor) -> int:
    return (await db.execute(select(func.count()).where(_e.status == Status.REPLIED))).scalar() or 0


async def heard_by_webhook(db: Executor, ids: Collection[str]) -> None:
    await db.execute(update(engagements).where(_e.post_id.in_(ids), _e.source == "poll").values(source="webhook"))


async def count_unheard(db: Executor, ids: Collection[str]) -> int:
    """How many of these only the poll has brought."""
    counted = select(func.count()).where(_e.post_id.in_(ids), _e.source == "poll")
    return (await db.execute(counted)).scalar() or 0
