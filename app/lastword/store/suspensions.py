"""Halts and rate limits. They are stored, so that they bind every process."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Row,
    Select,
    and_,
    bindparam,
    case,
    delete,
    exists,
    func,
    select,
    true,
    update,
)
from sqlalchemy.dialects.postgresql import insert

from lastword.core.failures import HaltCause, Halted, RateLimited
from lastword.core.health import Component
from lastword.store.database import Executor
from lastword.store.sql import SCHEMA, account_text, any_of, fixed
from lastword.store.tables import suspensions

_FIRST_PROBE = timedelta(seconds=30)
_LONGEST_BETWEEN_PROBES = timedelta(minutes=5)
_LONGEST_GAP_IN_A_WAIT = timedelta(minutes=5)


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

    def failure(self) -> Halted | RateLimited:
        return Halted(self.scope, self.halt, self.detail) if self.halt else RateLimited(self.scope, self.until)


_s = suspensions.c
_is_in_force = _s.halt.is_not(None) | (_s.until > func.now())
# A rate limit lapses before the request that renews it is sent, so lapsing does not end the wait. Working does.
_has_not_worked = account_text(
    f"NOT EXISTS (SELECT FROM {SCHEMA}health WHERE link = suspensions.link AND worked_at > suspensions.since)"
)
_is_same_wait = and_(_s.until > func.now() - _LONGEST_GAP_IN_A_WAIT, _has_not_worked)
_IN_FORCE = select(suspensions).where(_s.side == bindparam("side"), _is_in_force).order_by(_s.halt.nulls_last())
_IN_FORCE_ON = _IN_FORCE.where(_s.scope == any_of("scopes"))
# The longer a halt has lasted, the less often it is probed.
_next_probe = func.now() + func.least(func.greatest(func.now() - _s.since, _FIRST_PROBE), _LONGEST_BETWEEN_PROBES)
_is_due_a_probe = (_s.side == fixed(Side.REPLIES)) & _s.halt.is_not(None) & (_s.until <= func.now())
PROBE_IS_DUE = exists().where(_is_due_a_probe)
_CLAIM_PROBES = (
    update(suspensions).where(_is_due_a_probe).values(until=_next_probe, let_through=None).returning(suspensions)
)

_reply_scopes = select(_s.scope).where(_s.side == fixed(Side.REPLIES))
RATE_LIMITED_SCOPES = _reply_scopes.where(_s.halt.is_(None), _s.until > func.now())


def halted_scopes(post_id: ColumnElement[Any]) -> Select[str]:
    """The scopes that are halted for this mention, which leaves out any halt that it has been chosen to test."""
    return _reply_scopes.where(_s.halt.is_not(None), func.coalesce(_s.let_through != post_id, true()))


def _read(row: Row[*tuple[Any, ...]]) -> Suspension:
    halt = row.halt and HaltCause(row.halt)
    return Suspension(row.scope, Component(row.link), halt, row.detail, row.since, row.until, row.let_through)


async def in_force(db: Executor, side: Side, scopes: Sequence[str] | None = None) -> list[Suspension]:
    """Halts come before rate limits."""
    if scopes is None:
        rows = await db.execute(_IN_FORCE, {"side": side})
    else:
        rows = await db.execute(_IN_FORCE_ON, {"side": side, "scopes": list(scopes)})
    return list(map(_read, rows))


async def put(db: Executor, side: Side, component: Component, failure: Halted | RateLimited) -> None:
    """A rate limit never replaces a halt, and never shortens another rate limit."""
    halt = failure.cause if isinstance(failure, Halted) else None
    until = failure.until if isinstance(failure, RateLimited) else func.now() + _FIRST_PROBE
    new = insert(suspensions).values(
        side=side, scope=failure.scope, link=component, halt=halt, detail=str(failure), until=until
    )
    since = case((_is_in_force if halt else _is_in_force | _is_same_wait, _s.since), else_=func.now())
    await db.execute(
        new.on_conflict_do_update(
            index_elements=["side", "scope"],
            set_={
                "link": component,
                "halt": halt,
                "detail": str(failure),
                "since": since,
                "until": case((_s.halt.is_not(None), _next_probe), else_=until),
                "let_through": None,
            },
            where=None if halt else _s.halt.is_(None) & (_s.until < until),
        )
    )


async def lift(db: Executor, scope: str) -> None:
    await db.execute(delete(suspensions).where(_s.scope == scope))


async def probe_soon(db: Executor, scope: str | None = None, *, if_let_through: str | None = None) -> None:
    """Makes every halt due a probe, or only the one on `scope`."""
    due = update(suspensions).where(_s.halt.is_not(None)).values(until=func.now())
    if scope:
        due = due.where(_s.scope == scope)
    await db.execute(due.where(_s.let_through == if_let_through) if if_let_through else due)


async def claim_probes(db: Executor) -> list[Suspension]:
    """Returns the halts that are due a probe, and sets their next one, so that only one process probes.

    The mention of the last probe is released, since the process that had it may have died.
    """
    return list(map(_read, await db.execute(_CLAIM_PROBES)))


async def let_through(db: Executor, scope: str, post_id: str) -> None:
    """`store/replies.py` lifts the halt if X accepts this mention's reply."""
    await db.execute(update(suspensions).where(_s.side == Side.REPLIES, _s.scope == scope).values(let_through=post_id))
