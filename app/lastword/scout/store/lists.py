"""The lists of cool threads that runs have found. They hold only ids, so that a post's text expires in one place."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import delete, func, select

from lastword.scout.store.tables import scout_lists
from lastword.store.database import Executor
from lastword.store.sql import upsert

MAX_KEPT = 5


@dataclass(frozen=True, slots=True)
class SavedList:
    started_at: datetime
    """When its run began, which identifies it."""
    agenda: str
    queries: list[str]
    post_ids: list[str]
    saved_at: datetime


async def save(db: Executor, started_at: datetime, agenda: str, queries: list[str], post_ids: list[str]) -> None:
    values = {"agenda": agenda, "queries": queries, "post_ids": post_ids, "saved_at": func.now()}
    await db.execute(upsert(scout_lists, started_at=started_at, **values))


async def keep_newest(db: Executor, count: int) -> None:
    kept = select(scout_lists.c.started_at).order_by(scout_lists.c.started_at.desc()).limit(count)
    await db.execute(delete(scout_lists).where(scout_lists.c.started_at.not_in(kept)))


async def newest_first(db: Executor) -> list[SavedList]:
    rows = await db.execute(select(scout_lists).order_by(scout_lists.c.started_at.desc()))
    return [SavedList(**row) for row in rows.mappings()]
