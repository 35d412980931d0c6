"""Finds what any account has stored about one person, from their id or any handle that they are stored under."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

from sqlalchemy import select, union_all
from sqlalchemy.ext.asyncio import AsyncConnection

from lastword.store.authorship import Authorship
from lastword.store.every_account import in_every_account
from lastword.store.sql import any_of


@dataclass(frozen=True, slots=True)
class Person:
    author_ids: set[str]
    """A handle can pass from one account to another, so one handle may give several ids."""
    handles: set[str]
    """In lower case."""
    post_ids: set[str]
    post_ids_with_text: set[str]


async def find(tx: AsyncConnection, sources: Iterable[Authorship], who: str) -> Person | None:
    """Some rows have only a handle and some only an id, so each match is followed until it leads to nothing new.

    Past the first step a handle matches only rows that have no id. Otherwise forgetting someone would also erase
    the account that took over their old handle.
    """
    stored = union_all(*sources).subquery()
    row = stored.c
    named = (row.author_id == who) | (row.handle == who)
    linked = (
        (row.author_id == any_of("author_ids"))
        | (row.post_id == any_of("post_ids"))
        | (row.author_id.is_(None) & (row.handle == any_of("handles")))
    )
    person = Person(set(), set(), set(), set())
    while True:
        known = {"author_ids": [*person.author_ids], "handles": [*person.handles], "post_ids": [*person.post_ids]}
        results = await in_every_account(tx, partial(tx.execute, select(stored).where(named | linked), known))
        rows = [each for result in results.values() for each in result]
        found = Person(
            author_ids={each.author_id for each in rows if each.author_id},
            handles={each.handle for each in rows if each.handle},
            post_ids={each.post_id for each in rows if each.post_id},
            post_ids_with_text={each.post_id for each in rows if each.has_text},
        )
        if found == person:
            return person if rows else None
        person = found
