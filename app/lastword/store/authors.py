"""The people we have seen, and what holds for each."""

from collections.abc import Collection, Iterable
from typing import Literal

from sqlalchemy import Select, bindparam, func, or_, select, text, tuple_, update
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.ext.asyncio import AsyncConnection

from lastword.core.admission import Standing
from lastword.core.posts import User
from lastword.core.states import UNDER_WAY
from lastword.store.bulk import any_of, fixed, rows_for
from lastword.store.database import Executor, idle_limit
from lastword.store.tables import IS_UNDER_WAY, authors, engagements, ledger

Flag = Literal["blocked", "blocked_on_x", "muted_on_x", "automated"]

_COLUMNS = ("id", "handle", "name", "automated")
_insert = insert(authors).from_select(_COLUMNS, rows_for(authors, *_COLUMNS))
_learnt = {
    "handle": func.coalesce(_insert.excluded.handle, authors.c.handle),
    "name": func.coalesce(_insert.excluded.name, authors.c.name),
    # Most of X's objects leave the label out, so its absence proves nothing.
    "automated": authors.c.automated | _insert.excluded.automated,
}
_SAVE = _insert.on_conflict_do_update(
    index_elements=["id"],
    set_=_learnt,
    where=tuple_(*(authors.c[name] for name in _learnt)).is_distinct_from(tuple_(*_learnt.values())),
)

_theirs = select(func.count()).where(engagements.c.author_id == authors.c.id)
_under_way = engagements.c.status.in_([fixed(status) for status in UNDER_WAY])
_wasted_on_one = select(func.sum(ledger.c.usd)).where(
    ledger.c.post_id == engagements.c.post_id,
    text("purse = 'replies' AND (item IN ('post_read', 'user_read') OR status <> 'replied')"),
)
STANDING = (
    authors.c.opted_out,
    or_(authors.c.blocked, authors.c.blocked_on_x),
    authors.c.muted_on_x,
    authors.c.automated,
    _theirs.where(text("status IN ('posting', 'replied') AND sent_at > now() - interval '24 hours'")).scalar_subquery(),
    _theirs.where(IS_UNDER_WAY).scalar_subquery()
    + _theirs.where(text("status = 'held' AND received_at > now() - interval '24 hours'")).scalar_subquery(),
    select(func.coalesce(func.sum(_wasted_on_one.scalar_subquery()), fixed(0)))
    .where(engagements.c.author_id == authors.c.id, ~_under_way, text("cap IS NOT NULL"))
    .where(text("received_at > now() - interval '24 hours'"))
    .scalar_subquery(),
)
"""The columns of a `Standing`."""
_STANDING = select(authors.c.id, *STANDING).where(authors.c.id == any_of("ids"))

_LOCK = select(idle_limit(10)).where(authors.c.id == bindparam("id")).with_for_update(of=authors)


async def save(db: Executor, users: Iterable[User]) -> None:
    """In a transaction, this also locks each of them, always in the same order."""
    merged: dict[str, User] = {}
    for user in users:
        old = merged.get(user.id, user)
        merged[user.id] = User(
            user.id, user.handle or old.handle, user.name or old.name, user.automated or old.automated
        )
    rows = [{name: getattr(merged[id_], name) for name in _COLUMNS} for id_ in sorted(merged)]
    await db.execute(_SAVE, {"rows": rows})


async def lock(tx: AsyncConnection, author_id: str) -> None:
    """Puts this transaction in order with the author's other replies, opt-outs and blocks."""
    await tx.execute(_LOCK, {"id": author_id})


async def standings(db: Executor, ids: Collection[str]) -> dict[str, Standing]:
    rows = await db.execute(_STANDING, {"ids": list(ids)})
    return {id_: Standing(*rest) for id_, *rest in rows}


async def standing(db: Executor, author_id: str) -> Standing:
    return (await standings(db, [author_id])).get(author_id, Standing())


async def set_consent(db: Executor, author_id: str, post_id: str, *, opted_out: bool) -> bool:
    """Deliveries come in any order, so the highest post id wins. False if that is another."""
    newer = update(authors).where(authors.c.id == author_id, authors.c.consent_post_id <= int(post_id))
    return bool((await db.execute(newer.values(opted_out=opted_out, consent_post_id=int(post_id)))).rowcount)


async def set_flags(db: Executor, author_id: str, flags: dict[Flag, bool]) -> bool:
    return bool((await db.execute(update(authors).where(authors.c.id == author_id).values(**flags))).rowcount)


def named(who: str) -> Select[str]:
    """By id or lower-case handle. A handle can pass from one account to another, so there may be several."""
    return select(authors.c.id).where((func.lower(authors.c.handle) == who) | (authors.c.id == who))


async def matching(db: Executor, who: str) -> list[str]:
    return list((await db.execute(named(who))).scalars())
