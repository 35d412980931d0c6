"""Engagement rows. Every change of status goes through `transition`, and is recorded with its time and actor."""

import secrets
from collections.abc import Collection
from typing import Any

from sqlalchemy import ColumnElement, Text, Update, bindparam, case, cast, false, func, insert, null, select, update
from sqlalchemy.dialects.postgresql import JSONB

from lastword.core.engagement import Engagement, StandalonePost
from lastword.core.errors import Declined
from lastword.core.operators import acting_operator
from lastword.core.states import AFTER_DELETION, LEGAL_CHANGES, UNSENT, Reason, Status
from lastword.store.database import Executor
from lastword.store.sql import fixed, read_as
from lastword.store.tables import engagements

_MAX_HISTORY = 100
_e = engagements.c
_ACTING: Any = bindparam("acting_operator", type_=Text, callable_=acting_operator)
_FIELDS = {*Engagement.__dataclass_fields__, *StandalonePost.__dataclass_fields__}
COLUMNS = (
    *(column.label(name) for name, column in _e.items() if name in _FIELDS),
    (_e.not_before <= func.now()).label("due"),
)


class EngagementChanged(Declined):
    def __init__(self, message: str = "This mention changed meanwhile, or someone else got there first.") -> None:
        super().__init__("changed", f"{message} Look at it again.")


def history_entry(status: Any, reason: Any, actor: Any, name: Any = _ACTING) -> ColumnElement[Any]:
    """`name` says which operator it was, so it is recorded only if the actor is one."""
    status, reason, actor, name = (cast(value, Text) for value in (status, reason, actor, name))
    fields = (fixed("at"), func.clock_timestamp(), fixed("status"), status, fixed("reason"), reason)
    entry = func.jsonb_build_object(*fields, fixed("actor"), actor, type_=JSONB)
    named = entry.concat(func.jsonb_build_object(fixed("name"), name))
    return func.jsonb_build_array(case((actor == fixed("operator"), named), else_=entry), type_=JSONB)


def transition(
    status: Status,
    reason: Any,
    actor: Any,
    *,
    name: Any = _ACTING,
    after_deletion: bool = False,
    restores: bool = False,
) -> Update:
    """The only statement that changes a status. It matches no row for which the change would be illegal.

    `restores` notes in the history that the change only undoes the one before it.
    """
    legal = {Status.REPLIED: AFTER_DELETION} if after_deletion else LEGAL_CHANGES
    legal_from = [fixed(before) for before, allowed in legal.items() if status in allowed]
    # Retries during a long outage would otherwise make the history grow without end.
    # An entry is dropped from the middle, because undoing a change needs the one before it.
    is_full = func.jsonb_array_length(_e.history) >= fixed(_MAX_HISTORY)
    kept = case((is_full, _e.history.op("-", return_type=JSONB)(fixed(_MAX_HISTORY - 2))), else_=_e.history)
    entry = history_entry(fixed(status), reason, actor, name)
    if restores:
        entry = func.jsonb_set(entry, fixed("{0,restores}"), fixed("true"), type_=JSONB)
    # Asking for a new draft leaves the mention held, and so decides nothing.
    is_decision = false() if status is Status.HELD else cast(actor, Text) == fixed("operator")
    return (
        update(engagements)
        .where(_e.status.in_(legal_from))
        .values(
            status=fixed(status),
            reason=reason,
            version=_e.version + fixed(1),
            decided_version=case((is_decision, _e.version + fixed(1)), else_=_e.decided_version),
            reviewed_at=null(),
            history=kept.concat(entry),
        )
    )


async def create_standalone_post(
    db: Executor,
    topic: str,
    text: str,
    actor: str = "operator",
    *,
    detail: str | None = None,
    announces: int | None = None,
) -> StandalonePost:
    """It is held until the publisher takes it, so that a crash in between leaves it with the operator."""
    created = insert(engagements).values(
        post_id=f"0{secrets.randbelow(10**15):015}",  # No id of X's starts with a zero.
        topic=topic,
        draft=text,
        detail=detail,
        known_notices=[announces] if announces else [],
        source="operator",
        posted_at=func.now(),
        status=Status.HELD,
        reason=Reason.REVIEW,
        history=history_entry(Status.HELD.value, Reason.REVIEW.value, actor),
    )
    return read_as(StandalonePost, (await db.execute(created.returning(*COLUMNS))).mappings().one())


async def get(db: Executor, post_id: str, *, locked: bool = False) -> Engagement | StandalonePost:
    chosen = select(*COLUMNS).where(_e.post_id == post_id)
    row = (await db.execute(chosen.with_for_update() if locked else chosen)).mappings().one()
    return read_as(Engagement, row) if row["author_id"] else read_as(StandalonePost, row)


async def by_id(db: Executor, mention_ids: Collection[str]) -> dict[str, Engagement]:
    rows = await db.execute(select(*COLUMNS).where(_e.post_id.in_(mention_ids)))
    return {row["post_id"]: read_as(Engagement, row) for row in rows.mappings()}


async def retarget(db: Executor, engagement: Engagement, target_id: str) -> None:
    """Follows an edit of the mention without reopening it. The check and the translation were of the earlier text."""
    followed = update(engagements).values(target_id=target_id, version=_e.version + 1, edited_version=_e.version + 1)
    await db.execute(followed.values(checked=False, translation=None).where(_e.post_id == engagement.post_id))


async def cancel(db: Executor, which: ColumnElement[bool], reason: Reason, actor: str) -> None:
    """Skips the unsent engagements that `which` selects."""
    cancelled = transition(Status.SKIPPED, reason, actor).where(which, _e.status.in_(UNSENT))
    await db.execute(cancelled.values(approval=None))


def in_conversation(conversation_id: str) -> ColumnElement[bool]:
    return _e.conversation_id == conversation_id


def by_author(author_id: str) -> ColumnElement[bool]:
    return _e.author_id == author_id


def stopped_by_mute(which: ColumnElement[bool]) -> ColumnElement[bool]:
    """A mute stops only the bot, so a reply that a person has typed or approved is still sent."""
    return which & ~_e.urgent & _e.approval.is_(None)


def not_urgent_by(*author_ids: str) -> ColumnElement[bool]:
    """An opt-out or a block stops the bot, but a post that needs a person stays where a person will see it."""
    return _e.author_id.in_(author_ids) & ~_e.urgent
