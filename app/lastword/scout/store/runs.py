"""What every process knows of Scout's runs: their log, and the latest one's progress, stop request and end."""

import math

from sqlalchemy import delete, func, insert, select

from lastword.core.formatting import Json, moment
from lastword.scout.store.tables import scout_last_run, scout_log
from lastword.store.database import Executor
from lastword.store.sql import upsert

COOLDOWN_SECONDS = 15
_MAX_LOG_LINES = 1000


async def update_latest(db: Executor, **columns: object) -> None:
    await db.execute(upsert(scout_last_run, **columns))


async def progress(db: Executor) -> Json | None:
    return (await db.execute(select(scout_last_run.c.progress))).scalar()


async def stop_requested(db: Executor) -> bool:
    return (await db.execute(select(scout_last_run.c.stop_requested_at))).scalar() is not None


async def cooldown_seconds(db: Executor) -> int:
    rested = (await db.execute(select(func.clock_timestamp() - scout_last_run.c.ended_at))).scalar()
    return 0 if rested is None else max(math.ceil(COOLDOWN_SECONDS - rested.total_seconds()), 0)


async def add_to_log(db: Executor, stage: str, message: str) -> None:
    added = await db.execute(insert(scout_log).values(stage=stage, message=message).returning(scout_log.c.id))
    await db.execute(delete(scout_log).where(scout_log.c.id <= added.scalar_one() - _MAX_LOG_LINES))


async def read_log(db: Executor) -> list[Json]:
    """The oldest line comes first."""
    rows = await db.execute(select(scout_log).order_by(scout_log.c.id))
    return [{"at": moment(row.at), "stage": row.stage, "message": row.message} for row in rows]
