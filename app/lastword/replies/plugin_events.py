"""Tells the plugins of each outcome, whichever process or command brought it about."""

from datetime import datetime, timedelta
from itertools import groupby
from typing import Any

from sqlalchemy import ColumnElement, DateTime, Select, case, cast, column, func, select, true, update
from sqlalchemy.dialects.postgresql import JSONB

from lastword.core.states import UNDER_WAY
from lastword.plugins.calling import Plugins
from lastword.plugins.hooks import Event
from lastword.store.changes import settled_until
from lastword.store.database import Database
from lastword.store.tables import engagements, plugin_events

_MAX_CATCH_UP = timedelta(days=1)
_MOST_READ_AT_ONCE = 20_000
_e, _told_until = engagements.c, plugin_events.c.told_until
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


ANY_UNTOLD = _outcomes_after(select(_told_until).scalar_subquery()).exists()


async def start_following(db: Database) -> None:
    """Plugins begin with the present. After a stop they catch up, by at most a day."""
    since = func.greatest(func.coalesce(_told_until, func.now()), func.now() - _MAX_CATCH_UP)
    await db.execute(update(plugin_events).values(told_until=since))


async def tell_plugins(db: Database, plugins: Plugins) -> None:
    """The outcomes are read back from the database, so a plugin hears only of what has been committed.

    Finding even the oldest means reading them all. So they are read together, and then claimed moment by moment.
    """
    while True:
        settled = _outcomes_after(await db.scalar(select(_told_until))).where(_at < await settled_until(db))
        untold = (await db.execute(settled.order_by(_at).fetch(_MOST_READ_AT_ONCE, with_ties=True))).all()
        if not untold:
            return
        for at, rows in groupby(untold, key=lambda row: row.at):
            if (await db.execute(update(plugin_events).where(_told_until < at).values(told_until=at))).rowcount:
                for row in rows:
                    event = Event(row.post_id, row.status, row.reason, row.kind, row.topic, plugins.account)
                    await plugins.on_event(event)
