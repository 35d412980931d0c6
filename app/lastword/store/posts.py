"""Our own copy of the posts we have seen, which saves paid reads from X."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from sqlalchemy import ColumnElement, Executable, FromClause, Numeric, Select, cast, func, select, true, update

from lastword.core.guards import RECENT
from lastword.core.posts import Absence, Post, User
from lastword.store import authors as author_store
from lastword.store.account import BOT_ID
from lastword.store.database import Executor, locking
from lastword.store.post_merging import COLUMNS, RELATIONS, saving
from lastword.store.sql import any_of, fixed, read_as, rows_for
from lastword.store.tables import authors, posts

WITHOUT_TEXT = {"text": None, "attachments": None}
"""The values that erase what a post says."""


def _saving_with_authors(once: ColumnElement[bool]) -> Executable:
    # Counting the saved authors makes Postgres lock them before any post, which is the order that erasure uses too.
    saved = select(func.count()).select_from(author_store.saving(once).returning(authors.c.id).cte("saved_authors"))
    after_authors = rows_for(posts, *COLUMNS).where(saved.scalar_subquery() >= fixed(0))
    return saving(after_authors).returning(posts.c.id, posts.c.absence)


LOCK_INTAKE = locking("intake", idle_seconds=10)
"""Waits for any other transaction that stores posts or deletions, so that each is new to exactly one of them."""
_SAVE, _LOCK_AND_SAVE = _saving_with_authors(true()), _saving_with_authors(LOCK_INTAKE)

# `<=` makes Postgres read the index backwards. With `=`, it would expect the bot to have few posts, and sort them all.
_latest = (
    select(posts.c.author_id, posts.c.text)
    .where(posts.c.author_id <= BOT_ID)
    .order_by(posts.c.author_id.desc(), posts.c.seen_at.desc())
    .limit(fixed(RECENT))
    .subquery()
)
RECENT_TEXTS = select(_latest.c.text).where(_latest.c.author_id == BOT_ID, _latest.c.text.is_not(None))


def with_authors(source: FromClause) -> Select[Any]:
    """Selects what `read_post` needs from `source`, which has `COLUMNS`."""
    author = select(*authors.c["handle", "name", "automated", "protected"]).where(authors.c.id == source.c.author_id)
    # The limit makes it one index lookup for each post, however many rows the planner expects.
    found = author.limit(fixed(1)).correlate(source).lateral()
    return select(*source.c[COLUMNS], source.c.by_person, found).outerjoin_from(source, found, true())


_BY_ID = with_authors(posts).where(posts.c.id == any_of("ids"))


def read_post(row: Mapping[Any, Any]) -> Post:
    """Reads a row of `with_authors`, given as a row or as JSON."""
    author, tagged = {**row, "id": row["author_id"]}, [User(user_id) for user_id in row["tagged_ids"]]
    return read_as(Post, {**row, "author": author, "tagged": tagged, "attachments": row["attachments"] or ()})


def _attachments_to_save(post: Post) -> list[dict[str, Any]] | None:
    """A post without its text keeps no attachments, because expiry finds posts by their text."""
    return [asdict(each) for each in post.attachments] if post.attachments and post.text is not None else None


def rows_to_save(seen: Iterable[Post]) -> list[dict[str, Any]]:
    """One JSON row for each post, sorted by id, so that two transactions lock posts in the same order."""
    by_id = {post.id: post for post in seen}
    return [
        {name: getattr(post, name) for name in ("id", *RELATIONS, "text", "absence", "unresolved")}
        | {
            "author_id": post.author.id,
            "created_at": post.created_at and post.created_at.isoformat(),
            "tagged_ids": [user.id for user in post.tagged],
            "attachments": _attachments_to_save(post),
        }
        for _, post in sorted(by_id.items())
    ]


async def save(
    db: Executor, seen: Sequence[Post], people: Iterable[User] | None = None, *, lock_intake: bool = False
) -> set[str]:
    """Saves the posts and `people`, by default everyone that they name. Returns the ids known to be deleted.

    In a transaction this also locks those people. With `lock_intake` it takes `LOCK_INTAKE` first.
    """
    named = people_in(seen) if people is None else people
    rows = {"rows": rows_to_save(seen), "people": author_store.rows_to_save(named)}
    saved = await db.execute(_LOCK_AND_SAVE if lock_intake else _SAVE, rows)
    return {row.id for row in saved if row.absence == Absence.DELETED}


def people_in(seen: Sequence[Post]) -> list[User]:
    """Authors come last, so that what X says about an author overrides how a post spelt their handle."""
    return [user for post in seen for user in post.tagged] + [post.author for post in seen]


async def get(db: Executor, ids: Collection[str]) -> dict[str, Post]:
    return {row["id"]: read_post(row) for row in (await db.execute(_BY_ID, {"ids": list(ids)})).mappings()}


async def own_posts(db: Executor, *conditions: ColumnElement[bool]) -> list[Post]:
    rows = await db.execute(with_authors(posts).where(posts.c.author_id == BOT_ID, *conditions))
    return [read_post(row) for row in rows.mappings()]


async def live_replies_to(db: Executor, parent_ids: Collection[str]) -> list[Post]:
    """The account's replies to these posts, leaving out any that is deleted."""
    return await own_posts(db, posts.c.parent_id.in_(parent_ids), posts.c.absence.is_(None))


async def ids_at_or_below(db: Executor, which: ColumnElement[bool]) -> list[str]:
    """These posts, and those that reply to them or quote them, however indirectly."""
    below = select(posts.c.id).where(which).cte("below", recursive=True)
    child = posts.alias("child")
    children = select(child.c.id).where((child.c.parent_id == below.c.id) | (child.c.quoted_id == below.c.id))
    return list((await db.execute(select(below.union(children)))).scalars())


async def change(db: Executor, ids: Collection[str], **values: Any) -> None:
    await db.execute(update(posts).where(posts.c.id.in_(ids)).values(values))


async def follow_edit(db: Executor, edit: Post) -> None:
    """Gives the earlier versions of a post the text and the attachments of this one."""
    versions = (posts.c.id == edit.edit_of) | (posts.c.edit_of == edit.edit_of)
    earlier = versions & (cast(posts.c.id, Numeric) < int(edit.id))
    edited = update(posts).values(text=edit.text, attachments=_attachments_to_save(edit))
    await db.execute(edited.where(earlier, posts.c.text.is_not(None)))


async def newer_version(db: Executor, first_id: str, than: str) -> str | None:
    number = cast(posts.c.id, Numeric)
    later = select(posts.c.id).where(posts.c.edit_of == first_id, number > int(than))
    return (await db.execute(later.order_by(number.desc()))).scalar()


async def recent_texts(db: Executor) -> list[str]:
    """The account's latest posts, newest first."""
    return list((await db.execute(RECENT_TEXTS)).scalars())
