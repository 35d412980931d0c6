"""The places that hold other people's text, and the three ways of erasing from all of them.

A test fails if a text, array or JSON column is neither named by a place nor in `tests/erasure/exempt.py`.
"""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from functools import partial

from sqlalchemy.ext.asyncio import AsyncConnection

from lastword.core.errors import NotFound
from lastword.erasure import mentions, people
from lastword.erasure.people import Person
from lastword.store import lessons, rehearsals
from lastword.store.authorship import Authorship, authorship
from lastword.store.cancelling import cancel
from lastword.store.database import UNAVAILABLE, Database, Executor
from lastword.store.every_account import in_every_account
from lastword.store.tables import authors, posts


@dataclass(frozen=True)
class Place:
    columns: dict[str, list[str]]
    """The columns that hold or may quote other people's text, by table."""
    authorship: Sequence[Authorship]
    """Queries that say whom its rows are about."""
    delete_post: Callable[[AsyncConnection, str, str], Awaitable[object]]
    """Takes the post's id and its author's. X sends many deletions, so every statement must use an index."""
    forget: Callable[[AsyncConnection, Person], Awaitable[object]]
    expire: Callable[[Executor, timedelta], Awaitable[object]]


_OWN = [
    # The reply bot: mentions, their threads, and the drafts and notes written about them.
    Place(
        columns={
            "authors": ["name"],
            "posts": ["text", "folded", "attachments"],
            "engagements": [
                "detail",
                "draft",
                "query",
                "topic",
                "translation",
                "warning",
                "writer_reason",
                "attempts",
                "corrections",
            ],
        },
        authorship=[
            authorship(author_id=authors.c.id, handle=authors.c.handle),
            authorship(author_id=posts.c.author_id, post_id=posts.c.id, text=posts.c.text),
        ],
        delete_post=mentions.delete_post,
        forget=lambda tx, person: mentions.forget(tx, person.author_ids),
        expire=mentions.expire,
    ),
    # Lessons that the operator has not accepted. This comes second, because it looks at which posts still have text.
    Place(
        columns={"lessons": ["text"]},
        authorship=[],
        delete_post=lambda tx, post_id, _: lessons.erase_unaccepted_citing(tx, post_id),
        forget=lambda tx, _: lessons.erase_unaccepted(tx),
        expire=lambda db, _: lessons.erase_unaccepted(db),
    ),
    # The rehearsal's copies of past mentions and their threads, and what was drafted for them.
    Place(
        columns={"rehearsal_posts": ["post"], "rehearsal_results": ["result", "before"]},
        authorship=[rehearsals.AUTHORSHIP],
        delete_post=lambda tx, post_id, _: rehearsals.delete_post(tx, post_id),
        forget=lambda tx, person: rehearsals.forget(tx, person.post_ids),
        expire=rehearsals.expire,
    ),
]
_registered: list[Place] = []


def register(*companions: Place) -> None:
    """Sets the places of the companions, which this package does not import."""
    _registered[:] = companions


def all_places() -> list[Place]:
    """Raises if nothing is registered, because erasing from only some places would look like success."""
    if not _registered:
        raise RuntimeError("Call `register_companion_places` before erasing.")
    return [*_OWN, *_registered]


async def delete_post(tx: AsyncConnection, post_id: str, author_id: str) -> None:
    for place in all_places():
        await place.delete_post(tx, post_id, author_id)


async def forget(tx: AsyncConnection, who: str) -> int:
    """Erases `who`, an id or a handle, from every account. Returns how many distinct posts lost their text."""
    person = await people.find(tx, [query for place in all_places() for query in place.authorship], who.lower())
    if person is None:
        other = "handle" if who.isdecimal() else "numeric id"
        raise NotFound("author", who, f"Some people are stored under only a handle or an id, so try their {other}.")
    for place in all_places():
        await in_every_account(tx, partial(place.forget, tx, person))
    return len(person.post_ids_with_text)


async def expire_all(db: Executor, retention: timedelta) -> None:
    for place in all_places():
        await place.expire(db, retention)


@asynccontextmanager
async def keep_expiring(db: Database, retention: timedelta, every_seconds: float = 60) -> AsyncIterator[None]:
    """Expires text before and during a command, because someone who uses only commands has no `serve` to do it."""

    async def repeat() -> None:
        while True:
            await asyncio.sleep(every_seconds)
            with suppress(*UNAVAILABLE):
                await expire_all(db, retention)

    await expire_all(db, retention)
    repeating = asyncio.create_task(repeat())
    try:
        yield
    finally:
        await cancel(repeating)
