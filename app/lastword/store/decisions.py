"""The operator's decisions that set mentions aside without sending anything, and the undoing of each."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Integer, case, cast, exists, func, literal, null, select, update
from sqlalchemy.dialects.postgresql import JSONB

from lastword.core.posts import GONE
from lastword.core.states import UNDER_WAY, UNSENT, Reason, Status
from lastword.store.database import Executor
from lastword.store.engagements import transition
from lastword.store.tables import authors, engagements, muted_conversations, posts

Versions = Mapping[str, int]
"""The `version` of each mention as the operator saw it. One that is left out is taken as it is now."""

_e = engagements.c
_status_before, _reason_before = (_e.history[-2][name].astext for name in ("status", "reason"))
# A draft never goes back to the queue, where it might be posted under an edit that came in the meantime.
_RETURNS_HELD = (_status_before == Status.HELD) | (_status_before.in_(UNDER_WAY) & (_e.draft.is_not(None) | _e.urgent))
_HELD_FOR = case((_status_before == Status.HELD, _reason_before), (_e.urgent, Reason.NEEDS_PERSON), else_=Reason.REVIEW)
_POST_IS_GONE = exists().where(posts.c.id == _e.target_id, posts.c.absence.in_(GONE))


@dataclass(frozen=True, slots=True)
class HeldCount:
    routine: int
    """A block or a mute sets these aside."""
    urgent: int
    approved: int
    """Replies that a person has typed or approved, and that are waiting to be sent."""


def _as_seen(ids: Collection[str], versions: Versions | None) -> ColumnElement[bool]:
    seen = func.coalesce(cast(literal(dict(versions or {}), JSONB)[_e.post_id].astext, Integer), _e.version)
    # The bot's own progress through the queue changes nothing that the operator's decision rested on.
    only_progressed = _e.status.in_(UNDER_WAY) & _e.approval.is_(None) & (_e.edited_version <= seen)
    return _e.post_id.in_(ids) & ((_e.version == seen) | only_progressed)


async def reject(db: Executor, ids: Collection[str], versions: Versions | None = None) -> list[str]:
    """Rejects those that are waiting, held or failed, and returns their ids."""
    undecided = _as_seen(ids, versions) & _e.status.in_([*UNSENT, Status.FAILED])
    rejected = transition(Status.SKIPPED, Reason.REJECTED, "operator").where(undecided)
    rejected = rejected.values(reviewed_at=func.now(), approval=None)
    return list((await db.execute(rejected.returning(_e.post_id))).scalars())


async def unreject(db: Executor, ids: Collection[str], versions: Versions | None = None) -> list[str]:
    """Puts rejected mentions back where they were, and returns their ids. An approval does not come back."""
    rejected = _as_seen(ids, versions) & (_e.reason == Reason.REJECTED)
    return [
        *await _restore(db, rejected & _RETURNS_HELD, Status.HELD, _HELD_FOR, "operator"),
        *await _restore(db, rejected & (_status_before == Status.FAILED), Status.FAILED, _reason_before, "operator"),
        *await _restore(db, rejected & _status_before.in_(UNDER_WAY), Status.QUEUED, null(), "operator"),
    ]


async def mark_reviewed(db: Executor, ids: Collection[str], versions: Versions | None = None) -> list[str]:
    """Marks those that are skipped or failed, and returns their ids. A held draft needs a decision instead."""
    ended = update(engagements).where(_as_seen(ids, versions), _e.status.in_([Status.SKIPPED, Status.FAILED]))
    return list((await db.execute(ended.values(reviewed_at=func.now()).returning(_e.post_id))).scalars())


async def unmark_reviewed(db: Executor, ids: Collection[str], versions: Versions | None = None) -> list[str]:
    marked = update(engagements).where(_as_seen(ids, versions), _e.reviewed_at.is_not(None))
    return list((await db.execute(marked.values(reviewed_at=null()).returning(_e.post_id))).scalars())


async def count_held(db: Executor, which: ColumnElement[bool]) -> HeldCount:
    is_held = _e.status == Status.HELD
    counts = select(
        func.count().filter(is_held, ~_e.urgent).label("routine"),
        func.count().filter(is_held, _e.urgent).label("urgent"),
        func.count().filter(_e.approval.is_not(None)).label("approved"),
    )
    return HeldCount(**(await db.execute(counts.where(which, _e.status.in_(UNSENT)))).mappings().one())


async def restore_holds(db: Executor, which: ColumnElement[bool], actor: str) -> int:
    """Holds again what a block or a mute set aside, once nothing else bars it. Returns how many came back.

    What arrived during the block or mute stays skipped, and so does what the operator has marked reviewed.
    """
    a = authors.c
    barred = exists().where(a.id == _e.author_id, a.blocked | a.blocked_on_x | a.muted_on_x | a.opted_out)
    muted = exists().where(muted_conversations.c.id == _e.conversation_id)
    set_aside = _e.reason.in_([Reason.BLOCKED, Reason.MUTED]) & _e.reviewed_at.is_(None) & _RETURNS_HELD
    return len(await _restore(db, which & set_aside & ~barred & ~muted, Status.HELD, _HELD_FOR, actor))


async def _restore(db: Executor, which: ColumnElement[bool], status: Status, reason: Any, actor: str) -> list[str]:
    restored = transition(status, reason, actor, restores=True).where(which, ~_POST_IS_GONE)
    # The owner may have answered from X's app meanwhile, so our timeline is read before anything is sent.
    return list((await db.execute(restored.values(read_timeline_after=func.now()).returning(_e.post_id))).scalars())
