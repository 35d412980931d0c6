"""Which posts a briefing has shown, so that the next one can put the others first."""

from sqlalchemy import select

from lastword.assistant.store.tables import briefed_posts
from lastword.store.database import Executor
from lastword.store.sql import upsert


async def digests_by_section(db: Executor) -> dict[str, list[str]]:
    return {row.section: row.digests for row in await db.execute(select(briefed_posts))}


async def save(db: Executor, section: str, digests: list[str]) -> None:
    await db.execute(upsert(briefed_posts, section=section, digests=digests))
