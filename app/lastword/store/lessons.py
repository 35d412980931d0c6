"""Stored lessons. Only accepted ones reach the writer. A dropped one is kept, so that it is not offered again."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from sqlalchemy import delete, func, insert, select, update

from lastword.store.database import Executor
from lastword.store.sql import fixed
from lastword.store.tables import lessons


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


async def add_proposal(db: Executor, text: str, post_ids: Sequence[str]) -> None:
    await db.execute(insert(lessons).values(state=State.PROPOSED, text=text, post_ids=post_ids))


async def decide(db: Executor, lesson_id: int, state: State, text: str) -> None:
    await db.execute(
        update(lessons).where(lessons.c.id == lesson_id).values(state=state, text=text, changed_at=func.now())
    )
