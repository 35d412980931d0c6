"""The outbox of messages for the operator. A key makes each matter one message, across processes."""

from collections.abc import Sequence
from datetime import timedelta

from sqlalchemy import delete, func, select, update
from sqlalchemy.dialects.postgresql import insert

from lastword.core.failures import Halted
from lastword.store.database import Executor
from lastword.store.engagements import count_replies
from lastword.store.tables import alerts

_a = alerts.c


async def add(db: Executor, key: str, message: str) -> None:
    await db.execute(insert(alerts).values(key=key, message=message).on_conflict_do_nothing())


async def add_halt(db: Executor, halt: Halted) -> None:
    """A halt that a probe lifts and the next post brings back is the same matter: no reply came between."""
    replies = await count_replies(db)
    await add(db, f"halt {halt.scope} {halt.cause} {replies}", f"Lastword has halted. {halt}")


async def claim(db: Executor) -> Sequence[tuple[str, str]]:
    """Keys and messages to send now. One that is not marked as sent comes round again for a day."""
    due = select(_a.key).where(~_a.sent, _a.not_before <= func.now(), _a.raised_at > func.now() - timedelta(days=1))
    due = due.order_by(_a.raised_at).limit(3).with_for_update(skip_locked=True)
    later = update(alerts).where(_a.key.in_(due)).values(not_before=func.now() + timedelta(minutes=1))
    return [(key, message) for key, message in await db.execute(later.returning(_a.key, _a.message))]


async def mark_sent(db: Executor, key: str) -> None:
    await db.execute(update(alerts).where(_a.key == key).values(sent=True))


async def prune(db: Executor) -> None:
    await db.execute(delete(alerts).where(_a.raised_at < func.now() - timedelta(days=7)))
