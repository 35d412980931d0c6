"""Feeds X's stream to intake. Every process runs this, and the one that has the lease connects."""

import asyncio
import math
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import aclosing, suppress
from enum import Enum, auto
from itertools import compress
from typing import NamedTuple

import structlog

from lastword.account.identity import Identity
from lastword.account.subscriptions import Subscriber
from lastword.core.events import Delivery
from lastword.core.failures import Failure, RateLimited, Refused
from lastword.core.health import Component
from lastword.intake.batching import MAX_BATCH
from lastword.intake.routing import NotReady, Router
from lastword.replies.timing import Timing
from lastword.store import health, leases
from lastword.store.cancelling import cancel
from lastword.store.database import UNAVAILABLE, Database
from lastword.x.stream import BadLine, Disconnected, read_stream
from lastword.x.transport import Transport

log = structlog.get_logger()

_MAX_UNSTORED = 10_000
_RELEASE_SECONDS = 2
_QUIET_SECONDS = 0.5
_MAX_SECONDS_READING_AFTER_STOP = 6


class Backoff:
    """X's schedule for trying again, which is different for each kind of failure."""

    def __init__(self, timing: Timing) -> None:
        self._timing = timing
        self._tries: Counter[str] = Counter()

    def after(self, error: Exception) -> float:
        if isinstance(error, Disconnected):
            return self._timing.stream_network_retry * min(self._count("network"), 64)
        if isinstance(error, RateLimited) or (isinstance(error, Refused) and error.status == 429):
            return self._timing.stream_limit_retry * 2.0 ** min(self._count("limit"), 4)
        return self._timing.stream_http_retry * 2.0 ** min(self._count("http"), 6)

    def reset(self) -> None:
        self._tries.clear()

    def _count(self, kind: str) -> int:
        """Counts a failure, and returns how many of its kind came before it."""
        self._tries[kind] += 1
        return self._tries[kind] - 1


class _Part(Enum):
    SUBSCRIPTIONS = auto()
    CONNECTION = auto()


class _Faults:
    """Notes an account's failures in memory and stores them later, so that reading never waits for the database."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._unproven = set(_Part)
        self._unsaved: list[str] = []
        self._recovery_saved = False

    def failed(self, part: _Part, said: str) -> None:
        self._unproven.add(part)
        self._unsaved = [said]

    def worked(self, part: _Part) -> None:
        self._unproven.discard(part)

    async def save(self) -> None:
        if unsaved := self._unsaved:
            self._recovery_saved = False
            await health.mark_failed(self._db, Component.EVENTS, unsaved[0])
            unsaved.clear()
        if not (self._unproven or self._recovery_saved):
            await health.mark_recovered(self._db, Component.EVENTS)
            self._recovery_saved = True


def _log_and_describe(error: Exception) -> str:
    """Logs the error's kind and returns its words, which may quote X and so are kept out of the log."""
    expected = isinstance(error, (Failure, *UNAVAILABLE))
    log.warning("stream task failed", kind=type(error).__name__, exc_info=not expected)
    return str(error) if isinstance(error, Failure) else f"Lastword met {type(error).__name__}; see its log."


async def clear_fault_of_disused_stream(accounts: Sequence[Database]) -> None:
    """Once X_STREAM is turned off, no reconnection will ever end the stream's last fault."""
    if await leases.STREAM.forget(accounts[0]):
        for db in accounts:
            await health.mark_recovered(db, Component.EVENTS)


class Subscribed(NamedTuple):
    db: Database
    identity: Identity
    subscriber: Subscriber


