"""Alerts that wait to be sent. Alerts with the same key are sent once, whichever process raises them."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from sqlalchemy import delete, func, select, update
from sqlalchemy.dialects.postgresql import insert

from lastword.core.states import Reason
from lastword.store.database import Database, Executor
from lastword.store.tables import alerts
from lastword.store.tables import announced_outages as outages

_a = alerts.c


async def add(db: Executor, key: str, message: str) -> None:
    await db.execute(insert(alerts).values(key=key, message=message).on_conflict_do_nothing())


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
    await add(db, f"held {post_id}", f"Lastword is holding mention {post_id} for you. {reason.sentence}")


async def claim(db: Executor) -> Sequence[tuple[str, str]]:
    """Returns the keys and messages to send now. Any that is not then marked as sent is retried for a day."""
    due = select(_a.key).where(~_a.sent, _a.not_before <= func.now(), _a.raised_at > func.now() - timedelta(days=1))
    due = due.order_by(_a.raised_at).limit(3).with_for_update(skip_locked=True)
    later = update(alerts).where(_a.key.in_(due)).values(not_before=func.now() + timedelta(minutes=1))
    return [(key, message) for key, message in await db.execute(later.returning(_a.key, _a.message))]


async def mark_sent(db: Executor, key: str) -> None:
    await db.execute(update(alerts).where(_a.key == key).values(sent=True))


async def prune(db: Executor) -> None:
    await db.execute(delete(alerts).where(_a.raised_at < func.now() - timedelta(days=7)))
