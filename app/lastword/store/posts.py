"""Our own copy of the posts we have seen, which spares paid reads from X."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import (
    Numeric,
    Row,
    Select,
    Text,
    bindparam,
    case,
    cast,
    delete,
    exists,
    func,
    null,
    select,
    true,
    union_all,
    update,
)
from sqlalchemy.dialects.postgresql import insert

from lastword.core.guards import RECENT
from lastword.core.posts import Absence, Post, User
from lastword.core.states import Status
from lastword.store import authors as author_store
from lastword.store.bulk import any_of, fixed, rows_for
from lastword.store.database import Executor
from lastword.store.tables import authors, engagements, muted_conversations, posts

MAX_DEPTH = 500
_PLACE = ("edit_of", "conversation_id", "parent_id", "parent_author_id", "quoted_id", "created_at")
_COLUMNS = ("id", "author_id", *_PLACE, "tagged_ids", "unresolved", "text", "absence")

_insert = insert(posts).from_select(_COLUMNS, rows_for(posts, *_COLUMNS))
_new = _insert.excluded
_erased = posts.c.absence.in_([fixed(Absence.DELETED), fixed(Absence.FORGOTTEN)])
_SAVE = _insert.on_conflict_do_update(
    index_elements=["id"],
    set_={
        **{name: func.coalesce(posts.c[name], _new[name]) for name in _PLACE},
        "author_id": case((posts.c.created_at.is_(None), _new.author_id), else_=posts.c.author_id),
        "tagged_ids": case((func.cardinality(_new.tagged_ids) > fixed(0), _new.tagged_ids), else_=posts.c.tagged_ids),
        "unresolved": _new.unresolved,
        # A redelivery must not bring back what was erased, nor a cut copy replace a whole one.
        "text": case((_erased, null()), (_new.text.is_not(None), func.coalesce(posts.c.text, _new.text))),
        "absence": case((_erased, posts.c.absence), else_=_new.absence),
        "seen_at": case((posts.c.text.is_(None), func.now()), else_=posts.c.seen_at),
    },
).returning(posts.c.id, posts.c.absence)


def _with_authors(source: Any) -> Select[Any]:
    author = select(authors.c.handle, authors.c.name, authors.c.automated)
    # The limit makes it one index lookup a post, whatever the planner guesses of the chain's length.
    author = author.where(authors.c.id == source.c.author_id).limit(fixed(1))
    return select(source, found := author.lateral()).outerjoin_from(source, found, true())


_start = select(posts, fixed(1).label("depth")).where(posts.c.id == bindparam("id")).cte(recursive=True)
_ancestors = _start.union_all(
    select(posts, _start.c.depth + fixed(1)).where(posts.c.id == _start.c.parent_id, _start.c.depth < fixed(MAX_DEPTH))
)
_CHAIN = _with_authors(_ancestors).order_by(_ancestors.c.depth.desc())
_BY_ID = _with_authors(posts).where(posts.c.id == any_of("ids"))

_parents = posts.alias()
_parents_conversation = select(_parents.c.conversation_id).where(_parents.c.id == posts.c.parent_id)
_ANSWERS = union_all(
    select(posts.c.parent_id, posts.c.id).where(
        posts.c.author_id == bindparam("bot"),
        posts.c.parent_author_id == bindparam("author"),
        func.coalesce(_parents_conversation.scalar_subquery(), posts.c.conversation_id) == bindparam("conversation"),
    ),
    select(engagements.c.target_id, cast(null(), Text)).where(
        engagements.c.author_id == bindparam("author"),
        engagements.c.conversation_id == bindparam("conversation"),
        engagements.c.status == fixed(Status.POSTING),
    ),
    select(cast(null(), Text), cast(null(), Text)).where(
        exists().where(muted_conversations.c.id == bindparam("conversation"))
    ),
)
_RECENT = (
    select(posts.c.text)
    .where(posts.c.author_id == bindparam("bot"), posts.c.text.is_not(None))
    .order_by(posts.c.seen_at.desc())
    .limit(fixed(RECENT))
)


@dataclass(frozen=True, slots=True)
class Conversation:
    """What the bot has done for one author in one conversation."""

    answered: dict[str, str | None]
    """The ids of their posts that have a reply, each with the reply's id, or None while it is being sent."""
    muted: bool


