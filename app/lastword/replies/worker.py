"""Runs the engagement service on Procrastinate. Everything that works around Procrastinate is in this file.

A job says only "take this author's next mention", and is locked on that author. So one person's mentions go in
order while different people go in parallel, the queue holds no text, and a job that is lost or run twice does no harm.
Procrastinate gets only the next few jobs, in the order of `store/queue.py`, which keeps its fetch cheap.
"""

import asyncio
import time
from contextlib import suppress
from typing import Any

import procrastinate
import psycopg
import structlog
from procrastinate.exceptions import ConnectorException
from procrastinate.jobs import Job, Status
from procrastinate.manager import JobManager
from psycopg_pool import AsyncConnectionPool
from sqlalchemy import ColumnElement, Integer, bindparam, column, exists, func, literal_column, select, table

from lastword.core.policy import Policy
from lastword.core.waiting import Step, WaitRule
from lastword.replies.service import EngagementService
from lastword.replies.timing import Timing
from lastword.store import queue, snapshots
from lastword.store.database import CONNECT_ARGS, UNAVAILABLE, Database, Executor, tune
from lastword.store.sql import fixed

log = structlog.get_logger()

_TASK = "engage"
_SECONDS_BETWEEN_REFILLS = 0.05
_BURST_SECONDS = 0.15
_MAX_SECONDS_GIVING_WAY = 1

# Procrastinate's own SQL function queues the jobs, so that choosing them and queueing them is one statement.
_jobs = table("procrastinate_jobs", column("lock"), column("status"))
_queued_jobs = select(func.count()).where(_jobs.c.status == fixed("todo")).scalar_subquery()
_next_keys = (
    queue.READY.where(~exists().where(_jobs.c.lock == queue.READY.selected_columns.job_key))
    .limit(func.greatest(bindparam("size", type_=Integer) - _queued_jobs, fixed(0)))
    .subquery()
)
_job: ColumnElement[Any] = literal_column(
    f"ROW('default', '{_TASK}', 0, job_key, NULL, jsonb_build_object('author_id', job_key), NULL)"
    "::procrastinate_job_to_defer_v1"
)
_QUEUE_JOBS = select(func.procrastinate_defer_jobs_v1(func.array_agg(_job))).select_from(_next_keys)


class _Manager(JobManager):
    def __init__(self, connector: procrastinate.BaseConnector) -> None:
        super().__init__(connector)
        self.stopping = False
        self.job_finished = asyncio.Event()

    async def finish_job(self, job: Job, status: Status, delete_job: bool) -> None:
        """Keeps trying, because a job left `doing` under a live worker would lock its author out for good."""
        while True:
            try:
                await super().finish_job(job, status, delete_job)
                break
            except ConnectorException as error:
                # Any other error means that the job is already gone, as when this worker was presumed dead.
                if self.stopping or not isinstance(error.__cause__, psycopg.OperationalError):
                    break
                await asyncio.sleep(0.5)
        if status is Status.SUCCEEDED:
            self.job_finished.set()


class Worker:
    def __init__(
        self,
        db: Database,
        service: EngagementService,
        policy: Policy,
        wait_rule: WaitRule,
        timing: Timing,
        concurrency: int,
    ) -> None:
        self._db = db
        self._service = service
        self._policy = policy
        self._wait_rule = wait_rule
        self._timing = timing
        self._concurrency = concurrency
        self._app = procrastinate.App(connector=procrastinate.PsycopgConnector())
        self._manager = self._app.job_manager = _Manager(self._app.connector)
        self._app.task(name=_TASK)(self._run_job)
        self._burst_until = 0.0
        self.working = False

    async def queue_jobs(self, db: Executor) -> None:
        """Gives jobs to the authors who are next in line. Intake calls it in the transaction that stores a mention."""
        await db.execute(_QUEUE_JOBS, {"size": max(2 * self._concurrency, 16)})

    async def review_queue(self) -> None:
        """Runs every tick. It covers the start and end of a wait, retries that have come due, and lost jobs."""
        conditions = await snapshots.conditions(self._db)
        reasons = {step: self._wait_rule.reason(step, conditions) for step in Step}
        await queue.mark_waiting(self._db, reasons, self._policy.max_age)
        await self.queue_jobs(self._db)

    def give_way_to_intake(self) -> None:
        """Intake shares this process, and X waits for its answer but not for a reply. In a burst, intake goes first."""
        self._burst_until = time.monotonic() + _BURST_SECONDS

    async def _run_job(self, author_id: str) -> None:
        """`author_id` is the row's job key. Jobs that are already stored use this name for it."""
        limit = time.monotonic() + _MAX_SECONDS_GIVING_WAY
        while (wait := min(self._burst_until, limit) - time.monotonic()) > 0:
            await asyncio.sleep(wait)
        try:
            await self._service.handle_next(author_id)
        except UNAVAILABLE:
            log.warning("the database is unavailable; the mention will be taken up again")

    async def run(self, stop: asyncio.Event) -> None:
        """Runs until `stop` is set, and then lets the work in flight finish."""
        pool: AsyncConnectionPool[Any] = AsyncConnectionPool(
            self._db.url,
            kwargs=CONNECT_ARGS,
            configure=tune,
            min_size=2,
            max_size=4,
            timeout=3,
            reconnect_timeout=3,
            open=False,
        )
        async with pool, self._app.open_async(pool):
            loops = (self._keep_working(pool), self._keep_refilling(), self._keep_freeing_stalled_jobs())
            tasks = [asyncio.create_task(loop) for loop in loops]
            await stop.wait()
            self._manager.stopping = True
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    async def _keep_working(self, pool: AsyncConnectionPool[Any]) -> None:
        """Procrastinate's worker exits when Postgres goes away, so another is started when it is back."""
        while not self._manager.stopping:
            try:
                await pool.check()
                await self._manager.check_connection_async()
                self.working = True
                await self._app.run_worker_async(
                    concurrency=self._concurrency,
                    install_signal_handlers=False,
                    delete_jobs="always",
                    # LISTEN does not work behind a pooler, so the worker polls as well.
                    fetch_job_polling_interval=self._timing.tick / 4,
                    update_heartbeat_interval=self._timing.heartbeat,
                    shutdown_graceful_timeout=self._timing.grace,
                )
            except Exception as error:
                log.warning("the worker stopped and will start again", kind=type(error).__name__)
            self.working = False
            if not self._manager.stopping:
                await asyncio.sleep(self._timing.tick)

    async def _keep_refilling(self) -> None:
        while True:
            await self._manager.job_finished.wait()
            self._manager.job_finished.clear()
            with suppress(*UNAVAILABLE):
                await self.queue_jobs(self._db)
            await asyncio.sleep(_SECONDS_BETWEEN_REFILLS)

    async def _keep_freeing_stalled_jobs(self) -> None:
        """Procrastinate does not recover a killed worker's jobs. Once they are deleted, new ones are queued."""
        while True:
            with suppress(ConnectorException):
                for job in await self._manager.get_stalled_jobs(seconds_since_heartbeat=self._timing.presumed_dead):
                    log.warning("taking over from a worker that stopped answering", job=job.id)
                    await self._manager.finish_job(job, Status.ABORTED, delete_job=True)
            await asyncio.sleep(self._timing.heartbeat)
