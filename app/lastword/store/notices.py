"""Reads the open notices. `knowledge/notices.py` changes them."""

from collections.abc import Iterable, Sequence

from sqlalchemy import ColumnElement, DateTime, RowMapping, Text, column, func, select, true
from sqlalchemy.ext.asyncio import AsyncConnection

from lastword.core.formatting import Json
from lastword.core.notices import Notice
from lastword.core.states import ANSWERED
from lastword.store.database import Executor, lock
from lastword.store.sql import as_json, fixed, read_as
from lastword.store.tables import engagements, notices

_n, _sent = notices.c, engagements.alias("sent").c

IS_OPEN = ~_n.ended & (_n.ends_at > func.now())
HAS_RUN_OUT = ~_n.ended & (_n.ends_at <= func.now())
"""Its time is over, and its end has not been recorded yet."""

# The claim of a first reply that a person approved clears its `notice_id`, so these are the automatic ones.
_is_out = _sent.status.in_([fixed(status) for status in ANSWERED]) | _sent.may_be_on_x
_REACHED_X = (_sent.first_sent_at.is_not(None) & _is_out) | _sent.retracted_at.is_not(None)
_replies = select(func.count()).where(_sent.notice_id == _n.id, _REACHED_X).correlate(notices).scalar_subquery()
COLUMNS = (*_n["id", "text", "serious", "ends_at", "version"], _replies.label("replies"))
OPEN: ColumnElement[list[Json]] = as_json(select(*COLUMNS).where(IS_OPEN).order_by(_n.id))
"""The open notices as one column, oldest first. `read_notices` reads it."""


def read_notices(rows: Iterable[Json]) -> tuple[Notice, ...]:
    return tuple(read_as(Notice, row) for row in rows)


async def open_notices(db: Executor) -> tuple[Notice, ...]:
    return read_notices((await db.execute(select(OPEN))).scalar_one())


async def operators_texts(db: Executor) -> Sequence[str]:
    """The open notices' texts, less those from a status page, which someone else may have written."""
    return (await db.execute(select(notices.c.text).where(IS_OPEN, notices.c.incident_id.is_(None)))).scalars().all()


async def latest_changes(db: Executor, limit: int = 20) -> Sequence[RowMapping]:
    """Who opened, changed or ended which notice, newest first."""
    at, words = column("at", DateTime(timezone=True)), [column(name, Text) for name in ("change", "actor", "name")]
    entry = func.jsonb_to_recordset(_n.history).table_valued(at, *words).render_derived(with_types=True)
    latest = select(_n.id, entry).join_from(notices, entry, true()).order_by(entry.c.at.desc())
    return (await db.execute(latest.limit(limit))).mappings().all()


async def lock_and_count_replies(tx: AsyncConnection, notice_id: int, except_post_id: str) -> int:
    """The lock lasts until `tx` ends, so that two workers cannot both take a notice's last reply."""
    await lock(tx, f"notice {notice_id}")
    others = select(func.count()).where(_sent.notice_id == notice_id, _REACHED_X, _sent.post_id != except_post_id)
    return (await tx.execute(others)).scalar_one()
