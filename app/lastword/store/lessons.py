"""Stored lessons. Only accepted ones reach the writer. A dropped one is kept, so that it is not offered again."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from sqlalchemy import delete, exists, func, insert, select, update

from lastword.core.posts import GONE
from lastword.store.database import Executor
from lastword.store.sql import fixed
from lastword.store.tables import engagements, lessons, posts


class State(StrEnum):
    PROPOSED = "proposed"
    ACCEPTED = "accepted"
    DROPPED = "dropped"


@dataclass(frozen=True, slots=True)
class Lesson:
    id: int
    state: State
    text: str
    post_ids: Sequence[str]
    """The mentions whose corrections led to it."""


ACCEPTED_TEXTS = select(lessons.c.text).where(lessons.c.state == fixed(State.ACCEPTED)).order_by(lessons.c.id)


async def accepted_texts(db: Executor) -> list[str]:
    return list((await db.execute(ACCEPTED_TEXTS)).scalars())


async def every(db: Executor) -> list[Lesson]:
    """Oldest first."""
    rows = await db.execute(select(lessons).order_by(lessons.c.id))
    return [Lesson(row.id, State(row.state), row.text, row.post_ids) for row in rows]


async def clear_proposals(db: Executor) -> None:
    await db.execute(delete(lessons).where(lessons.c.state == State.PROPOSED))


async def add(db: Executor, state: State, text: str, post_ids: Sequence[str]) -> None:
    await db.execute(insert(lessons).values(state=state, text=text, post_ids=post_ids))


async def decide(db: Executor, lesson_id: int, state: State, text: str) -> None:
    await db.execute(
        update(lessons).where(lessons.c.id == lesson_id).values(state=state, text=text, changed_at=func.now())
    )


_cited = exists().where(engagements.c.post_id == func.any(lessons.c.post_ids))
_absence = select(posts.c.absence).where(posts.c.id == engagements.c.target_id).correlate(engagements).scalar_subquery()


async def erase_unaccepted(db: Executor) -> None:
    """Erases the model's wording where nobody has approved it, since it may paraphrase a post that has been erased.

    A deletion or a `forget` takes every such lesson that cites the post. Expiry takes only undecided proposals, once
    all of their posts have expired, so that what the operator dropped is not offered again each day.
    """
    withdrawn = _cited.where(_absence.in_(GONE))
    expired = (lessons.c.state == State.PROPOSED) & ~_cited.where(_absence.is_(None))
    await db.execute(delete(lessons).where(lessons.c.state != State.ACCEPTED, withdrawn | expired))


async def erase_unaccepted_citing(db: Executor, post_id: str) -> None:
    """Does the same for one deleted post, in any of its versions, without looking up every cited post."""
    first_id = func.coalesce(select(posts.c.edit_of).where(posts.c.id == post_id).scalar_subquery(), post_id)
    await db.execute(delete(lessons).where(lessons.c.state != State.ACCEPTED, first_id == func.any(lessons.c.post_ids)))
