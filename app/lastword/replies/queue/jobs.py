"""Runs jobs on Procrastinate. Everything that works around Procrastinate is in this file.

All accounts share its tables and one worker for each process. An account has its own queue, task and locks there, and
may take only some of the worker's slots, so that its flood never makes another wait.
"""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

import procrastinate
import psycopg
import structlog
from procrastinate.jobs import Job, Notification, Status
from procrastinate.manager import JobManager, NotificationCallback
from psycopg_pool import AsyncConnectionPool
from sqlalchemy import Integer, Interval, Select, bindparam, column, delete, exists, func, select, table, update
from sqlalchemy.exc import SQLAlchemyError

from lastword.core.health import Component
from lastword.replies.timing import Timing
from lastword.store import health
from lastword.store.cancelling import cancel
from lastword.store.connection import LIFETIME_SECONDS, Connection
from lastword.store.database import UNAVAILABLE, Database
from lastword.store.queue import HAS_WORK
from lastword.store.sql import SCHEMA, account_name, account_text, fixed

log = structlog.get_logger()

_QUEUE, _TASK = "default", "engage"
_ACCOUNTS_AT_FULL_SPEED = 3
"""A process has the slots of at most this many accounts, since more jobs at once would slow down intake."""
_MAX_SECONDS_FOR_A_FETCH = 2
_MAX_SECONDS_WITH_EVERY_SLOT_TAKEN = 600

_jobs = table(
    "procrastinate_jobs", column("id"), column("queue_name"), column("lock"), column("status"), column("worker_id")
)
_workers = table("procrastinate_workers", column("id"), column("last_heartbeat"))
_job = account_text(
    f"ROW('{SCHEMA}{_QUEUE}', '{SCHEMA}{_TASK}', 0, '{SCHEMA}' || job_key, NULL,"
    " jsonb_build_object('author_id', job_key), NULL)::procrastinate_job_to_defer_v1"
)
_FETCH = """
    SELECT *, (SELECT count(*) FROM procrastinate_jobs WHERE status = 'todo') AS waiting
    FROM procrastinate_fetch_job_v2(%(queues)s::varchar[], %(worker_id)s)
"""
_FINISH = delete(_jobs).where(_jobs.c.id == bindparam("job")).returning(HAS_WORK)

_is_this_worker = _workers.c.id == bindparam("this_worker")
_is_alive = _is_this_worker | (_workers.c.last_heartbeat >= func.now() - bindparam("presumed_dead", type_=Interval))
_is_abandoned = (_jobs.c.status == fixed("doing")) & ~exists().where(_workers.c.id == _jobs.c.worker_id, _is_alive)
_beat = update(_workers).where(_is_this_worker).values(last_heartbeat=func.now())
_report = health.marking_worked(Component.WORKER).where(bindparam("working"))
_HEARTBEAT = delete(_jobs).where(_is_abandoned).returning(_jobs.c.id).add_cte(_beat.cte(), _report.cte())
"""It also deletes the jobs of dead workers, which Procrastinate does not recover. New ones are then queued."""


def queueing_jobs(keys: Select[Any]) -> Select[Any]:
    """A statement that gives a job to each of the first `job_key`s that has none, until `size` jobs are waiting.

    It calls Procrastinate's own SQL function, so that choosing the jobs and queueing them is one statement.
    """
    is_waiting = (_jobs.c.status == fixed("todo")) & (_jobs.c.queue_name == account_name(_QUEUE))
    waiting = select(func.count()).where(is_waiting).scalar_subquery()
    next_keys = (
        keys.where(~exists().where(_jobs.c.lock == account_name(keys.selected_columns.job_key)))
        .limit(func.greatest(bindparam("size", type_=Integer) - waiting, fixed(0)))
        .subquery()
    )
    return select(func.procrastinate_defer_jobs_v1(func.array_agg(_job))).select_from(next_keys)


