"""Lets webhook deliveries in. Those that arrive together share one commit, which is what keeps a burst fast."""

import asyncio
import time
from dataclasses import dataclass

import structlog

from lastword.account.identity import Identity
from lastword.core.events import Delivery
from lastword.core.posts import PostEvent, User
from lastword.intake.record import Intake

log = structlog.get_logger()

_MAX_BATCH = 200
_CROWD = 8
_CROWD_SECONDS = 0.15
_GIVE_WAY_SECONDS = 1


class NotReady(Exception):
    pass


@dataclass(frozen=True, slots=True)
class _Waiting:
    bot: User
    delivery: Delivery
    committed: asyncio.Future[None]


class Batcher:
    def __init__(self, intake: Intake, identity: Identity) -> None:
        self._intake = intake
        self._identity = identity
        self._waiting: list[_Waiting] = []
        self._draining: asyncio.Task[None] | None = None
        self._crowded_until = 0.0

    async def give_way(self) -> None:
        """Workers share this process. In a burst they ease off: X waits for the 200, and not for the reply."""
        limit = time.monotonic() + _GIVE_WAY_SECONDS
        while (wait := min(self._crowded_until, limit) - time.monotonic()) > 0:
            await asyncio.sleep(wait)

    async def receive(self, delivery: Delivery) -> None:
        """Returns once the delivery is committed, or is known to be of no use."""
        if not delivery.events:
            return
        bot = await self._identity.without_asking(delivery)
        if bot is None:
            raise NotReady("The bot's user id is not known yet.")
        if delivery.account_id not in (None, bot.id):
            log.info("event for another account dropped")
            return
        waiting = _Waiting(bot, delivery, asyncio.get_running_loop().create_future())
        self._waiting.append(waiting)
        if self._draining is None or self._draining.done():
            self._draining = asyncio.create_task(self._drain())
        await waiting.committed

    async def _drain(self) -> None:
        while self._waiting:
            batch, self._waiting = self._waiting[:_MAX_BATCH], self._waiting[_MAX_BATCH:]
            # A crowd, not a flood: one author must not be able to slow the replies to others.
            events = (event for waiting in batch for event in waiting.delivery.events)
            if len({event.post.author.id for event in events if isinstance(event, PostEvent)}) >= _CROWD:
                self._crowded_until = time.monotonic() + _CROWD_SECONDS
            if await self._commit(batch):
                # Again, one by one: the fault may be one delivery's, or a connection that had gone stale.
                for waiting in batch:
                    if (error := await self._commit([waiting])) and not waiting.committed.done():
                        waiting.committed.set_exception(error)

    async def _commit(self, batch: list[_Waiting]) -> Exception | None:
        # A request that gave up has already answered 503.
        if batch := [waiting for waiting in batch if not waiting.committed.done()]:
            events = [event for waiting in batch for event in waiting.delivery.events]
            try:
                await self._intake.record(batch[0].bot, events, "webhook")
            except Exception as error:
                return error
        for waiting in batch:
            if not waiting.committed.done():
                waiting.committed.set_result(None)
        return None
