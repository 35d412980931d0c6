"""Stored waits and halts, which bind every process."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum

from sqlalchemy import bindparam, case, delete, func, select, update
from sqlalchemy.dialects.postgresql import insert

from lastword.core.failures import HaltCause, Halted, RateLimited
from lastword.store.bulk import any_of
from lastword.store.database import Executor
from lastword.store.tables import barriers

PROBE_EVERY = timedelta(minutes=5)


class Side(StrEnum):
    """The companions' troubles are kept apart, so that they never stop replies."""

    REPLIES = "replies"
    COMPANIONS = "companions"


@dataclass(frozen=True, slots=True)
class Suspension:
    scope: str
    halt: HaltCause | None
    detail: str
    since: datetime
    until: datetime

    def failure(self) -> Halted | RateLimited:
        return Halted(self.scope, self.halt, self.detail) if self.halt else RateLimited(self.scope, self.until)


_b = barriers.c
_FIELDS = (_b.scope, _b.halt, _b.detail, _b.since, _b.until)
_in_force = _b.halt.is_not(None) | (_b.until > func.now())
_STANDING = select(*_FIELDS).where(_b.side == bindparam("side"), _in_force).order_by(_b.halt.nulls_last())
_STANDING_ON = _STANDING.where(_b.scope == any_of("scopes"))


async def standing(db: Executor, side: Side, scopes: Sequence[str] | None = None) -> list[Suspension]:
    """Halts first."""
    if scopes is None:
        rows = await db.execute(_STANDING, {"side": side})
    else:
        rows = await db.execute(_STANDING_ON, {"side": side, "scopes": list(scopes)})
    return [Suspension(scope, halt and HaltCause(halt), *rest) for scope, halt, *rest in rows]


async def put(db: Executor, side: Side, failure: Halted | RateLimited) -> None:
    """A wait never replaces a halt, nor shortens a wait."""
    halt = failure.cause if isinstance(failure, Halted) else None
    until = failure.until if isinstance(failure, RateLimited) else func.now() + PROBE_EVERY
    new = insert(barriers).values(side=side, scope=failure.scope, halt=halt, detail=str(failure), until=until)
    since = case((_in_force, _b.since), else_=func.now())
    await db.execute(
        new.on_conflict_do_update(
            index_elements=["side", "scope"],
            set_={"halt": halt, "detail": str(failure), "until": until, "since": since},
            where=None if halt else _b.halt.is_(None) & (_b.until < until),
        )
    )


async def lift(db: Executor, scope: str) -> None:
    await db.execute(delete(barriers).where(_b.scope == scope))


async def probe_soon(db: Executor) -> None:
    await db.execute(update(barriers).where(_b.halt.is_not(None)).values(until=func.now()))


async def claim_probes(db: Executor) -> Sequence[str]:
    """The halted scopes that are due a probe. Claiming moves the time on, so only one process probes."""
    due = update(barriers).where(_b.side == Side.REPLIES, _b.halt.is_not(None), _b.until <= func.now())
    return (await db.execute(due.values(until=func.now() + PROBE_EVERY).returning(_b.scope))).scalars().all()