class _Stopping(Exception):
    """Ends Procrastinate's worker, which then lets the jobs in flight finish."""


@dataclass
class _AccountQueue:
    db: Database
    running: int = 0
    work_is_left: asyncio.Event = field(default_factory=asyncio.Event)


class _Manager(JobManager):
    """Procrastinate's worker shows nothing of its state, so this notes it from the calls that the worker makes."""

    def __init__(self, connector: procrastinate.BaseConnector, slots_each: int) -> None:
        super().__init__(connector)
        self._slots_each = slots_each
        self.queues: dict[str, _AccountQueue] = {}
        self._took_the_last = False
        self.stopping = False
        self.worker_id: int | None = None
        self.progressed_at = -math.inf
        self._notified = False
        self._on_notification: NotificationCallback | None = None

    @property
    def slots(self) -> int:
        return self._slots_each * min(len(self.queues), _ACCOUNTS_AT_FULL_SPEED)

    async def listen_for_jobs(self, *, on_notification: NotificationCallback, **options: Any) -> None:
        self._on_notification = on_notification
        await super().listen_for_jobs(on_notification=self.notify, **options)

    async def notify(self, *, channel: str, notification: Notification) -> None:
        self._notified = True
        if self._on_notification:
            await self._on_notification(channel=channel, notification=notification)

    async def register_worker(self) -> int:
        self.worker_id = await super().register_worker()
        return self.worker_id

    async def unregister_worker(self, worker_id: int) -> None:
        # Heartbeats end even if this call fails, so that a job whose fetch was never answered is freed.
        self.worker_id = None
        await super().unregister_worker(worker_id)

    async def fetch_job(self, queues: Iterable[str] | None, worker_id: int) -> Job | None:
        """Procrastinate fetches until it finds nothing. That last fetch is not sent if its answer is already known."""
        if self.stopping:
            # The pool can lose a cancellation that comes while the worker is starting.
            raise _Stopping
        took_the_last, self._took_the_last = self._took_the_last, False
        if took_the_last and not self._notified:
            return None
        # Procrastinate forgets a notification that arrives during a fetch, so that fetch is made again.
        while True:
            self._notified = False
            with_room = [name for name, queue in self.queues.items() if queue.running < self._slots_each]
            row = await self.connector.execute_query_one_async(_FETCH, queues=with_room, worker_id=worker_id)
            if row["id"] or not self._notified:
                break
        self.progressed_at = time.monotonic()
        if row["id"] is None:
            return None
        self.queues[row["queue_name"]].running += 1
        self._took_the_last = row["waiting"] <= 1
        return Job.from_row(row)

    async def finish_job(self, job: Job, status: Status, delete_job: bool) -> None:
        """Keeps trying, because a job left `doing` under a live worker would lock its author out for good."""
        queue = self.queues[job.queue]
        while True:
            try:
                if await queue.db.scalar(_FINISH, {"job": job.id}) and status is Status.SUCCEEDED:
                    queue.work_is_left.set()
                break
            except UNAVAILABLE:
                if self.stopping:
                    break
                await asyncio.sleep(0.5)
        queue.running -= 1
        self.progressed_at = time.monotonic()
        if queue.running == self._slots_each - 1:
            # While this account had no free slot, fetches left its jobs out.
            await self.look_for_jobs()

    async def look_for_jobs(self) -> None:
        await self.notify(channel="", notification={"type": "job_inserted", "job_id": 0})


