"""Which authors are with a person, so that the bot does not answer them by itself."""

from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import ColumnElement, Select, and_, func, select, update
from sqlalchemy.dialects.postgresql import insert

from lastword.core.admission import EVERYWHERE
from lastword.store.database import Executor
from lastword.store.tables import takeovers

DURATION = timedelta(hours=24)
_t = takeovers.c
_in_force = _t.until > func.now()


def conversations_of(author_id: ColumnElement[Any]) -> Select[str]:
    return select(_t.conversation_id).where(_t.author_id == author_id, _in_force)


def _covering(author_id: Any, conversation_id: Any) -> ColumnElement[bool]:
    in_scope = (_t.conversation_id == EVERYWHERE) | (_t.conversation_id == conversation_id)
    return and_(_t.author_id == author_id, _in_force, in_scope)


def ends_at(author_id: ColumnElement[Any], conversation_id: ColumnElement[Any]) -> ColumnElement[Any]:
    """Null if the author is not with a person in this conversation."""
    return select(func.max(_t.until)).where(_covering(author_id, conversation_id)).scalar_subquery()


async def begin(db: Executor, author_id: str, conversation_id: str | None, since: datetime | None = None) -> None:
    """With no `conversation_id` it covers all of the author's conversations."""
    until = (since or func.now()) + DURATION
    begun = insert(takeovers).values(author_id=author_id, conversation_id=conversation_id or EVERYWHERE, until=until)
    later = {"until": func.greatest(_t.until, begun.excluded.until)}
    await db.execute(begun.on_conflict_do_update(index_elements=["author_id", "conversation_id"], set_=later))


async def extend(db: Executor, author_id: str, conversation_id: str | None, since: datetime | None = None) -> None:
    """Restarts the clock of any takeover that covers this conversation."""
    later = func.greatest(_t.until, (since or func.now()) + DURATION)
    await db.execute(update(takeovers).where(_covering(author_id, conversation_id)).values(until=later))


async def record_reply(db: Executor, author_id: str, conversation_id: str | None, at: datetime | None = None) -> None:
    """A person has answered this author in this conversation."""
    await extend(db, author_id, conversation_id, at)
    await begin(db, author_id, conversation_id, at)
