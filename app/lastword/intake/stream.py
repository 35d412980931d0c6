"""Feeds X's stream to intake. Every process runs this, and the one that has the lease connects."""

import asyncio
import math
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import aclosing, suppress
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import compress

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
        self.timing = timing
        self._tries: Counter[str] = Counter()

    def after(self, error: Exception) -> float:
        if isinstance(error, Disconnected):
            return self.timing.stream_network_retry * min(self._count("network"), 64)
        if isinstance(error, RateLimited) or (isinstance(error, Refused) and error.status == 429):
            return self.timing.stream_limit_retry * 2.0 ** min(self._count("limit"), 4)
        return self.timing.stream_http_retry * 2.0 ** min(self._count("http"), 6)

    def reset(self) -> None:
        self._tries.clear()

    def _count(self, kind: str) -> int:
        """Counts a failure, and returns how many of its kind came before it."""
        self._tries[kind] += 1
        return self._tries[kind] - 1


class _Part(Enum):
    SUBSCRIPTIONS = auto()
    CONNECTION = auto()


@dataclass
class StreamAccount:
    """An account that the stream serves. Its failures are noted here and stored later, so that reading never waits."""

    db: Database
    identity: Identity
    subscriber: Subscriber
    _unproven: set[_Part] = field(default_factory=lambda: set(_Part))
    _unsaved: str | None = None
    _recovery_saved: bool = False

    def failed(self, part: _Part, said: str) -> None:
        self._unproven.add(part)
        self._unsaved = said

    def worked(self, part: _Part) -> None:
        self._unproven.discard(part)

    async def keep_saving_health(self, seconds_between: float) -> None:
        while True:
            try:
                if said := self._unsaved:
                    self._recovery_saved = False
                    await health.mark_failed(self.db, Component.EVENTS, said)
                    if self._unsaved is said:
                        self._unsaved = None
                if not (self._unproven or self._recovery_saved):
                    await health.mark_recovered(self.db, Component.EVENTS)
                    self._recovery_saved = True
            except Exception as error:
                _log_and_describe(error)
            await asyncio.sleep(seconds_between)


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


@dataclass
class EventStream:
    db: Database
    app: Transport
    accounts: Sequence[StreamAccount]
    router: Router
    timing: Timing
    _holder: str | None = None
    _unstored: asyncio.Queue[Delivery] = field(default_factory=lambda: asyncio.Queue(_MAX_UNSTORED))
    _last_event_at: float = -math.inf

    async def run(self, stop: asyncio.Event) -> None:
        """Runs until `stop` is set, and then stores all that it has received."""
        holding, storing = asyncio.create_task(self._keep_holding()), asyncio.create_task(self._keep_storing())
        await stop.wait()
        await self._finish_reading()
        await cancel(holding)
        with suppress(TimeoutError, *UNAVAILABLE):
            async with asyncio.timeout(_RELEASE_SECONDS):
                if self._holder:
                    await leases.STREAM.renew(self.db, self._holder, 0)
        try:
            await asyncio.wait_for(self._unstored.join(), self.timing.grace)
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
            await asyncio.sleep(self.timing.tick)

    async def _has_lease(self) -> bool | None:
        """None if the database cannot say."""
        try:
            if not (self._holder and await leases.STREAM.renew(self.db, self._holder, self.timing.presumed_dead)):
                self._holder = await leases.STREAM.take(self.db, self.timing.presumed_dead)
            return self._holder is not None
        except Exception as error:
            _log_and_describe(error)
            return None

    async def _hold(self) -> None:
        """Returns once another process has the lease.

        The stream stays open while the database is down, because X never sends an event again.
        """
        log.info("holding the stream")
        # Each holding begins with nothing proven, since another process may have stored a failure meanwhile.
        self.accounts = [StreamAccount(each.db, each.identity, each.subscriber) for each in self.accounts]
        subscribed = asyncio.Event()
        loops = (
            *(self._keep_subscribed(account, subscribed) for account in self.accounts),
            self._keep_reading(subscribed),
            *(account.keep_saving_health(self.timing.tick) for account in self.accounts),
        )
        tasks = [asyncio.create_task(loop) for loop in loops]
        try:
            while await self._has_lease() is not False:
                await asyncio.sleep(self.timing.presumed_dead / 2)
            log.info("another process took the stream")
        finally:
            await cancel(*tasks)

    async def _keep_subscribed(self, account: StreamAccount, subscribed: asyncio.Event) -> None:
        """A stream that has lost its subscriptions looks the same as a quiet one, so they are checked regularly."""
        backoff = Backoff(self.timing)
        while True:
            try:
                await account.subscriber.ensure_for_stream((await account.identity.bot()).id)
            except Exception as error:
                account.failed(_Part.SUBSCRIPTIONS, f"Could not subscribe to X's stream. {_log_and_describe(error)}")
                await asyncio.sleep(backoff.after(error))
            else:
                account.worked(_Part.SUBSCRIPTIONS)
                subscribed.set()
                backoff.reset()
                await asyncio.sleep(self.timing.stream_recheck)

    async def _keep_reading(self, subscribed: asyncio.Event) -> None:
        # X refuses the stream to an app that has no subscription.
        await subscribed.wait()
        backoff = Backoff(self.timing)
        while True:
            opened_at = time.monotonic()
            try:
                await self._read()
            except Exception as error:
                self._connection_failed(f"X's stream is not connected. {_log_and_describe(error)}")
                # A connection that ends as soon as it opens must not start the waits afresh.
                if time.monotonic() - opened_at >= self.timing.stream_silence:
                    backoff.reset()
                await asyncio.sleep(backoff.after(error))

    async def _read(self) -> None:
        async with aclosing(read_stream(self.app, self.timing.stream_silence)) as lines:
            async for line in lines:
                if isinstance(line, BadLine):
                    log.warning("stream line dropped")
                    self._connection_failed(f"X's stream could not be read. {line.fault}")
                    continue
                for account in self.accounts:
                    account.worked(_Part.CONNECTION)
                if line.events:
                    self._last_event_at = time.monotonic()
                    await self._unstored.put(line)

    def _connection_failed(self, said: str) -> None:
        for account in self.accounts:
            account.failed(_Part.CONNECTION, said)

    async def _keep_storing(self) -> None:
        """Deliveries that wait are passed on together, so that they share one commit."""
        while True:
            batch = [await self._unstored.get()]
            batch += [self._unstored.get_nowait() for _ in range(min(self._unstored.qsize(), MAX_BATCH - 1))]
            while batch := list(compress(batch, await asyncio.gather(*map(self._try_to_store, batch)))):
                log.warning("events from the stream wait", count=len(batch) + self._unstored.qsize())
                await asyncio.sleep(self.timing.first_retry)

    async def _try_to_store(self, delivery: Delivery) -> bool:
        """Returns whether it must be tried again."""
        try:
            await self.router.receive(delivery)
        except (NotReady, TimeoutError, *UNAVAILABLE):
            return True
        except Exception as error:
            said = f"An event from X's stream could not be stored. {_log_and_describe(error)}"
            with suppress(Exception):
                await health.mark_failed(self.db, Component.EVENTS, said)
        self._unstored.task_done()
        return False
