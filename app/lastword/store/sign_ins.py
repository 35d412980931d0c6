"""Console sign-ins. Only a digest of each cookie is kept."""

from datetime import timedelta

from sqlalchemy import delete, exists, func, insert, select

from lastword.store.database import Executor
from lastword.store.tables import sign_ins

LIFETIME = timedelta(days=30)
_fresh = sign_ins.c.created_at > func.now() - LIFETIME


async def add(db: Executor, digest: str) -> None:
    await db.execute(delete(sign_ins).where(~_fresh))
    await db.execute(insert(sign_ins).values(digest=digest))


async def holds(db: Executor, digest: str) -> bool:
    return bool((await db.execute(select(exists().where(sign_ins.c.digest == digest, _fresh)))).scalar())


async def remove(db: Executor, digest: str) -> None:
    await db.execute(delete(sign_ins).where(sign_ins.c.digest == digest))