class JobQueue:
    def __init__(self, db: Database, timing: Timing, concurrency: int) -> None:
        """`concurrency` is the most jobs that one account may run at once."""
        self._db = db
        self._timing = timing
        self._poll_seconds = timing.job_poll
        self.concurrency = concurrency
        # One connection is enough, since jobs are fetched one at a time and are finished through our own pool.
        self._pool = AsyncConnectionPool(
            db.url,
            connection_class=Connection,
            max_lifetime=LIFETIME_SECONDS,
            min_size=1,
            timeout=3,
            reconnect_timeout=3,
            open=False,
        )
        self._app = procrastinate.App(connector=procrastinate.PsycopgConnector())
        self._manager = self._app.job_manager = _Manager(self._app.connector, concurrency)

    def add_account(self, db: Database, run_job: Callable[[str], Awaitable[None]]) -> asyncio.Event:
        """Returns an event that is set when one of its jobs ends while any of its mentions is still under way.

        `run_job` gets the job key in an argument named `author_id`, which is its name in the stored jobs.
        """
        prefix = f"{db.schema}." if db.schema else ""
        self._app.task(name=prefix + _TASK)(run_job)
        queue = self._manager.queues[prefix + _QUEUE] = _AccountQueue(db)
        return queue.work_is_left

    @property
    def working(self) -> bool:
        """Whether jobs are being taken. With a free slot, the worker keeps asking for one."""
        full = sum(queue.running for queue in self._manager.queues.values()) >= self._manager.slots
        limit = _MAX_SECONDS_WITH_EVERY_SLOT_TAKEN if full else self._poll_seconds + _MAX_SECONDS_FOR_A_FETCH
        return self._manager.worker_id is not None and time.monotonic() - self._manager.progressed_at < limit

    async def look_for_jobs(self) -> None:
        """Makes the worker fetch now, in case the connection that listens has stalled."""
        await self._manager.look_for_jobs()

    async def run(self, stop: asyncio.Event) -> None:
        """Runs until `stop` is set, and then lets the jobs in flight finish."""
        async with self._pool, self._app.open_async(self._pool):
            working, beating = map(asyncio.create_task, (self._keep_working(), self._keep_sending_heartbeats()))
            await stop.wait()
            self._manager.stopping = True
            # A second cancellation would abandon the jobs in flight. Heartbeats go on until the last has ended.
            working.cancel()
            await asyncio.wait([working])
            await cancel(beating)

    async def _keep_working(self) -> None:
        """Procrastinate's worker exits when Postgres goes away, so another is started when it is back."""
        while not self._manager.stopping:
            try:
                await self._pool.check()
                async with self._pool.connection() as connection:
                    can_listen = connection.is_direct  # LISTEN does not work behind a pooler.
                self._poll_seconds = self._timing.job_poll_while_listening if can_listen else self._timing.job_poll
                await self._app.run_worker_async(
                    concurrency=self._manager.slots,
                    install_signal_handlers=False,
                    delete_jobs="always",
                    fetch_job_polling_interval=self._poll_seconds,
                    update_heartbeat_interval=3600,
                    shutdown_graceful_timeout=self._timing.grace,
                )
            except _Stopping:
                return
            except Exception as error:
                log.warning("the worker stopped and will start again", kind=type(error).__name__)
                # What broke one connection has often broken the rest, and each stalled one takes seconds to notice.
                with suppress(psycopg.Error):
                    await self._pool.drain()
            if not self._manager.stopping:
                await asyncio.sleep(self._timing.tick)

    async def _keep_sending_heartbeats(self) -> None:
        """Procrastinate stops its heartbeats as shutdown begins, so another process would redo the jobs in flight."""
        presumed_dead = timedelta(seconds=self._timing.presumed_dead)
        while True:
            # A worker that is starting, or whose last heartbeat failed, is reported as soon as it can be.
            wait = self._timing.tick / 2
            if (worker_id := self._manager.worker_id) is not None:
                values = {"this_worker": worker_id, "working": self.working, "presumed_dead": presumed_dead}
                try:
                    for job in await self._db.execute(_HEARTBEAT, values):
                        log.warning("taking over from a worker that stopped answering", job=job.id)
                    wait = self._timing.heartbeat
                except (SQLAlchemyError, *UNAVAILABLE) as error:
                    log.warning("heartbeat failed", kind=type(error).__name__)
            await asyncio.sleep(wait)
