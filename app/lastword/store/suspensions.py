"""Halts and rate limits. They are stored, so that they bind every process."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum

from sqlalchemy import bindparam, case, delete, func, select, update
from sqlalchemy.dialects.postgresql import insert

from lastword.core.failures import HaltCause, Halted, RateLimited
from lastword.core.health import Link
from lastword.store.database import Executor
from lastword.store.sql import any_of, fixed
from lastword.store.tables import suspensions

PROBE_EVERY = timedelta(minutes=5)


class Side(StrEnum):
    """The companions' suspensions are kept apart, so that they never stop replies."""

    REPLIES = "replies"
    COMPANIONS = "companions"


@dataclass(frozen=True, slots=True)
class Suspension:
    scope: str
    link: Link
    """The link whose request met it."""
    halt: HaltCause | None
    """None for a rate limit."""
    detail: str
    since: datetime
    until: datetime
    """When a rate limit ends, or when a halt is next probed."""

    def failure(self) -> Halted | RateLimited:
        return Halted(self.scope, self.halt, self.detail) if self.halt else RateLimited(self.scope, self.until)


_s = suspensions.c
_is_in_force = _s.halt.is_not(None) | (_s.until > func.now())
_IN_FORCE = select(suspensions).where(_s.side == bindparam("side"), _is_in_force).order_by(_s.halt.nulls_last())
_IN_FORCE_ON = _IN_FORCE.where(_s.scope == any_of("scopes"))

_reply_scopes = select(_s.scope).where(_s.side == fixed(Side.REPLIES))
HALTED_SCOPES = _reply_scopes.where(_s.halt.is_not(None))
RATE_LIMITED_SCOPES = _reply_scopes.where(_s.halt.is_(None), _s.until > func.now())


async def in_force(db: Executor, side: Side, scopes: Sequence[str] | None = None) -> list[Suspension]:
    """Halts come before rate limits."""
    if scopes is None:
        rows = await db.execute(_IN_FORCE, {"side": side})
    else:
        rows = await db.execute(_IN_FORCE_ON, {"side": side, "scopes": list(scopes)})
    return [
        Suspension(row.scope, Link(row.link), row.halt and HaltCause(row.halt), row.detail, row.since, row.until)
        for row in rows
    ]


async def put(db: Executor, side: Side, link: Link, failure: Halted | RateLimited) -> None:
    """A rate limit never replaces a halt, and never shortens another rate limit."""
    halt = failure.cause if isinstance(failure, Halted) else None
    until = failure.until if isinstance(failure, RateLimited) else func.now() + PROBE_EVERY
    new = insert(suspensions).values(
        side=side, scope=failure.scope, link=link, halt=halt, detail=str(failure), until=until
    )
    since = case((_is_in_force, _s.since), else_=func.now())
    await db.execute(
        new.on_conflict_do_update(
            index_elements=["side", "scope"],
            set_={"link": link, "halt": halt, "detail": str(failure), "until": until, "since": since},
            where=None if halt else _s.halt.is_(None) & (_s.until < until),
        )
    )


async def lift(db: Executor, scope: str) -> None:
    await db.execute(delete(suspensions).where(_s.scope == scope))


async def probe_soon(db: Executor) -> None:
    await db.execute(update(suspensions).where(_s.halt.is_not(None)).values(until=func.now()))


async def claim_probes(db: Executor) -> Sequence[str]:
    """Returns the halted scopes that are due a probe, and sets their next one, so that only one process probes."""
    due = update(suspensions).where(_s.side == Side.REPLIES, _s.halt.is_not(None), _s.until <= func.now())
    return (await db.execute(due.values(until=func.now() + PROBE_EVERY).returning(_s.scope))).scalars().all()
