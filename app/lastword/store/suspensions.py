"""Halts and rate limits. They are stored, so that they bind every process.

Those of the X app and of the model's provider are shared: they are kept in the first account's table, and bind every
account.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Any

from sqlalchemy import (
    CTE,
    ColumnElement,
    Executable,
    Select,
    TableClause,
    bindparam,
    case,
    delete,
    exists,
    func,
    select,
    union_all,
    update,
)
from sqlalchemy.dialects.postgresql import insert

from lastword.core.failures import HaltCause, Halted, RateLimited
from lastword.core.health import Component
from lastword.store.database import Executor
from lastword.store.sql import SCHEMA, account_text, any_of, fixed, read_as, shared
from lastword.store.tables import suspensions

_FIRST_PROBE = timedelta(seconds=30)
_LONGEST_BETWEEN_PROBES = timedelta(minutes=5)
_LONGEST_GAP_IN_A_WAIT = timedelta(minutes=5)
_SHARED_SCOPES = "^(model|x|x (app|bearer).*)$"


def _is_shared(scope: str, halt: HaltCause | None) -> bool:
    """Repeated refusals are the account's own in any scope, since its prompt may be what is refused."""
    return bool(re.match(_SHARED_SCOPES, scope)) and halt is not HaltCause.REFUSALS


class Side(StrEnum):
    """The companions' suspensions are kept apart, so that they never stop replies."""

    REPLIES = "replies"
    COMPANIONS = "companions"


@dataclass(frozen=True, slots=True)
class Suspension:
    scope: str
    component: Component
    """The component whose request met it."""
    halt: HaltCause | None
    """None for a rate limit."""
    detail: str
    since: datetime
    """For a rate limit that has been renewed with no success in between, when the first one began."""
    until: datetime
    """When a rate limit ends, or when a halt is next probed."""
    let_through: str | None
    """The id of the one mention that may pass this halt, to test it."""
    is_shared: bool

    def failure(self) -> Halted | RateLimited:
        return Halted(self.scope, self.halt, self.detail) if self.halt else RateLimited(self.scope, self.until)


_shared = shared(suspensions)
_BINDING = {suspensions: ~suspensions.c.is_shared, _shared: _shared.c.is_shared}
"""Which rows of each table bind the account. For the first account, the two tables are the same."""
_s = union_all(*(select(rows).where(binds) for rows, binds in _BINDING.items())).subquery("binding").c
# A rate limit always lapses before the request that renews it is sent. So a wait ends only when a request works.
_has_not_worked = account_text(
    f"NOT EXISTS (SELECT FROM {SCHEMA}health WHERE link = suspensions.link AND worked_at > suspensions.since)"
)
_IN_FORCE = (
    select(*_s)
    .where(_s.side == bindparam("side"), _s.halt.is_not(None) | (_s.until > func.now()))
    .order_by(_s.halt.nulls_last(), func.length(_s.scope))
)
_IN_FORCE_ON = _IN_FORCE.where(_s.scope == any_of("scopes"))


def _table(*, shared: bool) -> TableClause:
    return _shared if shared else suspensions


def _next_probe(rows: TableClause) -> ColumnElement[datetime]:
    """The longer a halt has lasted, the less often it is probed."""
    return func.now() + func.least(func.greatest(func.now() - rows.c.since, _FIRST_PROBE), _LONGEST_BETWEEN_PROBES)


def _is_due_a_probe(rows: TableClause) -> ColumnElement[bool]:
    is_halt = (rows.c.side == fixed(Side.REPLIES)) & rows.c.halt.is_not(None)
    return _BINDING[rows] & is_halt & (rows.c.until <= func.now())


PROBE_IS_DUE, SHARED_PROBE_IS_DUE = (exists().where(_is_due_a_probe(rows)) for rows in _BINDING)

_reply_scopes = select(_s.scope).where(_s.side == fixed(Side.REPLIES))
RATE_LIMITED_SCOPES = _reply_scopes.where(_s.halt.is_(None), _s.until > func.now())


