"""Which process holds X's stream. A session's lock would not work behind PgBouncer, or end when a process freezes."""

from datetime import timedelta

from sqlalchemy import func, select, update

from lastword.store.database import Executor
from lastword.store.tables import stream_lease

_l = stream_lease.c


async def take_or_renew(db: Executor, holder: str, seconds: float) -> bool:
    available = (_l.holder == holder) | (_l.until <= func.now())
    taken = update(stream_lease).where(available).values(holder=holder, until=func.now() + timedelta(seconds=seconds))
    return bool((await db.execute(taken)).rowcount)


async def release(db: Executor, holder: str) -> None:
    await db.execute(update(stream_lease).where(_l.holder == holder).values(until=func.now()))


async def forget_holder(db: Executor) -> bool:
    """Returns whether the stream was held before, and is not now."""
    ended = update(stream_lease).where(_l.holder.is_not(None), _l.until <= func.now())
    return bool((await db.execute(ended.values(holder=None))).rowcount)


async def is_held(db: Executor) -> bool:
    return bool((await db.execute(select(_l.until > func.now()))).scalar())
