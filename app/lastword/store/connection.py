"""One connection to Postgres, for our pool and the job queue's. It closes itself when its answers stop arriving.

A proxy that stops forwarding still acknowledges packets, so TCP's own timeouts never fire. A fixed limit on every
statement would cut off migrations, exports and waits for a lock. So after a silence the server is asked, on a new
connection, whether it is still working on the statement.
"""

import asyncio
import secrets
import socket
import time
from contextlib import suppress
from typing import Any, Self, TypeVar

import psycopg
import structlog
from psycopg.abc import PQGen
from psycopg.conninfo import conninfo_to_dict
from psycopg.pq import TransactionStatus

log = structlog.get_logger()

SILENCE_SECONDS = 3
"""It is below the time that a webhook delivery may take, so that the delivery can be stored on another connection."""
LIFETIME_SECONDS = 600
"""How long a pool keeps a connection. Fly asks for this limit."""
_ASKING_SECONDS = 5
_CONNECT_ARGS: dict[str, Any] = {
    "connect_timeout": 4,
    "prepare_threshold": None,
    # Notice a server that vanished without closing the socket.
    "keepalives_idle": 10,
    "keepalives_interval": 3,
    "keepalives_count": 3,
    "tcp_user_timeout": 20_000,
}
# A session is found by its name, because a pooler passes that on and hides the process id.
_IS_WORKING = """
SELECT FROM pg_stat_activity WHERE application_name = %s
AND (wait_event_type IS DISTINCT FROM 'Client' OR state_change > now() - interval '1 second')
"""
_END_TRANSACTION = """
SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = %s AND xact_start IS NOT NULL
"""

T = TypeVar("T")


class Connection(psycopg.AsyncConnection[Any]):
    is_direct = False
    """False behind a pooler."""
    _url: str
    _name: str
    _heard_at = 0.0
    _watching: asyncio.TimerHandle | asyncio.Task[None]

    @classmethod
    async def connect(cls, conninfo: str = "", **options: Any) -> Self:
        name = f"{conninfo_to_dict(conninfo).get('application_name', 'lastword')!s:.40} {secrets.token_hex(8)}"
        connection = await super().connect(conninfo, **_CONNECT_ARGS | options, application_name=name)
        connection._url, connection._name = conninfo, name
        try:
            await connection._tune()
        except BaseException:
            await connection.close()
            raise
        return connection

    async def _tune(self) -> None:
        """Prepares statements only on a direct connection, because a pooler such as PgBouncer or Neon's may lose them.

        A pooler is recognised by announcing a process id that is not the server's.
        """
        await self.set_autocommit(True)
        if await (await self.execute("SELECT pg_backend_pid()")).fetchone() == (self.info.backend_pid,):
            self.is_direct, self.prepare_threshold = True, 2
            # A prepared statement keeps its plan, and one made while a table was nearly empty would go on scanning it.
            await self.execute("SET enable_seqscan = off; SET jit = off")

    async def wait(self, gen: PQGen[T], *args: Any, **options: Any) -> T:
        """psycopg sends every exchange with the server through this method."""
        self._heard_at = time.monotonic()
        # A timer costs less than a task, and nearly every statement ends before it fires.
        self._watching = asyncio.get_running_loop().call_later(SILENCE_SECONDS, self._start_watching)
        try:
            return await super().wait(self._noting_traffic(gen), *args, **options)
        except psycopg.InternalError as error:
            # psycopg raises this when the server ends the session for idling, or just as it answers a COMMIT.
            if self.broken:
                raise psycopg.OperationalError(str(error)) from error
            raise
        finally:
            self._watching.cancel()

    def _noting_traffic(self, gen: PQGen[T]) -> PQGen[T]:
        try:
            waiting_for = next(gen)
            while True:
                if ready := (yield waiting_for):
                    self._heard_at = time.monotonic()
                waiting_for = gen.send(ready)
        except StopIteration as end:
            result: T = end.value
            return result

    def _start_watching(self) -> None:
        # A connection that listens for notifications has no statement under way, and may be silent for any time.
        if self.pgconn.transaction_status == TransactionStatus.ACTIVE:
            self._watching = asyncio.create_task(self._close_once_stalled())

    def _is_silent(self) -> bool:
        # The margin is for a timer that fires slightly early.
        return time.monotonic() - self._heard_at > SILENCE_SECONDS - 0.5

    async def _close_once_stalled(self) -> None:
        while not (self._is_silent() and await self._is_stalled()):
            await asyncio.sleep(SILENCE_SECONDS)
        log.warning("a database connection stopped answering and was closed")
        # The statement that is waiting then fails as it would if the server had hung up.
        with suppress(OSError), socket.socket(fileno=socket.dup(self.fileno())) as duplicate:
            duplicate.shutdown(socket.SHUT_RDWR)

    async def _is_stalled(self) -> bool:
        """Also ends a stalled transaction on the server, which would otherwise keep its locks."""
        try:
            async with (
                asyncio.timeout(_ASKING_SECONDS),
                await psycopg.AsyncConnection.connect(self._url, autocommit=True, **_CONNECT_ARGS) as other,
            ):
                if (await other.execute(_IS_WORKING, [self._name])).rowcount or not self._is_silent():
                    return False
                await other.execute(_END_TRANSACTION, [self._name])
        except (TimeoutError, psycopg.errors.ConnectionTimeout):
            return self._is_silent()
        except psycopg.Error:
            # A server that has no connection to spare may well be working on the statement.
            return False
        return True
