"""When each component last worked, and what it said when it last failed. All processes share the same rows."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, TableClause, Update, case, func, null, select, union_all, update

from lastword.core.health import FRESH_FOR, USED_ON_DEMAND, Component
from lastword.store.database import Executor
from lastword.store.sql import fixed, read_as, shared
from lastword.store.tables import health

_SHARED = (Component.WORKER, Component.ALERTS)
"""The deployment has one of each of these, however many accounts it has."""
_shared_health = shared(health)
_ALL = union_all(
    select(health).where(health.c.link.not_in(_SHARED)),
    select(_shared_health).where(_shared_health.c.link.in_(_SHARED)),
)


@dataclass(frozen=True, slots=True)
class ComponentRecord:
    worked_at: datetime | None = None
    failing_since: datetime | None = None
    """None if the component has worked since it last failed."""
    failed_at: datetime | None = None
    said: str | None = None


def _table_of(component: Component) -> TableClause:
    return _shared_health if component in _SHARED else health


def marking_worked(component: Component | ColumnElement[str]) -> Update:
    """A name that is given as SQL must be that of one of the account's own components."""
    rows, name = (_table_of(component), fixed(component)) if isinstance(component, Component) else (health, component)
    return update(rows).where(rows.c.link == name).values(worked_at=func.now(), failing_since=null())


async def mark_worked(db: Executor, component: Component) -> None:
    await db.execute(marking_worked(component))


async def mark_failed(db: Executor, component: Component, said: str, *, lasted: float = 0) -> None:
    """`said` is shown to the operator. `lasted` is how many seconds the fault has taken."""
    rows, began = _table_of(component), func.now() - timedelta(seconds=lasted)
    # A failure that follows a long rest begins a new fault, and does not prolong the last one.
    has_rested = rows.c.link.in_(USED_ON_DEMAND) & (rows.c.failed_at < began - FRESH_FOR)
    since = case((has_rested, began), else_=func.least(rows.c.failing_since, began))
    failed = update(rows).values(failing_since=since, failed_at=func.now(), said=said)
    await db.execute(failed.where(rows.c.link == component))


async def mark_recovered(db: Executor, component: Component) -> None:
    """The fault is over, although the component has had nothing to do yet, as when a stream has reconnected."""
    rows = _table_of(component)
    failing = update(rows).where(rows.c.link == component, rows.c.failing_since.is_not(None))
    await db.execute(failing.values(failing_since=None))


async def worked_at(db: Executor, component: Component) -> datetime | None:
    rows = _table_of(component)
    return (await db.execute(select(rows.c.worked_at).where(rows.c.link == component))).scalar()


async def read_all(db: Executor) -> dict[Component, ComponentRecord]:
    return {Component(row["link"]): read_as(ComponentRecord, row) for row in (await db.execute(_ALL)).mappings()}
