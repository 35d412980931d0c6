"""The people we have seen, and what holds for each."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal

from sqlalchemy import ColumnElement, Insert, Select, bindparam, case, func, select, text, true, tuple_, update
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.ext.asyncio import AsyncConnection

from lastword.core.admission import AuthorRecord
from lastword.core.posts import User
from lastword.store import takeovers
from lastword.store.database import Executor, idle_limit
from lastword.store.ledger import TODAY
from lastword.store.sql import fixed, rows_for
from lastword.store.tables import authors, engagements, is_under_way, ledger

Flag = Literal["blocked", "blocked_on_x", "muted_on_x", "priority"]

PROFILE_DAYS = 7
"""For this long after X has shown us a profile, it is not looked up again and what it says is believed."""

_COLUMNS = ("id", "handle", "name", "automated", "protected")
_given = rows_for(authors, *_COLUMNS, parameter="people")
# A name shows that X sent the profile. Being tagged by someone else gives only a handle.
_seen_on = case((_given.selected_columns.name.is_not(None), TODAY))


def saving(once: ColumnElement[bool]) -> Insert:
    """Saves the `people`. Postgres works out `once` before it locks any of them."""
    inserting = insert(authors).from_select((*_COLUMNS, "profile_seen_on"), _given.add_columns(_seen_on).where(once))
    new, old = inserting.excluded, authors.c
    # X leaves fields out of many objects, so a null keeps what is stored.
    merged = {name: func.coalesce(new[name], old[name]) for name in _COLUMNS if name != "id"}
    # X_HANDLE is kept in lower case and a tag may be typed in any, so neither replaces the spelling that X gave.
    is_respelt = new.name.is_(None) & (func.lower(new.handle) == func.lower(authors.c.handle))
    spelt_by_x = authors.c.name.is_not(None) | (new.handle == func.lower(new.handle))
    merged["handle"] = func.coalesce(case((is_respelt & spelt_by_x, authors.c.handle)), merged["handle"])
    # A copy that leaves out the Automated label does not make a stored label count as recent.
    renews = new.automated.is_not(None) | old.automated.is_not(true())
    merged["profile_seen_on"] = func.coalesce(case((renews, new.profile_seen_on)), old.profile_seen_on)
    differs = tuple_(*(old[name] for name in merged)).is_distinct_from(tuple_(*merged.values()))
    return inserting.on_conflict_do_update(index_elements=["id"], set_=merged, where=differs)


_SAVE = saving(true())
# A scalar subquery is one index lookup for each person. With NOT EXISTS, the planner may read every author.
_stored_handle = select(authors.c.handle).where(authors.c.id == _given.selected_columns.id).scalar_subquery()
_unnamed = insert(authors).from_select(_COLUMNS, _given.where(_stored_handle.is_(None)))
SAVE_MISSING_HANDLES = _unnamed.on_conflict_do_update(index_elements=["id"], set_={"handle": _unnamed.excluded.handle})
"""Takes the same `people` as `saving`, but locks nobody whose handle is already stored."""

_theirs = engagements.alias("theirs")
_their_count = select(func.count()).where(_theirs.c.author_id == authors.c.id)
_a_day_ago = func.now() - text("interval '24 hours'")
_answered_today = _their_count.where(text("theirs.status IN ('posting', 'replied')"), _theirs.c.sent_at > _a_day_ago)
_under_way = _their_count.where(is_under_way(_theirs))
_held_today = _their_count.where(_theirs.c.status == fixed("held"), _theirs.c.received_at > _a_day_ago)
# Reads for a mention are counted as waste, and so is the model if no reply came of it.
_wasted_on_one = select(func.sum(ledger.c.usd)).where(
    ledger.c.post_id == _theirs.c.post_id,
    text("budget = 'replies' AND (item IN ('post_read', 'user_read') OR theirs.status <> 'replied')"),
)
_wasted_today = select(func.coalesce(func.sum(_wasted_on_one.scalar_subquery()), fixed(0))).where(
    _theirs.c.author_id == authors.c.id,
    ~is_under_way(_theirs),
    _theirs.c.cap.is_not(None),
    _theirs.c.received_at > _a_day_ago,
)
_profile_is_recent = (authors.c.profile_seen_on >= TODAY - fixed(PROFILE_DAYS)).is_(True)
IS_BLOCKED = (authors.c.blocked | authors.c.blocked_on_x).label("blocked")
RECORD_COLUMNS = (
    authors.c.opted_out,
    authors.c.consent_post_id,
    authors.c.priority,
    func.array(takeovers.conversations_of(authors.c.id).scalar_subquery()).label("taken_over_in"),
    IS_BLOCKED,
    authors.c.muted_on_x.label("muted"),
    (authors.c.automated & _profile_is_recent).is_(True).label("automated"),
    (authors.c.protected & _profile_is_recent).is_(True).label("protected"),
    (~_profile_is_recent).label("profile_is_due"),
    _answered_today.label("replies_today"),
    (_under_way.scalar_subquery() + _held_today.scalar_subquery()).label("waiting"),
    _wasted_today.label("wasted"),
)

_LOCK = select(idle_limit(10)).where(authors.c.id == bindparam("id")).with_for_update(of=authors)
# It is an insert, because an account may be told of an opt-out before it has had any event from the author.
_CONSENT_COLUMNS = ("opted_out", "consent_post_id")
_consent = insert(authors).from_select(("id", *_CONSENT_COLUMNS), rows_for(authors, "id", *_CONSENT_COLUMNS))
_SAVE_CONSENTS = _consent.on_conflict_do_update(
    index_elements=["id"],
    set_={name: _consent.excluded[name] for name in _CONSENT_COLUMNS},
    where=authors.c.consent_post_id <= _consent.excluded.consent_post_id,
).returning(authors.c.id)


def read_record(row: Mapping[Any, Any]) -> AuthorRecord:
    """Reads a row that has `RECORD_COLUMNS`."""
    return AuthorRecord(**{name: row[name] for name in AuthorRecord.__dataclass_fields__})


async def record_of(db: Executor, author_id: str) -> AuthorRecord:
    row = (await db.execute(select(*RECORD_COLUMNS).where(authors.c.id == author_id))).mappings().first()
    return read_record(row) if row else AuthorRecord()


def rows_to_save(users: Iterable[User]) -> list[dict[str, Any]]:
    """The `people` parameter of `saving`. It is sorted, so that two transactions lock authors in the same order."""
    merged: dict[str, dict[str, Any]] = {}
    for user in users:
        known = {name: value for name in _COLUMNS if (value := getattr(user, name)) is not None}
        merged[user.id] = merged.get(user.id, {}) | known
    return [merged[user_id] for user_id in sorted(merged)]


async def save(db: Executor, users: Iterable[User]) -> None:
    await db.execute(_SAVE, {"people": rows_to_save(users)})


async def save_missing_handles(db: Executor, users: Iterable[User]) -> None:
    await db.execute(SAVE_MISSING_HANDLES, {"people": rows_to_save(users)})


async def save_looked_up(db: Executor, user: User) -> None:
    """Whatever the lookup showed, even nothing, it is not paid for again until the profile is due."""
    await save(db, [user])
    await db.execute(update(authors).where(authors.c.id == user.id).values(profile_seen_on=TODAY))


async def lock(tx: AsyncConnection, author_id: str) -> None:
    """Makes this transaction wait for any other reply, opt-out or block of the same author."""
    await tx.execute(_LOCK, {"id": author_id})


async def save_consents(db: Executor, post_ids: Mapping[str, str], *, opted_out: bool) -> list[str]:
    """Takes each author's post. The highest post id wins, so it returns only the authors with no later one stored."""
    rows = [
        {"id": author_id, "opted_out": opted_out, "consent_post_id": int(post_id)}
        for author_id, post_id in post_ids.items()
    ]
    return list((await db.execute(_SAVE_CONSENTS, {"rows": rows})).scalars())


async def set_flags(db: Executor, author_id: str, flags: dict[Flag, bool]) -> None:
    await db.execute(update(authors).where(authors.c.id == author_id).values(**flags))


def named(who: str) -> Select[str]:
    """Selects by id or lower-case handle. A handle can pass from one account to another, so several may match."""
    return select(authors.c.id).where((func.lower(authors.c.handle) == who) | (authors.c.id == who))
