"""Our own copy of the posts we have seen, which saves paid reads from X."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import asdict
from datetime import datetime
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Executable,
    FromClause,
    Insert,
    Numeric,
    Select,
    Text,
    case,
    cast,
    delete,
    exists,
    func,
    literal_column,
    null,
    select,
    true,
    tuple_,
    update,
)
from sqlalchemy.dialects.postgresql import insert

from lastword.core.attachments import Attachment, Kind
from lastword.core.guards import RECENT
from lastword.core.posts import Absence, Post, User
from lastword.store import authors as author_store
from lastword.store.account import BOT_ID
from lastword.store.database import Executor, locking
from lastword.store.sql import any_of, fixed, rows_for
from lastword.store.tables import authors, engagements, muted_conversations, posts

_RELATIONS = ("edit_of", "conversation_id", "parent_id", "parent_author_id", "quoted_id")
COLUMNS = ("id", "author_id", *_RELATIONS, "created_at", "tagged_ids", "unresolved", "text", "attachments", "absence")
WITHOUT_TEXT = {"text": None, "attachments": None}
"""The values that erase what a post says."""

# SQLAlchemy cannot correlate a subquery with the row that an upsert is updating, so that row is named in SQL.
_later = posts.alias("later")
_WAS_EDITED = exists().where(
    _later.c.edit_of == literal_column("coalesce(posts.edit_of, posts.id)"),
    cast(_later.c.id, Numeric) > cast(literal_column("posts.id"), Numeric),
)


def _fullness(attachments: ColumnElement[Any]) -> ColumnElement[Any]:
    """Orders two copies of a post's attachments: one that needs no lookup is fuller, and after that the longer one."""
    return tuple_(~attachments.contains(fixed('[{"needs_lookup": true}]')), func.length(cast(attachments, Text)))


def saving(rows: Select[Any]) -> Insert:
    """Inserts `rows`, which have `COLUMNS`, and merges each with any copy that is already stored."""
    inserting = insert(posts).from_select(COLUMNS, rows)
    new, old = inserting.excluded, posts.c
    erased = old.absence.in_([fixed(Absence.DELETED), fixed(Absence.FORGOTTEN)])
    return inserting.on_conflict_do_update(
        index_elements=["id"],
        set_={
            **{name: func.coalesce(old[name], new[name]) for name in (*_RELATIONS, "created_at")},
            "author_id": case((old.created_at.is_(None), new.author_id), else_=old.author_id),
            "tagged_ids": case((func.cardinality(new.tagged_ids) > fixed(0), new.tagged_ids), else_=old.tagged_ids),
            "unresolved": new.unresolved,
            # A redelivery must not bring back erased text, and a truncated copy must not replace a whole one.
            "text": case((erased, null()), (new.text.is_not(None), func.coalesce(old.text, new.text))),
            "attachments": case(
                (erased | new.text.is_(None), null()),
                (old.text.is_(None), new.attachments),
                (new.attachments.is_(None), old.attachments),
                # An earlier version has been given the attachments of its edit, and must not get its own back.
                (_WAS_EDITED, old.attachments),
                (_fullness(old.attachments) >= _fullness(new.attachments), old.attachments),
                else_=new.attachments,
            ),
            "absence": case((erased, old.absence), else_=new.absence),
            "seen_at": case((old.text.is_(None), func.now()), else_=old.seen_at),
        },
    )


def _saving_with_authors(once: ColumnElement[bool]) -> Executable:
    # Counting the saved authors makes Postgres lock them before any post, which is the order that erasure uses too.
    saved = select(func.count()).select_from(author_store.saving(once).returning(authors.c.id).cte("saved_authors"))
    after_authors = rows_for(posts, *COLUMNS).where(saved.scalar_subquery() >= fixed(0))
    return saving(after_authors).returning(posts.c.id, posts.c.absence)


LOCK_INTAKE = locking("intake", idle_seconds=10)
"""Waits for any other transaction that stores posts or deletions, so that each is new to exactly one of them."""
_SAVE, _LOCK_AND_SAVE = _saving_with_authors(true()), _saving_with_authors(LOCK_INTAKE)

# With `=`, the planner would assume that the bot has as few posts as any other author, and sort them all.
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
    return select(*(source.c[name] for name in COLUMNS), source.c.by_person, found).outerjoin_from(
        source, found, true()
    )


_BY_ID = with_authors(posts).where(posts.c.id == any_of("ids"))


