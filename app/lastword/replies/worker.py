"""Job wiring. A job says only "look at this author", and is locked on that author.

So one person's mentions run in order while different people run in parallel, the queue holds no
text, and a job that is lost or run twice does no harm.
"""

import asyncio
from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress
from typing import Any

import procrastinate
import psycopg
import structlog
from procrastinate.exceptions import ConnectorException
from procrastinate.jobs import Job, Status
from procrastinate.manager import JobManager
from psycopg_pool import AsyncConnectionPool
from sqlalchemy.ext.asyncio import AsyncConnection

from lastword.replies.timing import Timing
from lastword.store.database import CONNECT_ARGS, UNAVAILABLE, raw_connection, tune

log = structlog.get_logger()

_TASK = "engage"


class _Manager(JobManager):
    stopping = False

    async def finish_job(self, job: Job, status: Status, delete_job: bool) -> None:
        """A job left `doing` under a live worker would lock its author out for good, so keep trying."""
        while True:
            try:
                return await super().finish_job(job, status, delete_job)
            except ConnectorException as error:
                # Any other error means that it is gone already, as when this worker was presumed dead.
                if self.stopping or not isinstance(error.__cause__, psycopg.OperationalError):
                    return None
                await asyncio.sleep(0.5)


class Jobs:
    def __init__(self, database_url: str, timing: Timing) -> None:
        self._url = database_url
        self._timing = timing
        self._app = procrastinate.App(connector=procrastinate.PsycopgConnector())
        self._manager = self._app.job_manager = _Manager(self._app.connector)
        self.working = False

    async def wake(self, tx: AsyncConnection, author_ids: Collection[str]) -> None:
        if not author_ids:
            return
        jobs = [
            Job(
                queue="default",
                task_name=_TASK,
                lock=author,
                queueing_lock=None,
                task_kwargs={"author_id": author},
            )
            for author in author_ids
        ]
        try:
            await self._manager.batch_defer_jobs_async(jobs, connection=await raw_connection(tx))
        except ConnectorException as error:
            raise error.__cause__ or error from None

    async def work(self, take_next: Callable[[str], Awaitable[bool]], concurrency: int, stop: asyncio.Event) -> None:
        """Run until `stop`, then let work in flight finish."""

        @self._app.task(name=_TASK)
        async def engage(author_id: str) -> None:
            try:
                while not stop.is_set() and await take_next(author_id):
                    pass
            except UNAVAILABLE:
                log.warning("the database is unavailable; the mention will be taken up again")

        pool: AsyncConnectionPool[Any] = AsyncConnectionPool(
            self._url,
            kwargs=CONNECT_ARGS,
            configure=tune,
            min_size=2,
            max_size=4,
            timeout=3,
            reconnect_timeout=3,
            open=False,
        )
        async with pool, self._app.open_async(pool):
            tasks = [
                asyncio.create_task(self._keep_working(pool, concurrency)),
                asyncio.create_task(self._keep_freeing()),
            ]
            await stop.wait()
            self._manager.stopping = True
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    async def _keep_working(self, pool: AsyncConnectionPool[Any], concurrency: int) -> None:
        """Procrastinate's worker exits when Postgres goes away, so start another when it is back."""
        while not self._manager.stopping:
            try:
                await pool.check()
                await self._manager.check_connection_async()
                self.working = True
                await self._app.run_worker_async(
                    concurrency=concurrency,
                    install_signal_handlers=False,
                    delete_jobs="always",
                    # LISTEN does not work behind a pooler, and says nothing when a lock comes free.
                    fetch_job_polling_interval=self._timing.tick / 4,
                    update_heartbeat_interval=self._timing.heartbeat,
                    shutdown_graceful_timeout=self._timing.grace,
                )
            except Exception as error:
                log.warning("the worker stopped and will start again", kind=type(error).__name__)
            self.working = False
            if not self._manager.stopping:
                await asyncio.sleep(self._timing.tick)

    async def _keep_freeing(self) -> None:
        """Procrastinate does not recover a killed worker's jobs. Deleting them lets upkeep queue new ones."""
        while True:
            with suppress(ConnectorException):
                for job in await self._manager.get_stalled_jobs(seconds_since_heartbeat=self._timing.presumed_dead):
                    log.warning("taking over from a worker that stopped answering", job=job.id)
                    await self._manager.finish_job(job, Status.ABORTED, delete_job=True)
            await asyncio.sleep(self._timing.heartbeat)
