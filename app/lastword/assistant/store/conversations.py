"""Conversations with the assistant. Answers are stored encrypted, since they may quote bookmarks."""

import json
from dataclasses import dataclass
from datetime import timedelta
from enum import StrEnum
from typing import Any

from cryptography.fernet import InvalidToken
from sqlalchemy import ColumnElement, Row, exists, func, insert, select, update

from lastword.assistant import links
from lastword.assistant.store.read_posts import digest
from lastword.assistant.store.tables import assistant_exchanges, assistant_posts
from lastword.core.posts import storable
from lastword.store.database import Database
from lastword.store.encryption import cipher_for
from lastword.store.sql import any_of

_MOST_LISTED = 50
_e = assistant_exchanges.c


class State(StrEnum):
    WAITING = "waiting"
    ANSWERED = "answered"
    """The model answered, in Markdown."""
    BRIEFED = "briefed"
    """The answer is a briefing: plain text that quotes posts as they are."""
    FAILED = "failed"
    INTERRUPTED = "interrupted"
    ERASED = "erased"


SENTENCES = {
    State.WAITING: "Looking…",
    State.INTERRUPTED: "This was stopped before it was answered. Ask again.",
    State.ERASED: "This answer was erased, because it may quote a post that was deleted or forgotten. Ask again.",
}
"""What stands in for an answer that is not stored."""


@dataclass(frozen=True, slots=True)
class Exchange:
    conversation: str
    task_id: str | None
    question: str
    state: State
    answer: str
    """For a failure, this is its message."""
    links: frozenset[str]
    """The addresses that the model had been shown by then."""


class Conversations:
    def __init__(self, db: Database, secret: str, patience: timedelta) -> None:
        """A question that makes no progress for `patience` counts as interrupted, because its process has died."""
        self._db = db
        self._overdue_at = func.now() + patience
        self._cipher = cipher_for("conversations", secret)

    async def exchanges(self, conversation: str) -> list[Exchange]:
        return await self._latest(_e.conversation == storable(conversation))

    async def tasks(self, task_id: str | None = None) -> list[Exchange]:
        """Returns the exchanges of one A2A task, or the latest of all tasks."""
        return await self._latest(_e.task_id.is_not(None) if task_id is None else _e.task_id == storable(task_id))

    async def begin(self, conversation: str, question: str, task_id: str | None) -> int:
        new = insert(assistant_exchanges).values(
            conversation=storable(conversation),
            task_id=task_id,
            question=question,
            state=State.WAITING,
            overdue_at=self._overdue_at,
        )
        exchange_id: int = (await self._db.execute(new.returning(_e.id))).scalar_one()
        return exchange_id

    async def save(self, exchange_id: int, state: State, shown: set[str], answer: str = "") -> bool:
        """Returns False, and stores nothing, if a post in `shown` has been erased since the question was asked."""
        digests = sorted(map(digest, links.post_ids(shown)))
        read = assistant_posts.c
        newly_erased = exists().where(read.digest == any_of("digests"), read.erased_at >= _e.asked_at)
        encrypted = self._cipher.encrypt(json.dumps([answer, sorted(shown)]).encode()).decode() if answer else None
        saving = (
            update(assistant_exchanges)
            .where(_e.id == exchange_id, _e.state == State.WAITING, ~newly_erased)
            .values(state=state, answer=encrypted, post_digests=digests, overdue_at=self._overdue_at)
        )
        return bool((await self._db.execute(saving, {"digests": digests})).rowcount)

    async def _latest(self, which: ColumnElement[bool]) -> list[Exchange]:
        """Oldest first."""
        query = select(assistant_exchanges, (_e.overdue_at < func.now()).label("is_overdue")).where(which)
        rows = await self._db.execute(query.order_by(_e.id.desc()).limit(_MOST_LISTED))
        return [self._exchange(row) for row in reversed(rows.all())]

    def _exchange(self, row: Row[*tuple[Any, ...]]) -> Exchange:
        state = State.INTERRUPTED if row.state == State.WAITING and row.is_overdue else State(row.state)
        try:
            answer, shown = json.loads(self._cipher.decrypt(row.answer)) if row.answer else (SENTENCES[state], [])
        except InvalidToken:
            state, answer, shown = State.FAILED, "This answer cannot be read, since its encryption key has changed.", []
        return Exchange(row.conversation, row.task_id, row.question, state, answer, frozenset(shown))
