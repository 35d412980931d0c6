"""Runs recurring tasks. One transaction at each tick asks which have work, so an idle service sends little else."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain

import structlog
from sqlalchemy import ColumnElement, select

from lastword.core.failures import Failure
from lastword.store.cancelling import cancel
from lastword.store.database import UNAVAILABLE, Database
from lastword.store.every_account import visiting

log = structlog.get_logger()

_RETRY_SECONDS = 45
_SECONDS_BETWEEN_STARTS = 0.02
"""Tasks that started together would stay in step, and each would need a database connection of its own."""


@dataclass(frozen=True, eq=False)
class Task:
    """It runs at the start, and again if it fails. It never overlaps itself within a process."""

    name: str
    run: Callable[[], Awaitable[object]]
    when: ColumnElement[bool] | None = None
    """It also runs at each tick at which this holds. The condition must be cheap, and false when all is at rest."""
    every: float | None = None
    """It also runs this many seconds after its last run."""


class Ticker:
    def __init__(self, tasks: Mapping[Database, Sequence[Task]], tick: float) -> None:
        """`tasks` has each account's tasks, under that account's view of the database.

        A task that several accounts list runs only once, when its condition holds for any of them.
        """
        self._tasks = tasks
        self._tick = tick
        self._due = {task: asyncio.Event() for task in chain(*tasks.values())}
        self._asked_about = [task for task in chain(*tasks.values()) if task.when is not None]
        self._questions = {
            db: select(*(task.when.label(None) for task in own if task.when is not None)) for db, own in tasks.items()
        }

    async def run(self, stop: asyncio.Event) -> None:
        running = [asyncio.create_task(self._keep_asking())]
        started: set[Task] = set()
        for db, own in self._tasks.items():
            with db.named_in_logs():
                for place, task in enumerate(own):
                    if task not in started:
                        running.append(asyncio.create_task(self._keep_running(task, place * _SECONDS_BETWEEN_STARTS)))
            started.update(own)
        try:
            await stop.wait()
        finally:
            await cancel(*running)

    async def _keep_asking(self) -> None:
        """Asks the database at each tick which tasks have work.

        While that query fails, and once more afterwards, every task runs, so that an outage gets its alerts.
        """
        failed = False
        while True:
            await asyncio.sleep(self._tick)
            try:
                answers = await self._ask()
            except Exception as error:
                _log_failure("tick", error)
                due, failed = self._asked_about, True
            else:
                due = [task for task, holds in zip(self._asked_about, answers, strict=True) if holds or failed]
                failed = False
            for task in due:
                self._due[task].set()

    async def _ask(self) -> list[bool]:
        (first, question), *others = self._questions.items()
        if not others:
            return list((await first.execute(question)).one())
        answers: list[bool] = []
        async with first.transaction() as tx:
            for db, question in self._questions.items():
                async with visiting(tx, db.schema):
                    answers += (await tx.execute(question)).one()
        return answers

    async def _keep_running(self, task: Task, delay: float) -> None:
        await asyncio.sleep(delay)
        while True:
            longest_wait = task.every
            try:
                await task.run()
            except Exception as error:
                _log_failure(task.name, error)
                longest_wait = min(task.every or _RETRY_SECONDS, _RETRY_SECONDS)
            self._due[task].clear()
            with suppress(TimeoutError):
                async with asyncio.timeout(longest_wait):
                    await self._due[task].wait()


def _log_failure(name: str, error: Exception) -> None:
    if isinstance(error, (Failure, *UNAVAILABLE)):
        log.warning("task postponed", task=name, kind=type(error).__name__)
    else:
        log.exception("task failed", task=name)