class EventStream:
    def __init__(
        self, db: Database, app: Transport, accounts: Sequence[Subscribed], router: Router, timing: Timing
    ) -> None:
        self._db = db
        self._app = app
        self._accounts = accounts
        self._router = router
        self._timing = timing
        self._holder: str | None = None
        self._unstored: asyncio.Queue[Delivery] = asyncio.Queue(_MAX_UNSTORED)
        self._last_event_at = -math.inf

    async def run(self, stop: asyncio.Event) -> None:
        """Runs until `stop` is set, and then stores all that it has received."""
        holding, storing = asyncio.create_task(self._keep_holding()), asyncio.create_task(self._keep_storing())
        await stop.wait()
        await self._finish_reading()
        await cancel(holding)
        with suppress(TimeoutError, *UNAVAILABLE):
            async with asyncio.timeout(_RELEASE_SECONDS):
                if self._holder:
                    await leases.STREAM.renew(self._db, self._holder, 0)
        try:
            await asyncio.wait_for(self._unstored.join(), self._timing.grace)
        except TimeoutError:
            log.warning("stopped before events from the stream were stored")
        await cancel(storing)

    async def _finish_reading(self) -> None:
        """A burst that X has already sent may still be in the network's buffers, and X never sends it again."""
        with suppress(TimeoutError):
            async with asyncio.timeout(_MAX_SECONDS_READING_AFTER_STOP):
                seen_at = time.monotonic() - _QUIET_SECONDS
                while self._last_event_at > seen_at:
                    seen_at = time.monotonic()
                    await asyncio.sleep(_QUIET_SECONDS)

    async def _keep_holding(self) -> None:
        while True:
            if await self._has_lease():
                await self._hold()
            await asyncio.sleep(self._timing.tick)

    async def _has_lease(self) -> bool | None:
        """None if the database cannot say."""
        try:
            if not (self._holder and await leases.STREAM.renew(self._db, self._holder, self._timing.presumed_dead)):
                self._holder = await leases.STREAM.take(self._db, self._timing.presumed_dead)
            return self._holder is not None
        except Exception as error:
            _log_and_describe(error)
            return None

    async def _hold(self) -> None:
        """Returns once another process has the lease.

        The stream stays open while the database is down, because X never sends an event again.
        """
        log.info("holding the stream")
        faults, subscribed = [_Faults(account.db) for account in self._accounts], asyncio.Event()
        loops = (
            *(self._keep_subscribed(*each, subscribed) for each in zip(self._accounts, faults, strict=True)),
            self._keep_reading(faults, subscribed),
            *map(self._keep_saving, faults),
        )
        tasks = [asyncio.create_task(loop) for loop in loops]
        try:
            while await self._has_lease() is not False:
                await asyncio.sleep(self._timing.presumed_dead / 2)
            log.info("another process took the stream")
        finally:
            await cancel(*tasks)

    async def _keep_saving(self, faults: _Faults) -> None:
        while True:
            try:
                await faults.save()
            except Exception as error:
                _log_and_describe(error)
            await asyncio.sleep(self._timing.tick)

    async def _keep_subscribed(self, account: Subscribed, faults: _Faults, subscribed: asyncio.Event) -> None:
        """A stream that has lost its subscriptions looks the same as a quiet one, so they are checked regularly."""
        backoff = Backoff(self._timing)
        while True:
            try:
                await account.subscriber.ensure_for_stream((await account.identity.bot()).id)
            except Exception as error:
                faults.failed(_Part.SUBSCRIPTIONS, f"Could not subscribe to X's stream. {_log_and_describe(error)}")
                await asyncio.sleep(backoff.after(error))
            else:
                faults.worked(_Part.SUBSCRIPTIONS)
                subscribed.set()
                backoff.reset()
                await asyncio.sleep(self._timing.stream_recheck)

    async def _keep_reading(self, faults: Sequence[_Faults], subscribed: asyncio.Event) -> None:
        # X refuses the stream to an app that has no subscription.
        await subscribed.wait()
        backoff = Backoff(self._timing)
        while True:
            opened_at = time.monotonic()
            try:
                await self._read(faults)
            except Exception as error:
                said = f"X's stream is not connected. {_log_and_describe(error)}"
                for each in faults:
                    each.failed(_Part.CONNECTION, said)
                # A connection that ends as soon as it opens must not start the waits afresh.
                if time.monotonic() - opened_at >= self._timing.stream_silence:
                    backoff.reset()
                await asyncio.sleep(backoff.after(error))

    async def _read(self, faults: Sequence[_Faults]) -> None:
        async with aclosing(read_stream(self._app, self._timing.stream_silence)) as lines:
            async for line in lines:
                if isinstance(line, BadLine):
                    log.warning("stream line dropped")
                    for each in faults:
                        each.failed(_Part.CONNECTION, f"X's stream could not be read. {line.fault}")
                    continue
                for each in faults:
                    each.worked(_Part.CONNECTION)
                if line.events:
                    self._last_event_at = time.monotonic()
                    await self._unstored.put(line)

    async def _keep_storing(self) -> None:
        """Deliveries that wait are passed on together, so that they share one commit."""
        while True:
            batch = [await self._unstored.get()]
            batch += [self._unstored.get_nowait() for _ in range(min(self._unstored.qsize(), MAX_BATCH - 1))]
            while batch := list(compress(batch, await asyncio.gather(*map(self._try_to_store, batch)))):
                log.warning("events from the stream wait", count=len(batch) + self._unstored.qsize())
                await asyncio.sleep(self._timing.first_retry)

    async def _try_to_store(self, delivery: Delivery) -> bool:
        """Returns whether it must be tried again."""
        try:
            await self._router.receive(delivery)
        except (NotReady, TimeoutError, *UNAVAILABLE):
            return True
        except Exception as error:
            said = f"An event from X's stream could not be stored. {_log_and_describe(error)}"
            with suppress(Exception):
                await health.mark_failed(self._db, Component.EVENTS, said)
        self._unstored.task_done()
        return False
