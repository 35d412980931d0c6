"""Single facts that every process shares."""

import secrets
from datetime import datetime
from enum import StrEnum

from sqlalchemy import Integer, bindparam, case, cast, delete, func, select
from sqlalchemy.dialects.postgresql import insert

from lastword.store.database import Executor
from lastword.store.tables import state


class Key(StrEnum):
    PAUSED = "paused"
    MODE = "mode"
    """The REPLY_MODE that the service last started in."""
    OPERATOR_TOKEN = "operator_token"
    BOT = "bot"
    """`handle:id`, so that changing X_HANDLE looks the id up afresh."""
    FIRST_START = "first_start"
    POLL_CURSOR = "poll_cursor"
    LAST_POLL = "last_poll"
    LAST_EVENT = "last_event"
    WEBHOOK = "webhook"
    """What X last said of it."""
    GRANT = "grant"
    """The OAuth 2.0 tokens, encrypted."""
    SEEDS = "seeds"
    """Digests of every X_REFRESH_TOKEN that has been taken up."""
    BRIEFED = "briefed"
    """Short digests of the posts in the last briefing."""
    SCOUT_LIST = "scout_list"
    SCOUT_STOP = "scout_stop"
    SCOUT_ENDED = "scout_ended"
    REFUSALS = "refusals"
    """Refusals in unknown wording since the last reply."""


_INSERT = insert(state).values(key=bindparam("k"), value=bindparam("v"))
_PUT = _INSERT.on_conflict_do_update(
    index_elements=["key"], set_={"value": _INSERT.excluded.value, "changed_at": func.now()}
)
_CLEAR = delete(state).where(state.c.key == bindparam("k"))


async def get(db: Executor, key: Key) -> str | None:
    return (await db.execute(select(state.c.value).where(state.c.key == key))).scalar()


async def changed_at(db: Executor, key: Key) -> datetime | None:
    return (await db.execute(select(state.c.changed_at).where(state.c.key == key))).scalar()


async def put(db: Executor, key: Key, value: str = "") -> None:
    await db.execute(_PUT, {"k": key, "v": value})


async def put_once(db: Executor, key: Key, value: str = "") -> None:
    await db.execute(_INSERT.on_conflict_do_nothing(), {"k": key, "v": value})


async def clear(db: Executor, key: Key) -> None:
    await db.execute(_CLEAR, {"k": key})


async def count_up(db: Executor, key: Key, series: str) -> int:
    """How many times in a row this has been called with the same `series`."""
    first = f"{series}:1"
    count = cast(func.split_part(state.c.value, ":", 2), Integer)
    value = case((state.c.value.startswith(f"{series}:"), func.concat(f"{series}:", count + 1)), else_=first)
    statement = _INSERT.on_conflict_do_update(index_elements=["key"], set_={"value": value}).returning(count)
    return int((await db.execute(statement, {"k": key, "v": first})).scalar_one())


async def generated_token(db: Executor) -> str:
    await put_once(db, Key.OPERATOR_TOKEN, secrets.token_urlsafe(32))
    return await get(db, Key.OPERATOR_TOKEN) or ""


async def bot_id(db: Executor, handle: str | None = None) -> str | None:
    """The bot's stored id; given a `handle`, only if it was stored for that one."""
    stored_for, _, user_id = (await get(db, Key.BOT) or "").partition(":")
    return user_id if user_id and handle in (None, stored_for) else None
