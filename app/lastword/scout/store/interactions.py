"""The threads that the operator has dismissed or answered."""

from dataclasses import asdict, dataclass
from datetime import datetime, timedelta

from sqlalchemy import delete, func, select, union
from sqlalchemy.dialects.postgresql import insert

from lastword.scout.rules import Assessment, Marks
from lastword.scout.store.tables import scout_dismissed, scout_interactions, scout_posts
from lastword.store.database import Executor
from lastword.store.sql import upsert

AUTHOR_COOLDOWN = timedelta(hours=24)


@dataclass(frozen=True, slots=True)
class Interaction:
    post_id: str
    handle: str
    author_id: str | None
    reply: str | None
    reply_url: str | None
    verdict: Assessment | None
    at: datetime
    text: str | None
    """The post's text, until it expires. It is stored only with the post."""


async def dismiss(db: Executor, post_id: str) -> None:
    await db.execute(insert(scout_dismissed).values(post_id=post_id).on_conflict_do_nothing())


async def undismiss(db: Executor, post_id: str) -> None:
    await db.execute(delete(scout_dismissed).where(scout_dismissed.c.post_id == post_id))


async def marks(db: Executor) -> Marks:
    hidden = union(select(scout_dismissed.c.post_id), select(scout_interactions.c.post_id))
    recent = select(scout_interactions.c.handle).where(scout_interactions.c.at > func.now() - AUTHOR_COOLDOWN)
    return Marks(set((await db.execute(hidden)).scalars()), set((await db.execute(recent)).scalars()))


async def record(db: Executor, interaction: Interaction) -> None:
    """Marking a thread again keeps the earlier value of any field that is now empty."""
    values = {name: value for name, value in asdict(interaction).items() if name != "text" and value is not None}
    await db.execute(upsert(scout_interactions, **values))


async def oldest_first(db: Executor) -> list[Interaction]:
    with_text = select(scout_interactions, scout_posts.c.text).outerjoin(
        scout_posts, scout_posts.c.id == scout_interactions.c.post_id
    )
    rows = [row._asdict() for row in await db.execute(with_text.order_by(scout_interactions.c.at))]
    for row in rows:
        row["verdict"] = Assessment(**row["verdict"]) if row["verdict"] else None
    return [Interaction(**row) for row in rows]
