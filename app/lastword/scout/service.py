"""Starts, watches and stops runs: one at a time across all processes, with a pause after each."""

import asyncio
import math
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

import structlog

from lastword.config.settings import Settings
from lastword.core.errors import CodedError, Declined, UserError
from lastword.core.failures import OverBudget, RateLimited
from lastword.core.formatting import Json
from lastword.llm.client import Model
from lastword.scout import cards
from lastword.scout.judge import Judge
from lastword.scout.requests import Search
from lastword.scout.rules import Drop, Filters
from lastword.scout.run import Run, StopReason
from lastword.scout.store import interactions, last_run
from lastword.scout.supply import Supply
from lastword.store.database import Database, try_lock
from lastword.store.meter import CompanionMeter
from lastword.x.feeds import Feeds
from lastword.x.reader import Reader
from lastword.x.transport import Transport

log = structlog.get_logger()

COOLDOWN_SECONDS = 15
Work = Callable[[Run], Awaitable[tuple[StopReason, str]]]


class NotNow(CodedError):
    def __init__(self, code: str, message: str, retry_after: int) -> None:
        super().__init__(code, message)
        self.retry_after = retry_after


@dataclass
class Scout:
    db: Database
    settings: Settings
    app: Transport | None
    model: Model | None
    planning: str
    triaging: str
    _tasks: set[asyncio.Task[None]] = field(default_factory=set)

    def x(self, meter: CompanionMeter | None = None) -> Feeds:
        if not self.app:
            raise Declined("not_configured", "Scout needs X_BEARER_TOKEN, from your app's Keys and tokens on X.")
        return Feeds(Reader(self.app), meter or CompanionMeter(self.db, self.settings.companion_budget_usd))

    async def run(self, order: Search) -> AsyncGenerator[Json]:
        """Raises if it cannot start. Otherwise its events, ending in `done`; closing them stops the run."""
        return (await self._start(order, Run.to_target))[1]

    async def search(self, order: Search) -> Json:
        """One pass, and every scored card."""
        triage_fault = None

        async def once(run: Run) -> tuple[StopReason, str]:
            nonlocal triage_fault
            await run.gather_once()
            try:
                if run.waiting:
                    await run.triage(20)
            except UserError as error:
                triage_fault = f"Triage failed. {error}"
            run.unscored += len(run.waiting)
            return StopReason.EXHAUSTED, "One pass is done."

        run, events = await self._start(order, once)
        done = [event async for event in events][-1]
        if done["stopReason"] is StopReason.RATE_LIMITED:
            raise NotNow("rate_limited", done["message"], 60)
        if done["stopReason"] is StopReason.TERMINAL_ERROR:
            raise UserError(done["message"])
        return {name: done[name] for name in ("queries", "pipelineCounts", "cost", "message")} | {
            "threads": [] if triage_fault else cards.best_first(run.scored),
            "triageWarning": triage_fault or done["triageWarning"],
            "cooldownFiltered": run.dropped[Drop.COOLDOWN],
            "lengthFiltered": run.dropped[Drop.LENGTH],
        }

    async def stop(self) -> None:
        """Whichever process has the run sees this within a moment."""
        await last_run.request_stop(self.db)

    async def cooldown(self) -> int:
        ended = await last_run.ended_at(self.db)
        return max(math.ceil(COOLDOWN_SECONDS - (datetime.now(UTC) - ended).total_seconds()), 0) if ended else 0

    async def aclose(self) -> None:
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=5)

    async def _start(self, order: Search, work: Work) -> tuple[Run, AsyncGenerator[Json]]:
        queue: asyncio.Queue[Json] = asyncio.Queue()
        run, abandoned = await self._prepare(order, queue.put_nowait), asyncio.Event()
        async with AsyncExitStack() as stack:
            # The lock lives in an open transaction, so a killed process cannot leave Scout busy.
            if not await try_lock(await stack.enter_async_context(self.db.transaction()), "scout", idle_seconds=1800):
                raise NotNow("scout_busy", "A run is under way. Stop it, or wait for it to end.", COOLDOWN_SECONDS)
            if wait := await self.cooldown():
                raise NotNow("scout_cooldown", f"Scout rests between runs. Try again in {wait} s.", wait)
            await last_run.clear_stop_request(self.db)
            self._tasks.add(task := asyncio.create_task(self._supervise(run, work, stack.pop_all(), abandoned)))
            task.add_done_callback(self._tasks.discard)

        async def events() -> AsyncGenerator[Json]:
            try:
                while (event := await queue.get())["stage"] != "done":
                    yield event
                yield event
            finally:
                abandoned.set()

        return run, events()

    async def _prepare(self, order: Search, emit: Callable[[Json], None]) -> Run:
        settings, meter = self.settings, CompanionMeter(self.db, self.settings.companion_budget_usd)
        if not self.model:
            raise Declined("not_configured", "Scout needs a model: set LLM_MODEL and a provider's key.")
        max_chars = order.filters.max_thread_chars or settings.x_max_thread_chars
        filters = Filters(max_chars, order.filters.drop_articles, *await interactions.hidden(self.db))
        since = datetime.now(UTC) - timedelta(hours=settings.scout_window_hours)
        supply = Supply(
            self.db, self.x(meter), since, settings.scout_read_budget, lambda note: run.tell("searching", note)
        )
        run: Run = Run(
            self.db, order, filters, supply, Judge(self.model, meter, self.planning, self.triaging), meter, emit
        )
        return run

    async def _supervise(self, run: Run, work: Work, lock: AsyncExitStack, abandoned: asyncio.Event) -> None:
        """`done` always comes, and only after the lock is free."""
        working = asyncio.create_task(_honestly(run, work))
        reason, message = StopReason.ABORTED, "Stopped."
        try:
            async with lock:
                while not (working.done() or abandoned.is_set() or await last_run.stop_requested(self.db)):
                    await asyncio.wait([working], timeout=0.2)
                if working.cancel():
                    await asyncio.wait([working])
                else:
                    reason, message = working.result()
                await last_run.record_end(self.db)
                # A run that was cut short with nothing to show leaves the last list alone.
                if run.cool or (reason is StopReason.EXHAUSTED and run.supply.pages):
                    await cards.save(self.db, run.order.agenda, run.queries, run.cool)
                await interactions.log(self.db, "done", message)
        except Exception:
            log.exception("a Scout run failed")
            reason, message = StopReason.TERMINAL_ERROR, "The run failed unexpectedly; the service's log has the cause."
        finally:
            working.cancel()
            run.emit(run.outcome(reason, message))


async def _honestly(run: Run, work: Work) -> tuple[StopReason, str]:
    """A failure is never reported as having run out of posts."""
    try:
        return await work(run)
    except OverBudget as error:
        return StopReason.EXHAUSTED, str(error)
    except UserError as error:
        await run.tell("error", str(error))
        return StopReason.RATE_LIMITED if isinstance(error, RateLimited) else StopReason.TERMINAL_ERROR, str(error)
