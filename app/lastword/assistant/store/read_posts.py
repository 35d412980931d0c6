"""The posts that the assistant has read, without their text, so that one that is erased is never shown again."""

import hashlib
from collections.abc import Collection, Sequence

from sqlalchemy import func, select
from sqlalchemy.dialects.postgresql import insert

from lastword.assistant import links
from lastword.assistant.store.tables import assistant_posts
from lastword.core.formatting import Json
from lastword.core.posts import GONE
from lastword.store.database import Executor
from lastword.store.sql import any_of, rows_for
from lastword.store.tables import posts

_read = assistant_posts.c


def digest(post_id: str) -> str:
    """It is stored in place of the id, because which posts are bookmarked is private."""
    return hashlib.sha256(post_id.encode()).hexdigest()[:16]


async def erased_among(db: Executor, post_ids: Collection[str]) -> set[str]:
    """Returns those that are gone from X, or whose author was forgotten."""
    if not post_ids:
        return set()
    by_digest = {digest(post_id): post_id for post_id in post_ids}
    stored = select(posts.c.id).where(posts.c.id == any_of("ids"), posts.c.absence.in_(GONE))
    read = select(_read.digest).where(_read.digest == any_of("digests"), _read.erased_at.is_not(None))
    found = await db.execute(stored.union(read), {"ids": list(post_ids), "digests": list(by_digest)})
    return {by_digest.get(key, key) for key in found.scalars()}


async def record_and_filter(db: Executor, found: Sequence[Json]) -> list[Json]:
    """Records who wrote a tool's posts, so that `forget` finds them. Leaves out those whose text must not be shown."""
    originals = [post["original"] for post in found if "original" in post]
    by_id = {post_id: post for post in (*originals, *found) for post_id in links.post_ids([post["url"] or ""])}
    rows = [{"digest": digest(post_id), **_author_of(post)} for post_id, post in sorted(by_id.items())]
    if rows:
        columns = ["digest", "author_id", "handle"]
        new = insert(assistant_posts).from_select(columns, rows_for(assistant_posts, *columns))
        again = {"read_at": func.now(), "author_id": func.coalesce(new.excluded.author_id, _read.author_id)}
        await db.execute(new.on_conflict_do_update(index_elements=["digest"], set_=again), {"rows": rows})
    erased = await erased_among(db, by_id)
    return [post for post in found if post["text"] is None or not erased & _quoted_ids(post)]


def _quoted_ids(post: Json) -> set[str]:
    """A repost has the words of its original too."""
    return links.post_ids(each["url"] or "" for each in (post, post.get("original", post)))


def _author_of(post: Json) -> Json:
    if "author" in post:
        return {"author_id": post["author"]["id"], "handle": post["author"]["username"]}
    return {"author_id": post.get("author_id"), "handle": post["username"]}
