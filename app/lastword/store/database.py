"""The connection pool. One statement commits by itself; several go in `transaction()`."""

from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, AbstractContextManager, asynccontextmanager, nullcontext
from copy import copy
from datetime import datetime
from functools import partial
from typing import Any, LiteralString

import psycopg
from sqlalchemy import ColumnElement, CursorResult, Executable, Text, cast, exc, func, select
from sqlalchemy.ext.asyncio import AsyncConnection, create_async_engine
from sqlalchemy.util import greenlet_spawn
from structlog.contextvars import bound_contextvars

from lastword.core.accounts import SCHEMA_PREFIX
from lastword.store.connection import LIFETIME_SECONDS, Connection
from lastword.store.sql import account_name, schema_map

UNAVAILABLE = (exc.OperationalError, exc.InterfaceError, exc.TimeoutError, psycopg.OperationalError)
"""What a statement raises when Postgres is out of reach."""

_PLAN_FOR_REPORTS = select(
    func.set_config("plan_cache_mode", "force_custom_plan", True),
    func.set_config("enable_seqscan", "on", True),
    func.set_config("work_mem", "16MB", True),
)


class Database:
    def __init__(self, url: str, *, pool_size: int = 10) -> None:
        self.url = url
        self.schema: str | None = None
        """None for the first account, whose statements name no schema."""
        # libpq reads the URL itself, so every form that a host issues works unchanged.
        self.engine = create_async_engine(
            "postgresql+psycopg://",
            async_creator=partial(Connection.connect, url),
            isolation_level="AUTOCOMMIT",
            skip_autocommit_rollback=True,
            pool_size=pool_size,
            max_overflow=pool_size,
            pool_timeout=10,
            pool_recycle=LIFETIME_SECONDS,
            pool_use_lifo=True,
            hide_parameters=True,
        )

    def in_schema(self, schema: str | None) -> "Database":
        """An account's view of the same pool. Its statements name the schema, since a pooler leaks `search_path`."""
        if schema == self.schema:
            return self
        other = copy(self)
        other.schema = schema
        other.engine = self.engine.execution_options(schema_translate_map=schema_map(schema))
        return other

    def named_in_logs(self) -> AbstractContextManager[object]:
        """Within this, log lines say which further account they are about."""
        return bound_contextvars(account=self.schema.removeprefix(SCHEMA_PREFIX)) if self.schema else nullcontext()

    async def execute(self, statement: Executable, parameters: Any = None) -> CursorResult[*tuple[Any, ...]]:
        def run() -> CursorResult[*tuple[Any, ...]]:
            with self.engine.sync_engine.connect() as connection:
                return connection.execute(statement, parameters)

        # This does what `async with engine.connect()` does, and saves two greenlets and a task for each statement.
        return await greenlet_spawn(run)

    async def scalar(self, statement: Executable, parameters: Any = None) -> Any:
        return (await self.execute(statement, parameters)).scalar()

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[AsyncConnection]:
        async with self.engine.connect() as connection:
            await connection.execution_options(isolation_level="READ COMMITTED")
            async with connection.begin():
                yield connection

    @asynccontextmanager
    async def report(self) -> AsyncIterator[AsyncConnection]:
        """A transaction for queries over many rows. Each is planned afresh, may scan a table and sorts in memory."""
        async with self.transaction() as tx:
            await tx.execute(_PLAN_FOR_REPORTS)
            yield tx

    async def now(self) -> datetime:
        """The database's clock, which is the one that stored times are compared with."""
        now: datetime = await self.scalar(select(func.now()))
        return now

    async def holds(self, condition: ColumnElement[bool]) -> bool:
        return bool(await self.scalar(select(condition)))

    async def is_up(self) -> bool:
        try:
            await self.execute(select(1))
        except UNAVAILABLE:
            return False
        return True

    async def aclose(self) -> None:
        await self.engine.dispose()


Executor = Database | AsyncConnection


def atomically(db: Executor) -> AbstractAsyncContextManager[AsyncConnection]:
    """The caller's transaction, or else a new one."""
    return db.transaction() if isinstance(db, Database) else nullcontext(db)


def idle_limit(seconds: int) -> Any:
    """A column that frees this transaction's locks if its process freezes while holding them."""
    return func.set_config("idle_in_transaction_session_timeout", f"{seconds}s", True)


def locking(name: ColumnElement[str] | LiteralString, *, idle_seconds: int) -> ColumnElement[bool]:
    """A condition that is always true, and that takes the lock of `lock` within another statement."""
    taken = select(func.pg_advisory_xact_lock(func.hashtext(account_name(name))), idle_limit(idle_seconds)).subquery()
    return select(func.count()).select_from(taken).scalar_subquery() > 0


async def lock(tx: AsyncConnection, name: str, *, idle_seconds: int = 30) -> None:
    """Waits for one of the account's named locks, and holds it until the transaction ends or its process dies."""
    await tx.execute(select(locking(cast(name, Text), idle_seconds=idle_seconds)))
