"""How far the mentions poll has read."""

from sqlalchemy import select, update

from lastword.store.database import Executor
from lastword.store.tables import poll_cursor


async def get(db: Executor) -> str | None:
    return (await db.execute(select(poll_cursor.c.newest_id))).scalar()


async def save(db: Executor, newest_id: str | None) -> None:
    await db.execute(update(poll_cursor).values(newest_id=newest_id))
