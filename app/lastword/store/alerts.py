"""Alerts that wait to be sent. Alerts with the same key are sent once, whichever process raises them.

A row with a `post_id` records a hold, or an unsafe draft that a digest has counted. It is never sent by itself, but
is gathered with others into one message.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, Update, and_, delete, exists, func, literal, select, true, update
from sqlalchemy.dialects.postgresql import insert

from lastword.core.states import URGENT_REASONS, Reason, Status
from lastword.store.database import Database, Executor
from lastword.store.tables import alerts, authors, engagements
from lastword.store.tables import announced_outages as outages

_a, _e = alerts.c, engagements.c
_IS_HOLD = _a.post_id.is_not(None)
_STILL_HELD = (_e.post_id == _a.post_id) & (_e.status == Status.HELD) & _e.reviewed_at.is_(None)
_unsafe_draft_key = literal("unsafe ") + _e.post_id
_UNCOUNTED_UNSAFE_DRAFT = and_(
    _e.status == Status.SKIPPED,
    _e.reason == Reason.UNSAFE_DRAFT,
    _e.reviewed_at.is_(None),
    # This must be shorter than the time for which `prune` keeps the record that it was counted.
    _e.changed_at > func.now() - timedelta(days=1),
    ~exists().where(_a.key == _unsafe_draft_key),
)
_IS_DUE = ~_a.sent & ~_IS_HOLD & (_a.not_before <= func.now())
ANY_UNSENT = exists().where(_IS_DUE)
_DIGEST = "digest "
_HELD_POST = "held post "
SHARED = "shared "
"""Begins the name of an outage that concerns the whole deployment."""
_CLAIM_SIZE = 3
_CLAIM_LASTS = timedelta(minutes=1)


@dataclass(frozen=True, slots=True)
class Alert:
    key: str
    message: str
    urgent: bool
    raised_at: datetime
    unanswered: int
    """How many of its sends have got no answer."""

    @property
    def is_about_a_held_post(self) -> bool:
        return self.key.startswith(_HELD_POST)

    @property
    def is_shared(self) -> bool:
        return self.key.startswith((f"outage {SHARED}", f"recovery {SHARED}"))


@dataclass(frozen=True, slots=True)
class HeldMention:
    key: str
    post_id: str
    author: str
    """A handle, or a user id if the handle is unknown."""
    why: str


async def add(db: Executor, key: str, message: str, *, urgent: bool = False) -> None:
    row = insert(alerts).values(key=key, message=message, urgent=urgent)
    await db.execute(row.on_conflict_do_nothing())


async def announced_outages(db: Executor) -> dict[str, datetime]:
    return {row.name: row.since for row in await db.execute(select(outages))}


async def announce_outage(db: Database, name: str, message: str) -> None:
    """Only the first process to announce an outage adds its alert."""
    async with db.transaction() as tx:
        announced = insert(outages).values(name=name).on_conflict_do_nothing().returning(outages.c.since)
        if since := (await tx.execute(announced)).scalar():
            await add(tx, f"outage {name} {since}", message)


async def announce_recovery(db: Database, names: Sequence[str], message: str) -> None:
    async with db.transaction() as tx:
        ended = delete(outages).where(outages.c.name.in_(names)).returning(outages.c.since)
        if since := (await tx.execute(ended)).scalar():
            await add(tx, f"recovery {names[0]} {since}", message)


async def add_hold(db: Executor, post_id: str, reason: Reason) -> None:
    """The reason is part of the key, so a routine hold that later turns urgent is announced again."""
    urgent = reason in URGENT_REASONS
    row = insert(alerts).values(key=f"held {reason} {post_id}", message=reason.sentence, post_id=post_id)
    await db.execute(row.values(urgent=urgent, needs_reminder=urgent).on_conflict_do_nothing())


async def add_held_post(db: Executor, post_id: str, version: int, reason: Reason) -> None:
    """The sender, which knows the console's address, adds the link."""
    await add(db, f"{_HELD_POST}{post_id} {version}", f"A post of your own is held. {reason.sentence}")


async def mark_opened(db: Executor, post_id: str) -> None:
    await db.execute(update(alerts).where(_a.post_id == post_id, _a.needs_reminder).values(needs_reminder=False))