def read_post(row: Mapping[Any, Any]) -> Post:
    """Reads a row of `with_authors`, given as a row or as JSON."""
    created_at = row["created_at"]
    return Post(
        id=row["id"],
        author=User(row["author_id"], row["handle"], row["name"], row["automated"], row["protected"]),
        text=row["text"],
        created_at=datetime.fromisoformat(created_at) if isinstance(created_at, str) else created_at,
        tagged=tuple(map(User, row["tagged_ids"])),
        unresolved=tuple(row["unresolved"]),
        absence=row["absence"] and Absence(row["absence"]),
        by_person=row["by_person"],
        attachments=tuple(
            Attachment(**each | {"kind": Kind(each["kind"]), "options": tuple(each["options"])})
            for each in row["attachments"] or ()
        ),
        **{name: row[name] for name in _RELATIONS},
    )


def _attachments_to_save(post: Post) -> list[dict[str, Any]] | None:
    """A post without its text keeps no attachments, because expiry finds posts by their text."""
    return [asdict(each) for each in post.attachments] if post.attachments and post.text is not None else None


def rows_to_save(seen: Iterable[Post]) -> list[dict[str, Any]]:
    """One JSON row for each post, sorted by id, so that two transactions lock posts in the same order."""
    by_id = {post.id: post for post in seen}
    return [
        {name: getattr(post, name) for name in ("id", *_RELATIONS, "text", "absence", "unresolved")}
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
    rows = {
        "rows": rows_to_save(seen),
        "people": author_store.rows_to_save(people_in(seen) if people is None else people),
    }
    saved = await db.execute(_LOCK_AND_SAVE if lock_intake else _SAVE, rows)
    return {row.id for row in saved if row.absence == Absence.DELETED}


def people_in(seen: Sequence[Post]) -> list[User]:
    """Authors come last, so that what X says about an author overrides how a post spelt their handle."""
    return [user for post in seen for user in post.tagged] + [post.author for post in seen]


async def get(db: Executor, ids: Collection[str]) -> dict[str, Post]:
    return {row["id"]: read_post(row) for row in (await db.execute(_BY_ID, {"ids": list(ids)})).mappings()}


async def set_conversation(db: Executor, ids: Collection[str], conversation_id: str) -> None:
    await db.execute(update(posts).where(posts.c.id.in_(ids)).values(conversation_id=conversation_id))


async def mark_by_person(db: Executor, post_id: str) -> None:
    await db.execute(update(posts).where(posts.c.id == post_id).values(by_person=True))


async def live_replies_to(db: Executor, parent_ids: Collection[str]) -> list[Post]:
    """The account's replies to these posts, leaving out any that is deleted."""
    own = with_authors(posts).where(posts.c.author_id == BOT_ID, posts.c.absence.is_(None))
    return [read_post(row) for row in (await db.execute(own.where(posts.c.parent_id.in_(parent_ids)))).mappings()]


async def resolve_tag(db: Executor, post_id: str, handle: str, user_id: str) -> None:
    """Stores whose handle this is, because asking X again would cost money."""
    tagged, left = func.array_append(posts.c.tagged_ids, user_id), func.array_remove(posts.c.unresolved, handle)
    await db.execute(update(posts).where(posts.c.id == post_id).values(tagged_ids=tagged, unresolved=left))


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


async def untracked_standalone_posts(db: Executor, since: datetime) -> list[Post]:
    """The account's posts that reply to nothing and are not yet on record as one of `compose`'s."""
    tracked = exists().where(engagements.c.author_id.is_(None), engagements.c.reply_id == posts.c.id)
    own = with_authors(posts).where(posts.c.author_id == BOT_ID, posts.c.parent_id.is_(None), ~tracked)
    return [read_post(row) for row in (await db.execute(own.where(posts.c.created_at >= since))).mappings()]


async def knows_conversation(db: Executor, conversation_id: str) -> bool:
    return bool((await db.execute(select(exists().where(engagements.c.conversation_id == conversation_id)))).scalar())


async def is_in_muted_conversation(db: Executor, post_id: str) -> bool:
    """The old event format has no conversation id, so the posts above this one are asked too."""
    columns = select(posts.c.id, posts.c.parent_id, posts.c.conversation_id)
    chain = columns.where(posts.c.id == post_id).cte(recursive=True)
    chain = chain.union(columns.where(posts.c.id == chain.c.parent_id))
    muted = exists().where(muted_conversations.c.id == func.coalesce(chain.c.conversation_id, chain.c.id))
    return bool((await db.execute(select(muted))).scalar())


async def set_muted(db: Executor, conversation_id: str, *, muted: bool) -> None:
    if muted:
        await db.execute(insert(muted_conversations).values(id=conversation_id).on_conflict_do_nothing())
    else:
        await db.execute(delete(muted_conversations).where(muted_conversations.c.id == conversation_id))
