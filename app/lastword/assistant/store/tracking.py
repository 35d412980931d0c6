"""Writes our own feed: who and what is tracked, and the posts that were synced."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from sqlalchemy import Column, Table, delete, literal, select, union, union_all, update
from sqlalchemy.dialects.postgresql import insert

from lastword.assistant.store.feed import FeedList
from lastword.assistant.store.tables import feed_lists, feed_members, feed_people, feed_posts
from lastword.core.posts import PostEvent, User
from lastword.store.database import Database, Executor
from lastword.store.sql import any_of

_PROGRESS = ("newest_id", "synced_at", "page_token", "top_id")


@dataclass(frozen=True, slots=True)
class Source:
    kind: Literal["person", "list"]
    id: str
    name: str
    """A person's lower-case handle, or a list's name."""
    newest_id: str | None
    """Every post up to this one has been read."""
    synced_at: datetime | None
    page_token: str | None
    """Where an unfinished sync continues."""
    top_id: str | None
    """The newest post that an unfinished sync has read."""


async def sources(db: Executor) -> list[Source]:
    def progress(table: Table) -> list[Column[Any]]:
        return [table.c[name] for name in _PROGRESS]

    people = select(literal("person").label("kind"), feed_people.c.id, feed_people.c.username.label("name"))
    lists = select(literal("list").label("kind"), feed_lists.c.id, feed_lists.c.name)
    both = union_all(people.add_columns(*progress(feed_people)), lists.add_columns(*progress(feed_lists)))
    return [Source(**row) for row in (await db.execute(both)).mappings()]


async def track_person(db: Executor, handle: str, user: User) -> None:
    known = {"id": user.id, "display_name": user.name}
    await db.execute(
        insert(feed_people)
        .values(username=handle, **known)
        .on_conflict_do_update(index_elements=["username"], set_=known)
    )


async def track_list(db: Database, tracked: FeedList, members: Sequence[User]) -> None:
    known = {
        "file_id": tracked.slug,
        "name": tracked.name,
        "description": tracked.description,
        "member_count": tracked.member_count,
    }
    async with db.transaction() as tx:
        await tx.execute(
            insert(feed_lists).values(id=tracked.id, **known).on_conflict_do_update(index_elements=["id"], set_=known)
        )
        await tx.execute(delete(feed_members).where(feed_members.c.list_id == tracked.id))
        await add_members(tx, tracked.id, members)


async def add_members(db: Executor, list_id: str, users: Sequence[User]) -> None:
    rows = {
        user.handle.lower(): {"list_id": list_id, "display_name": user.name, "author_id": user.id}
        for user in users
        if user.handle
    }
    if rows:
        new = insert(feed_members).values([rows[username] | {"username": username} for username in sorted(rows)])
        await db.execute(
            new.on_conflict_do_update(
                index_elements=["list_id", "username"],
                set_={"author_id": new.excluded.author_id},
                where=feed_members.c.author_id.is_(None),
            )
        )


async def untrack(db: Database, source: Source) -> None:
    """Also deletes the posts whose authors are no longer tracked through any source."""
    async with db.transaction() as tx:
        if source.kind == "person":
            await tx.execute(delete(feed_people).where(feed_people.c.id == source.id))
        else:
            await tx.execute(delete(feed_lists).where(feed_lists.c.id == source.id))
            await tx.execute(delete(feed_members).where(feed_members.c.list_id == source.id))
        wanted = union(select(feed_people.c.username), select(feed_members.c.username))
        await tx.execute(delete(feed_posts).where(feed_posts.c.username.not_in(wanted)))


async def save_posts(db: Executor, seen: Sequence[tuple[str, PostEvent]]) -> None:
    """Each post comes with its author's lower-case handle. An edit replaces the versions before it."""
    rows = {
        each.post.id: {
            "tweet_id": each.post.id,
            "username": username,
            "author_id": each.post.author.id,
            "text": each.post.text,
            "created_at": each.post.created_at,
            "like_count": each.metrics.likes,
            "retweet_count": each.metrics.retweets,
            "reply_count": each.metrics.replies,
            "quote_count": each.metrics.quotes,
            "impression_count": each.metrics.impressions,
        }
        for username, each in seen
    }
    if rows:
        new = insert(feed_posts).values([rows[id_] for id_ in sorted(rows)])
        await db.execute(new.on_conflict_do_update(index_elements=["tweet_id"], set_=dict(new.excluded)))
    await drop_posts(db, [each.post.edit_of for _, each in seen if each.post.edit_of])


async def drop_posts(db: Executor, ids: Collection[str]) -> None:
    if ids:
        await db.execute(delete(feed_posts).where(feed_posts.c.tweet_id == any_of("ids")), {"ids": list(ids)})


async def save_progress(db: Executor, source: Source) -> None:
    table = feed_people if source.kind == "person" else feed_lists
    progress = {name: getattr(source, name) for name in _PROGRESS}
    await db.execute(update(table).where(table.c.id == source.id).values(**progress))
