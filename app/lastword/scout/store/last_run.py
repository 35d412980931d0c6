"""What every process knows of the latest run: how far it got, whether it was asked to stop, and when it ended."""

import math

from sqlalchemy import func, select
from sqlalchemy.dialects.postgresql import insert

from lastword.core.formatting import Json
from lastword.scout.store.tables import scout_last_run
from lastword.store.database import Executor

COOLDOWN_SECONDS = 15


async def request_stop(db: Executor) -> None:
    await _set(db, stop_requested_at=func.now())


async def clear_stop_request(db: Executor) -> None:
    await _set(db, stop_requested_at=None)


async def stop_requested(db: Executor) -> bool:
    return (await db.execute(select(scout_last_run.c.stop_requested_at))).scalar() is not None


async def record_end(db: Executor) -> None:
    await _set(db, ended_at=func.now())


async def clear_end(db: Executor) -> None:
    """Lets the next run start with no cooldown."""
    await _set(db, ended_at=None)


async def cooldown_seconds(db: Executor) -> int:
    rested = (await db.execute(select(func.clock_timestamp() - scout_last_run.c.ended_at))).scalar()
    return 0 if rested is None else max(math.ceil(COOLDOWN_SECONDS - rested.total_seconds()), 0)


async def save_progress(db: Executor, progress: Json) -> None:
    await _set(db, progress=progress)


async def progress(db: Executor) -> Json | None:
    return (await db.execute(select(scout_last_run.c.progress))).scalar()


async def _set(db: Executor, **values: object) -> None:
    new = insert(scout_last_run).values(**values)
    await db.execute(new.on_conflict_do_update(index_elements=["only_row"], set_=values))
