"""The replies that X has refused in unknown wording since the last one that it accepted."""

from sqlalchemy import func, insert, select

from lastword.store.database import Executor
from lastword.store.tables import refusals


async def add(db: Executor, post_id: str) -> int:
    """Returns how many there now are."""
    await db.execute(insert(refusals).values(post_id=post_id))
    return int((await db.execute(select(func.count()).select_from(refusals))).scalar_one())