def _post(row: Row[*tuple[Any, ...]]) -> Post:
    return Post(
        id=row.id,
        author=User(row.author_id, row.handle, row.name, bool(row.automated)),
        text=row.text,
        tagged=tuple(map(User, row.tagged_ids)),
        unresolved=tuple(row.unresolved),
        absence=Absence(row.absence) if row.absence else None,
        **{name: getattr(row, name) for name in _PLACE},
    )


async def save(db: Executor, seen: Sequence[Post], *, with_people: bool = True) -> set[str]:
    """Returns the ids among them that are known to be deleted."""
    if not seen:
        return set()
    if with_people:
        await author_store.save(db, people_in(seen))
    rows = {
        post.id: {name: getattr(post, name) for name in ("id", *_PLACE, "text", "absence", "unresolved")}
        | {
            "author_id": post.author.id,
            "created_at": post.created_at and post.created_at.isoformat(),
            "tagged_ids": [user.id for user in post.tagged],
        }
        for post in seen
    }
    saved = await db.execute(_SAVE, {"rows": [rows[id_] for id_ in sorted(rows)]})
    return {id_ for id_, absence in saved if absence == Absence.DELETED}


def people_in(seen: Sequence[Post]) -> list[User]:
    """Authors come last, so that what X says of an author outranks how a post spelt their handle."""
    return [user for post in seen for user in post.tagged] + [post.author for post in seen]


async def chain(db: Executor, post_id: str) -> list[Post]:
    """The post and the ancestors that we hold, oldest first."""
    return [_post(row) for row in await db.execute(_CHAIN, {"id": post_id})]


async def get(db: Executor, ids: Collection[str]) -> dict[str, Post]:
    return {row.id: _post(row) for row in await db.execute(_BY_ID, {"ids": list(ids)})}


async def set_conversation(db: Executor, ids: Collection[str], conversation_id: str) -> None:
    await db.execute(update(posts).where(posts.c.id.in_(ids)).values(conversation_id=conversation_id))


async def resolve(db: Executor, post_id: str, handle: str, user_id: str) -> None:
    """Keep whose handle this is, as asking X is paid for."""
    tagged, left = func.array_append(posts.c.tagged_ids, user_id), func.array_remove(posts.c.unresolved, handle)
    await db.execute(update(posts).where(posts.c.id == post_id).values(tagged_ids=tagged, unresolved=left))


async def follow_edit(db: Executor, edit: Post) -> None:
    """Earlier versions now read as this one does."""
    versions = (posts.c.id == edit.edit_of) | (posts.c.edit_of == edit.edit_of)
    earlier = versions & (cast(posts.c.id, Numeric) < int(edit.id))
    await db.execute(update(posts).where(earlier, posts.c.text.is_not(None)).values(text=edit.text))


async def newer_version(db: Executor, first_id: str, than: str) -> str | None:
    number = cast(posts.c.id, Numeric)
    later = select(posts.c.id).where(posts.c.edit_of == first_id, number > int(than))
    return (await db.execute(later.order_by(number.desc()))).scalar()


async def conversation(db: Executor, conversation_id: str, author_id: str, bot_id: str) -> Conversation:
    found = await db.execute(_ANSWERS, {"conversation": conversation_id, "author": author_id, "bot": bot_id})
    # A reply that is known outranks one being sent. The row with no parent says "muted".
    answered = dict(sorted((tuple(row) for row in found), key=lambda row: row[1] is not None))
    return Conversation({parent: reply for parent, reply in answered.items() if parent}, None in answered)


async def latest_texts(db: Executor, bot_id: str) -> list[str]:
    return list((await db.execute(_RECENT, {"bot": bot_id})).scalars())


async def knows_conversation(db: Executor, conversation_id: str) -> bool:
    return bool((await db.execute(select(exists().where(engagements.c.conversation_id == conversation_id)))).scalar())


async def set_muted(db: Executor, conversation_id: str, *, muted: bool) -> None:
    if muted:
        await db.execute(insert(muted_conversations).values(id=conversation_id).on_conflict_do_nothing())
    else:
        await db.execute(delete(muted_conversations).where(muted_conversations.c.id == conversation_id))
