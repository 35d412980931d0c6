"""Alerts that wait to be sent. Alerts with the same key are sent once, whichever process raises them.

A row with a `post_id` records a hold, or an unsafe draft that a digest has counted. It is never sent by itself, but
is gathered with others into one message.
"""

from datetime import timedelta

from sqlalchemy import delete, func, update
from sqlalchemy.dialects.postgresql import insert

from lastword.core.states import URGENT_REASONS, Reason
from lastword.store.database import Executor
from lastword.store.tables import alerts

_a = alerts.c
HELD_POST = "held post "


async def add(db: Executor, key: str, message: str, *, urgent: bool = False) -> None:
    row = insert(alerts).values(key=key, message=message, urgent=urgent)
    await db.execute(row.on_conflict_do_nothing())


async def add_hold(db: Executor, post_id: str, reason: Reason) -> None:
    """The reason is part of the key, so a routine hold that later turns urgent is announced again."""
    urgent = reason in URGENT_REASONS
    row = insert(alerts).values(key=f"held {reason} {post_id}", message=reason.sentence, post_id=post_id)
    await db.execute(row.values(urgent=urgent, needs_reminder=urgent).on_conflict_do_nothing())


async def add_held_post(db: Executor, post_id: str, version: int, reason: Reason) -> None:
    """The sender, which knows the console's address, adds the link."""
    await add(db, f"{HELD_POST}{post_id} {version}", f"A post of your own is held. {reason.sentence}")


async def mark_opened(db: Executor, post_id: str) -> None:
    await db.execute(update(alerts).where(_a.post_id == post_id, _a.needs_reminder).values(needs_reminder=False))


async def prune(db: Executor) -> None:
    """A message that has not been delivered is kept, however old it is."""
    is_old = _a.raised_at < func.now() - timedelta(days=7)
    await db.execute(delete(alerts).where(_a.sent | _a.post_id.is_not(None), is_old))
