"""Passes deliveries to intake. Those that arrive together share one commit, which keeps a burst fast."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import dataclass

from lastword.account.identity import Identity
from lastword.core.events import Event
from lastword.core.posts import PostEvent, User
from lastword.intake.arrivals import Source
from lastword.intake.record import Intake

STORE_TIMEOUT_SECONDS = 4
"""How long a delivery waits to be committed before it is refused."""
MAX_BATCH = 200


@dataclass(frozen=True, slots=True)
class _Waiting:
    bot: User
    events: Sequence[Event]
    committed: asyncio.Future[None]


class Batcher:
    def __init__(self, intake: Intake, identity: Identity, source: Source) -> None:
        self._source = source
        self._intake = intake
        self.identity = identity
        self._waiting: list[_Waiting] = []
        self._draining: asyncio.Task[None] | None = None
        self._committing_since: float | None = None

    @property
    def stuck(self) -> bool:
        """Whether one commit has taken so long that the deliveries behind it are being refused."""
        return self._committing_since is not None and time.monotonic() - self._committing_since > STORE_TIMEOUT_SECONDS

    async def receive(self, bot: User, events: Sequence[Event]) -> None:
        """Returns once the events are committed."""
        waiting = _Waiting(bot, events, asyncio.get_running_loop().create_future())
        self._waiting.append(waiting)
        if self._draining is None or self._draining.done():
            with self._intake.db.named_in_logs():
                self._draining = asyncio.create_task(self._drain())
        await waiting.committed

    async def _drain(self) -> None:
        while self._waiting:
            batch, self._waiting = self._waiting[:MAX_BATCH], self._waiting[MAX_BATCH:]
            events = (event for waiting in batch for event in waiting.events)
            self._intake.worker.note_arrivals(event.post.author.id for event in events if isinstance(event, PostEvent))
            if await self._commit(batch):
                # Each is tried again alone, because the fault may lie with one delivery or a stale connection.
                for waiting in batch:
                    if (error := await self._commit([waiting])) and not waiting.committed.done():
                        waiting.committed.set_exception(error)

    async def _commit(self, batch: list[_Waiting]) -> Exception | None:
        # A request that gave up has already answered 503.
        if batch := [waiting for waiting in batch if not waiting.committed.done()]:
            events = [event for waiting in batch for event in waiting.events]
            self._committing_since = time.monotonic()
            try:
                await self._intake.record(batch[0].bot, events, self._source)
            except Exception as error:
                return error
            finally:
                self._committing_since = None
        for waiting in batch:
            if not waiting.committed.done():
                waiting.committed.set_result(None)
        return None
