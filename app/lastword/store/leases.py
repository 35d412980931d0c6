"""The one way to say that only one process does something. A lease is a row, which is made when it is first taken.

A session's lock would not work behind PgBouncer, or end when its process freezes.
"""

import asyncio
import secrets
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import LiteralString

from sqlalchemy import ColumnElement, TableClause, delete, exists, false, func, select, update
from sqlalchemy.dialects.postgresql import insert

from lastword.store.cancelling import cancel
from lastword.store.database import UNAVAILABLE, Executor
from lastword.store.sql import fixed, shared
from lastword.store.tables import leases

_RUN_SECONDS = 6
"""How long a run outlives its process."""
_NEVER = false()


def _in(seconds: float) -> ColumnElement[datetime]:
    return func.now() + timedelta(seconds=seconds)


@dataclass(frozen=True)
class Lease:
    """Recurring work needs only `run` and `is_due`. Work that never ends uses `take` and `renew`."""

    name: LiteralString
    table: TableClause = leases
    """Each account has its own lease, unless this is the table that they share."""

    @property
    def is_held(self) -> ColumnElement[bool]:
        return exists().where(self._row, self.table.c.held_until > func.now())

    @property
    def is_due(self) -> ColumnElement[bool]:
        """Whether `run` would start now."""
        return ~exists().where(self._row, func.greatest(self.table.c.held_until, self.table.c.due_at) > func.now())

    @property
    def taken_at(self) -> ColumnElement[datetime]:
        return select(self.table.c.taken_at).where(self._row).correlate(None).scalar_subquery()

    @property
    def _row(self) -> ColumnElement[bool]:
        return self.table.c.name == fixed(self.name)

    async def run(
        self,
        db: Executor,
        work: Callable[[], Awaitable[object]],
        *,
        every: float,
        retry: float,
        early_if: ColumnElement[bool] = _NEVER,
    ) -> None:
        """Does the work if it is due and no process is at it.

        It is next due `every` seconds after it has worked. If it raises or its process dies, it is due `retry` seconds
        after it began.
        """
        if not (holder := await self.take(db, _RUN_SECONDS, due_in=retry, early_if=early_if)):
            return
        renewing, due_in = asyncio.create_task(self._keep_renewing(db, holder)), None
        try:
            await work()
            due_in = every
        finally:
            await cancel(renewing)
            await self.renew(db, holder, 0, due_in=due_in)

    async def set_due(self, db: Executor, seconds: float = 0) -> None:
        await db.execute(update(self.table).where(self._row).values(due_at=_in(seconds)))

    async def take(
        self, db: Executor, seconds: float, *, due_in: float = 0, early_if: ColumnElement[bool] = _NEVER
    ) -> str | None:
        """Returns the new holder's name, or None if the lease is held or not due."""
        holder, old = secrets.token_hex(8), self.table.c
        taken = {"holder": holder, "taken_at": func.now(), "held_until": _in(seconds), "due_at": _in(due_in)}
        free = (old.held_until <= func.now()) & ((old.due_at <= func.now()) | early_if)
        row = insert(self.table).values(name=self.name, **taken)
        taking = row.on_conflict_do_update(index_elements=["name"], set_=taken, where=free)
        return (await db.execute(taking.returning(old.holder))).scalar()

    async def renew(self, db: Executor, holder: str, seconds: float, *, due_in: float | None = None) -> bool:
        """Zero `seconds` releases it. Returns False if another process has taken the lease."""
        renewed = update(self.table).where(self._row, self.table.c.holder == holder).values(held_until=_in(seconds))
        return bool((await db.execute(renewed if due_in is None else renewed.values(due_at=_in(due_in)))).rowcount)

    async def forget(self, db: Executor) -> bool:
        """Returns whether a process held the lease before, and none does now."""
        has_ended = self.table.c.holder.is_not(None) & (self.table.c.held_until <= func.now())
        return bool((await db.execute(delete(self.table).where(self._row, has_ended))).rowcount)

    async def _keep_renewing(self, db: Executor, holder: str) -> None:
        while True:
            await asyncio.sleep(_RUN_SECONDS / 4)
            with suppress(*UNAVAILABLE):
                await self.renew(db, holder, _RUN_SECONDS)


STREAM = Lease("stream", shared(leases))
"""One stream serves every account."""
