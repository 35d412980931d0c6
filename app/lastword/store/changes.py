"""Follows engagements as they change, without missing one.

A change is stamped when it is written, and seen only when it commits, so changes can appear out of order. A follower is
therefore given only those stamped before the oldest transaction that may still be writing.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import ColumnElement, DateTime, Select, case, cast, column, func, select, true, update
from sqlalchemy.dialects.postgresql import JSONB

from lastword.core.states import UNDER_WAY
from lastword.store.database import Executor
from lastword.store.sql import SCHEMA, account_text
from lastword.store.tables import engagements, plugin_events

_e = engagements.c
_MAX_CATCH_UP = timedelta(days=1)
_MOST_READ_AT_ONCE = 20_000
_SETTLED_UNTIL = account_text(f"""
    SELECT least(statement_timestamp(), min(xact_start)) FROM pg_locks JOIN pg_stat_activity USING (pid)
    WHERE relation = '{SCHEMA}engagements'::regclass AND mode = 'RowExclusiveLock' AND datname = current_database()
""")


async def settled_until(db: Executor) -> datetime:
    """Every change stamped before this moment is visible to the statements that follow."""
    settled: datetime = (await db.execute(_SETTLED_UNTIL)).scalar_one()
    return settled


@dataclass(frozen=True, slots=True)
class Outcome:
    post_id: str
    status: str
    reason: str | None
    at: datetime
    kind: str | None
    topic: str | None


_entry = func.jsonb_array_elements(_e.history).table_valued(column("value", JSONB)).lateral()
_status, _reason = _entry.c.value["status"].astext, _entry.c.value["reason"].astext
_at = cast(_entry.c.value["at"].astext, DateTime(timezone=True))
_topic = case((_e.author_id.is_not(None), _e.topic)).label("topic")


def _outcomes_after(since: datetime | ColumnElement[datetime]) -> Select[*tuple[Any, ...]]:
    return (
        select(_e.post_id, _status.label("status"), _reason.label("reason"), _at.label("at"), _e.kind, _topic)
        .join_from(engagements, _entry, true())
        .where(_e.changed_at > since, _at > since, _status.not_in(UNDER_WAY))
    )


ANY_UNTOLD = _outcomes_after(select(plugin_events.c.told_until).scalar_subquery()).exists()


async def start_following_outcomes(db: Executor) -> None:
    """Plugins begin with the present. After a stop they catch up, by at most a day."""
    told_until = func.coalesce(plugin_events.c.told_until, func.now())
    await db.execute(update(plugin_events).values(told_until=func.greatest(told_until, func.now() - _MAX_CATCH_UP)))


async def untold_outcomes(db: Executor) -> Sequence[Outcome]:
    """The outcomes that the plugins have not been told of, oldest first.

    Finding even the oldest means reading them all, so they are read together and then claimed one by one.
    """
    since = (await db.execute(select(plugin_events.c.told_until))).scalar_one()
    settled = _outcomes_after(since).where(_at < await settled_until(db))
    oldest = settled.order_by(_at).fetch(_MOST_READ_AT_ONCE, with_ties=True)
    return [Outcome(**row) for row in (await db.execute(oldest)).mappings()]


async def claim_outcomes(db: Executor, at: datetime) -> bool:
    """Takes the outcomes of one moment, unless another process has. Every earlier moment must have been tried first."""
    claim = update(plugin_events).where(plugin_events.c.told_until < at).values(told_until=at)
    return bool((await db.execute(claim)).rowcount)
