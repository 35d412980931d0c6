"""What the operator has done at Scout's desk, and the log of its runs."""

from collections.abc import Collection
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta

from sqlalchemy import delete, func, select, union
from sqlalchemy.dialects.postgresql import insert

from lastword.scout.rules import Verdict
from lastword.scout.store.tables import scout_dismissed, scout_interactions, scout_log, scout_posts
from lastword.store.database import Executor

AUTHOR_COOLDOWN = timedelta(hours=24)
LOG_LINES = 1000
_i = scout_interactions.c


@dataclass(frozen=True, slots=True)
class Interaction:
    post_id: str
    handle: str
    reply: str | None
    reply_url: str | None
    verdict: Verdict | None
    at: datetime
    text: str | None
    """The post's, while it is kept."""
    author_id: str | None


@dataclass(frozen=True, slots=True)
class LogLine:
    at: datetime
    stage: str
    message: str


async def dismiss(db: Executor, post_id: str) -> None:
    await db.execute(insert(scout_dismissed).values(post_id=post_id).on_conflict_do_nothing())


async def hidden(db: Executor) -> tuple[Collection[str], Collection[str]]:
    """The posts that are dismissed or answered, and the handles that are cooling down."""
    posts = await db.execute(union(select(scout_dismissed.c.post_id), select(_i.post_id)))
    handles = await db.execute(select(_i.handle).where(_i.at > func.now() - AUTHOR_COOLDOWN))
    return set(posts.scalars()), set(handles.scalars())


async def record(db: Executor, done: Interaction) -> None:
    values = {name: value for name, value in asdict(done).items() if name != "text"}
    again = {name: value for name, value in values.items() if value is not None}
    await db.execute(
        insert(scout_interactions).values(**again).on_conflict_do_update(index_elements=["post_id"], set_=again)
    )


async def interactions(db: Executor) -> list[Interaction]:
    joined = select(scout_interactions, scout_posts.c.text).outerjoin(scout_posts, scout_posts.c.id == _i.post_id)
    rows = await db.execute(joined.order_by(_i.at))
    return [
        Interaction(
            r.post_id, r.handle, r.reply, r.reply_url, r.verdict and Verdict(**r.verdict), r.at, r.text, r.author_id
        )
        for r in rows
    ]


async def log(db: Executor, stage: str, message: str) -> None:
    added = await db.execute(insert(scout_log).values(stage=stage, message=message).returning(scout_log.c.id))
    await db.execute(delete(scout_log).where(scout_log.c.id <= added.scalar_one() - LOG_LINES))


async def log_lines(db: Executor) -> list[LogLine]:
    """Oldest first."""
    c = scout_log.c
    return [LogLine(*row) for row in await db.execute(select(c.at, c.stage, c.message).order_by(c.id))]