def _unopened_for(delay: timedelta) -> ColumnElement[bool]:
    return _a.needs_reminder & _a.sent & (_a.raised_at <= func.now() - delay)


def hold_conditions(
    digest_delay: timedelta, digest_interval: timedelta, reminder: timedelta
) -> list[ColumnElement[bool]]:
    """Whether urgent holds are waiting, whether it is time for a digest of the rest, and whether for a reminder."""
    waiting = exists().where(_STILL_HELD, ~_a.sent)
    recent_digest = exists().where(_a.key.startswith(_DIGEST), _a.raised_at > func.now() - digest_interval)
    routine = waiting.where(~_a.urgent, _a.raised_at <= func.now() - digest_delay)
    unsafe = exists().where(_UNCOUNTED_UNSAFE_DRAFT, _e.changed_at <= func.now() - digest_delay)
    return [
        waiting.where(_a.urgent),
        (routine | unsafe) & ~recent_digest,
        exists().where(_STILL_HELD, _unopened_for(reminder)),
    ]


async def take_holds(db: Executor, *, urgent: bool) -> list[HeldMention]:
    """Marks as announced the holds of one kind that still need a person, and returns them, oldest first."""
    return await _take(db, update(alerts).where(_STILL_HELD, ~_a.sent, _a.urgent == urgent).values(sent=True))


async def take_unopened(db: Executor, delay: timedelta) -> list[HeldMention]:
    """Returns the urgent holds that nobody has opened in that time. Each is returned only once."""
    return await _take(db, update(alerts).where(_STILL_HELD, _unopened_for(delay)).values(needs_reminder=False))


async def _take(db: Executor, marked: Update) -> list[HeldMention]:
    taken = marked.returning(_a.key, _a.post_id, _a.message, _a.raised_at, _e.author_id).cte("taken")
    rows = await db.execute(
        select(taken, func.coalesce(authors.c.handle, authors.c.id).label("author"))
        .join_from(taken, authors, authors.c.id == taken.c.author_id)
        .order_by(taken.c.raised_at)
    )
    # A mention that was held twice is listed once, with its later reason.
    return list({row.post_id: HeldMention(row.key, row.post_id, row.author, row.message) for row in rows}.values())


async def take_unsafe_drafts(db: Executor) -> Sequence[str]:
    """Records as counted the mentions that were skipped as `unsafe_draft`, and returns the keys of those records."""
    uncounted = select(_unsafe_draft_key, _e.reason, _e.post_id, true()).where(_UNCOUNTED_UNSAFE_DRAFT)
    counted = insert(alerts).from_select(["key", "message", "post_id", "sent"], uncounted).on_conflict_do_nothing()
    return (await db.execute(counted.returning(_a.key))).scalars().all()


async def add_summary(db: Executor, first_key: str, message: str, *, urgent: bool) -> None:
    """`first_key` is the key of the first row that the message covers."""
    await add(db, ("urgent " if urgent else _DIGEST) + first_key, message, urgent=urgent)


async def claim(db: Executor) -> list[Alert]:
    """Returns the next few to send, urgent ones first. If this process dies, another gets them a minute later."""
    due = select(_a.key).where(_IS_DUE)
    due = due.order_by(_a.urgent.desc(), _a.not_before).limit(_CLAIM_SIZE).with_for_update(skip_locked=True)
    later = update(alerts).where(_a.key.in_(due)).values(not_before=func.now() + _CLAIM_LASTS)
    rows = await db.execute(later.returning(_a.key, _a.message, _a.urgent, _a.raised_at, _a.unanswered))
    claimed = [Alert(**row) for row in rows.mappings()]
    return sorted(claimed, key=lambda alert: (not alert.urgent, alert.raised_at))


async def mark_sent(db: Executor, key: str) -> None:
    await db.execute(update(alerts).where(_a.key == key).values(sent=True))


async def retry_after(db: Executor, key: str, delay: timedelta, unanswered: int) -> None:
    await db.execute(update(alerts).where(_a.key == key).values(not_before=func.now() + delay, unanswered=unanswered))


async def prune(db: Executor) -> None:
    """A message that has not been delivered is kept, however old it is."""
    await db.execute(delete(alerts).where(_a.sent | _IS_HOLD, _a.raised_at < func.now() - timedelta(days=7)))
