"""What every process knows of the latest run: whether it was asked to stop, when it ended, and what it found."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Table, func, select
from sqlalchemy.dialects.postgresql import insert

from lastword.scout.store.tables import scout_last_list, scout_last_run
from lastword.store.database import Executor


@dataclass(frozen=True, slots=True)
class SavedList:
    agenda: str
    queries: list[str]
    post_ids: list[str]
    saved_at: datetime


async def request_stop(db: Executor) -> None:
    await _set(db, scout_last_run, stop_requested_at=func.now())


async def clear_stop_request(db: Executor) -> None:
    await _set(db, scout_last_run, stop_requested_at=None)


async def stop_requested(db: Executor) -> bool:
    return (await db.execute(select(scout_last_run.c.stop_requested_at))).scalar() is not None


async def record_end(db: Executor) -> None:
    await _set(db, scout_last_run, ended_at=func.now())


async def clear_end(db: Executor) -> None:
    """Lets the next run start with no cooldown."""
    await _set(db, scout_last_run, ended_at=None)


async def ended_at(db: Executor) -> datetime | None:
    return (await db.execute(select(scout_last_run.c.ended_at))).scalar()


async def save_list(db: Executor, agenda: str, queries: Sequence[str], post_ids: Sequence[str]) -> None:
    """The list holds only the posts' ids, so that their text expires in one place."""
    await _set(db, scout_last_list, agenda=agenda, queries=list(queries), post_ids=list(post_ids), saved_at=func.now())


async def saved_list(db: Executor) -> SavedList | None:
    row = (await db.execute(select(scout_last_list))).first()
    return SavedList(row.agenda, row.queries, row.post_ids, row.saved_at) if row else None


async def _set(db: Executor, table: Table, **values: object) -> None:
    await db.execute(insert(table).values(**values).on_conflict_do_update(index_elements=["only_row"], set_=values))
