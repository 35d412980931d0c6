"""Runs one account's pipeline on the job queue.

A job says only "take this author's next mention", and is locked on that author. So one person's mentions go in
order while different people go in parallel, the queue holds no text, and a job that is lost or run twice does no harm.
The job queue gets only the next few jobs, in the order of `store/queue.py`, which keeps its fetch cheap.
"""

import asyncio
import time
from collections.abc import Iterable
from contextlib import suppress

import structlog

from lastword.core.waiting import WaitRule
from lastword.replies.pipeline import Pipeline
from lastword.replies.queue import waiting
from lastword.replies.queue.jobs import JobQueue, queueing_jobs
from lastword.store import queue
from lastword.store.database import UNAVAILABLE, Database

log = structlog.get_logger()

_SECONDS_BETWEEN_REFILLS = 0.05
_AUTHORS_IN_A_BURST = 8
_BURST_SECONDS = 0.3
_MAX_SECONDS_GIVING_WAY = 1
_QUEUE_JOBS = queueing_jobs(queue.READY)


class Worker:
    def __init__(self, db: Database, jobs: JobQueue, pipeline: Pipeline, wait_rule: WaitRule) -> None:
        self._db = db
        self._jobs = jobs
        self._pipeline = pipeline
        self._wait_rule = wait_rule
        self._work_is_left = jobs.add_account(db, self._run_job)
        self._last_posted: dict[str, float] = {}
        self._burst_until = 0.0

    @property
    def burst_is_arriving(self) -> bool:
        return time.monotonic() < self._burst_until

    @property
    def job_queue_size(self) -> int:
        return max(2 * self._jobs.concurrency, 16)

    async def _queue_jobs(self) -> None:
        """Gives jobs to the authors who are next in line."""
        await self._db.execute(_QUEUE_JOBS, {"size": self.job_queue_size})

    async def review_queue(self) -> None:
        """Updates why each mention waits, and queues jobs for waits that have ended, due retries and lost jobs."""
        await waiting.update_reasons(self._db, self._wait_rule)
        await self._queue_jobs()
        await self._jobs.look_for_jobs()

    def note_arrivals(self, author_ids: Iterable[str]) -> None:
        """Work slows down while a burst is arriving.

        X waits for intake's answer but not for a reply, and the budget should not go to the first posts of a burst
        before the rest can be ranked. Authors are counted, so that one person's flood cannot slow down the others.
        """
        now = time.monotonic()
        recent = {author_id: at for author_id, at in self._last_posted.items() if now - at < _BURST_SECONDS}
        self._last_posted = recent | dict.fromkeys(author_ids, now)
        if len(self._last_posted) >= _AUTHORS_IN_A_BURST:
            self._burst_until = now + _BURST_SECONDS

    async def _run_job(self, author_id: str) -> None:
        limit = time.monotonic() + _MAX_SECONDS_GIVING_WAY
        while (wait := min(self._burst_until, limit) - time.monotonic()) > 0:
            await asyncio.sleep(wait)
        try:
            with self._db.named_in_logs():
                await self._pipeline.handle_next(author_id)
        except UNAVAILABLE:
            log.warning("the database is unavailable; the mention will be taken up again")

    async def keep_refilling(self) -> None:
        """Queues the next jobs as others end, which is sooner than the next tick would."""
        while True:
            await self._work_is_left.wait()
            self._work_is_left.clear()
            with suppress(*UNAVAILABLE):
                await self._queue_jobs()
            await asyncio.sleep(_SECONDS_BETWEEN_REFILLS)
