"""Writes our own feed: who and what is tracked, and the posts that were synced."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from sqlalchemy import Table, delete, func, literal, select, update
from sqlalchemy.dialects.postgresql import insert

from lastword.assistant.store.tables import COUNT_COLUMNS, feed_lists, feed_members, feed_people, feed_posts
from lastword.core.posts import PostEvent, User
from lastword.store.database import Executor
from lastword.store.sql import any_of, upsert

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

    @property
    def table(self) -> Table:
        return feed_people if self.kind == "person" else feed_lists


async def sources(db: Executor) -> list[Source]:
    person, list_ = feed_people.c, feed_lists.c
    people = select(literal("person").label("kind"), person.id, person.username.label("name"), *person[_PROGRESS])
    lists = select(literal("list"), list_.id, list_.name, *list_[_PROGRESS])
    return [Source(**row) for row in (await db.execute(people.union_all(lists))).mappings()]


async def track_person(db: Executor, handle: str, user: User) -> None:
    await db.execute(upsert(feed_people, username=handle, id=user.id, display_name=user.name))


async def add_members(db: Executor, list_id: str, users: Sequence[User]) -> None:
    rows = {
        user.handle.lower(): {"list_id": list_id, "display_name": user.name, "author_id": user.id}
        for user in users
        if user.handle
    }
    if rows:
        new = insert(feed_members).values([rows[username] | {"username": username} for username in sorted(rows)])
        known = {"author_id": func.coalesce(feed_members.c.author_id, new.excluded.author_id)}
        await db.execute(new.on_conflict_do_update(index_elements=["list_id", "username"], set_=known))


async def save_posts(db: Executor, seen: Sequence[tuple[str, PostEvent]]) -> None:
    """Each post comes with its author's lower-case handle. An edit replaces the versions before it."""
    rows = {
        each.post.id: {
            "tweet_id": each.post.id,
            "username": username,
            "author_id": each.post.author.id,
            "text": each.post.text,
            "created_at": each.post.created_at,
            **{name: getattr(each.metrics, metric) for metric, name in COUNT_COLUMNS.items()},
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
    progress = {name: getattr(source, name) for name in _PROGRESS}
    await db.execute(update(source.table).where(source.table.c.id == source.id).values(**progress))
