"""Every place that holds other people's text."""

from datetime import timedelta

from sqlalchemy import delete, func, update
from sqlalchemy.ext.asyncio import AsyncConnection

from lastword.assistant.store.tables import feed_posts
from lastword.core.errors import NotFound
from lastword.erasure import mentions
from lastword.scout.store import searches
from lastword.scout.store.tables import scout_posts
from lastword.store import authors
from lastword.store.database import Executor


async def delete_post(tx: AsyncConnection, post_id: str, author_id: str) -> None:
    await mentions.delete_post(tx, post_id, author_id)
    await tx.execute(delete(feed_posts).where(feed_posts.c.tweet_id == post_id))
    await searches.erase(tx, scout_posts.c.id == post_id)


async def forget(tx: AsyncConnection, who: str) -> int:
    synced = await tx.execute(delete(feed_posts).where(feed_posts.c.username == who))
    elsewhere = synced.rowcount + await searches.erase(tx, func.lower(scout_posts.c.handle) == who)
    ids = await authors.matching(tx, who)
    if not (ids or elsewhere):
        raise NotFound("author", who, "X leaves the handle out of some events, so try their numeric id.")
    return elsewhere + await mentions.forget(tx, ids)


async def expire_all(db: Executor, retention: timedelta) -> None:
    await mentions.expire(db, retention)
    old = feed_posts.c.text.is_not(None) & (feed_posts.c.synced_at < func.now() - retention)
    await db.execute(update(feed_posts).where(old).values(text=None))
    await searches.expire(db, retention)