def halted_scopes(post_id: ColumnElement[Any]) -> Select[str]:
    """The scopes that are halted for this mention, which leaves out any halt that it has been chosen to test."""
    return _reply_scopes.where(_s.halt.is_not(None), (_s.let_through == post_id).is_not(True))


def is_let_through(post_id: ColumnElement[Any]) -> ColumnElement[bool]:
    return exists().where(_s.let_through == post_id)


def lifting_those_tested_by(post_ids: Select[Any]) -> list[CTE]:
    """For the statement that records the replies to these mentions."""
    return [delete(rows).where(binds, rows.c.let_through.in_(post_ids)).cte() for rows, binds in _BINDING.items()]


async def _read(db: Executor, statement: Executable, parameters: Any = None) -> list[Suspension]:
    rows = await db.execute(statement, parameters)
    return [read_as(Suspension, {**row, "component": row["link"]}) for row in rows.mappings()]


async def in_force(db: Executor, side: Side, scopes: Sequence[str] | None = None) -> list[Suspension]:
    """Halts come before rate limits, and a wider scope before a narrower one."""
    return await _read(db, _IN_FORCE if scopes is None else _IN_FORCE_ON, {"side": side, "scopes": list(scopes or ())})


async def put(db: Executor, side: Side, component: Component, failure: Halted | RateLimited) -> None:
    """A rate limit never replaces a halt, and never shortens another rate limit."""
    halt = failure.cause if isinstance(failure, Halted) else None
    until = failure.until if isinstance(failure, RateLimited) else func.now() + _FIRST_PROBE
    is_shared = _is_shared(failure.scope, halt)
    rows, key = _table(shared=is_shared), {"side": side, "scope": failure.scope, "is_shared": is_shared}
    cause = {"link": component, "halt": halt, "detail": str(failure)}
    new, old = insert(rows).values(until=until, **key, **cause), rows.c
    is_in_force = old.halt.is_not(None) | (old.until > func.now())
    is_same_wait = (old.until > func.now() - _LONGEST_GAP_IN_A_WAIT) & _has_not_worked
    renewed = cause | {
        "since": case((is_in_force if halt else is_in_force | is_same_wait, old.since), else_=func.now()),
        "until": case((old.halt.is_not(None), _next_probe(rows)), else_=until),
        "let_through": None,
    }
    may_replace = None if halt else old.halt.is_(None) & (old.until < until)
    await db.execute(new.on_conflict_do_update(index_elements=key, set_=renewed, where=may_replace))


async def lift(db: Executor, scope: str, *, shared: bool = False) -> None:
    rows = _table(shared=shared)
    await db.execute(delete(rows).where(_BINDING[rows], rows.c.scope == scope))


async def probe_soon(db: Executor, scope: str | None = None, *, if_let_through: str | None = None) -> None:
    """Makes every halt due a probe, or only the one on `scope`."""
    for rows, binds in _BINDING.items():
        due = update(rows).where(binds, rows.c.halt.is_not(None)).values(until=func.now())
        if scope:
            due = due.where(rows.c.scope == scope)
        await db.execute(due.where(rows.c.let_through == if_let_through) if if_let_through else due)


async def claim_probes(db: Executor, *, shared: bool) -> list[Suspension]:
    """Returns the halts that are due a probe, and sets their next one, so that only one process probes.

    The mention of the last probe is released, since the process that had it may have died.
    """
    rows = _table(shared=shared)
    claimed = update(rows).where(_is_due_a_probe(rows)).values(until=_next_probe(rows), let_through=None)
    return await _read(db, claimed.returning(*rows.c))


async def let_through(db: Executor, halt: Suspension, post_id: str) -> None:
    """`store/replies.py` lifts the halt if X accepts this mention's reply."""
    rows = _table(shared=halt.is_shared)
    tested = update(rows).where(_BINDING[rows], rows.c.side == Side.REPLIES, rows.c.scope == halt.scope)
    await db.execute(tested.values(let_through=post_id))
