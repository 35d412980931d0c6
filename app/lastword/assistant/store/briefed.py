"""Which posts a briefing has shown, so that the next one can put the others first."""

from sqlalchemy import select
from sqlalchemy.dialects.postgresql import insert

from lastword.assistant.store.tables import briefed_posts
from lastword.store.database import Executor


async def digests_by_section(db: Executor) -> dict[str, list[str]]:
    return {row.section: row.digests for row in await db.execute(select(briefed_posts))}


async def save(db: Executor, section: str, digests: list[str]) -> None:
    new = insert(briefed_posts).values(section=section, digests=digests)
    await db.execute(new.on_conflict_do_update(index_elements=["section"], set_={"digests": digests}))
