"""The log of Scout's runs, which keeps its latest lines."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import delete, insert, select

from lastword.scout.store.tables import scout_log
from lastword.store.database import Executor

MAX_LINES = 1000


@dataclass(frozen=True, slots=True)
class LogLine:
    at: datetime
    stage: str
    message: str


async def add(db: Executor, stage: str, message: str) -> None:
    added = await db.execute(insert(scout_log).values(stage=stage, message=message).returning(scout_log.c.id))
    await db.execute(delete(scout_log).where(scout_log.c.id <= added.scalar_one() - MAX_LINES))


async def oldest_first(db: Executor) -> list[LogLine]:
    rows = await db.execute(select(scout_log).order_by(scout_log.c.id))
    return [LogLine(at=row.at, stage=row.stage, message=row.message) for row in rows]
