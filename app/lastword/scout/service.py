"""What an operator can ask of Scout. There is one run at a time across all processes, with a pause after each."""

import asyncio
from collections.abc import AsyncGenerator, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

import structlog
from sqlalchemy import func

from lastword.config.reloading import Reloadable
from lastword.config.settings import Settings
from lastword.core.advice import explain
from lastword.core.errors import CodedError, Declined, UserError
from lastword.core.failures import Failure
from lastword.core.formatting import Json
from lastword.llm.client import Model
from lastword.scout import cards, notes
from lastword.scout.model_calls import ModelCalls
from lastword.scout.operator_reply import ReplyFinder
from lastword.scout.requests import Interacted, Search
from lastword.scout.rules import Drop, Filters, OwnAccounts
from lastword.scout.run import Ending, Run, StopReason, Work
from lastword.scout.search_pages import SearchPages
from lastword.scout.store import interactions, runs, searches
from lastword.scout.store.interactions import Interaction
from lastword.scout.store.runs import COOLDOWN_SECONDS
from lastword.store import account
from lastword.store.cancelling import cancel
from lastword.store.database import UNAVAILABLE, Database
from lastword.store.leases import Lease
from lastword.store.meter import CompanionMeter
from lastword.x.feeds import Feeds
from lastword.x.reader import Reader
from lastword.x.transport import Transport

log = structlog.get_logger()

_LEASE = Lease("scout")
_LEASE_SECONDS = 8
"""How long Scout stays busy after its process has died. It must be longer than `stop_grace`."""
_INTERRUPTED = (
    "The run was interrupted before it could finish. "
    "X or the model's provider may bill its last requests, which the cost shown leaves out. Start it again."
)


class TryLater(CodedError):
    def __init__(self, code: str, message: str, retry_after: int) -> None:
        super().__init__(code, message)
        self.retry_after = retry_after


@dataclass
class Scout:
    db: Database
    settings: Settings
    account_handles: list[str]
    """The handles of all the deployment's accounts."""
    app: Transport | None
    model: Model | None
    plan_prompt: Reloadable[str]
    triage_prompt: Reloadable[str]
    stop_grace: float = 5
    """The seconds for which a stop waits for X to answer a read."""
    _tasks: set[asyncio.Task[None]] = field(default_factory=set)

    async def run(self, request: Search) -> AsyncGenerator[Json]:
        """Returns the run's events, which end with `done`. Closing them stops the run. Raises if it cannot start."""
        _, events = await self._start(request, Run.find_cool_threads)
        return events

    async def search(self, request: Search) -> Json:
        """Searches once and returns every scored card, cool or not."""
        run, events = await self._start(request, Run.search_once)
        done = [event async for event in events][-1]
        if done["stopReason"] is StopReason.RATE_LIMITED:
            raise TryLater("rate_limited", done["message"], 60)
        if done["stopReason"] is StopReason.TERMINAL_ERROR:
            raise UserError(done["message"])
        return {name: done[name] for name in ("queries", "pipelineCounts", "cost", "message")} | {
            "threads": [] if run.triage_error else cards.best_first(run.shown),
            "triageWarning": run.triage_error or done["triageWarning"],
            "cooldownFiltered": run.dropped[Drop.COOLDOWN],
            "lengthFiltered": run.dropped[Drop.LENGTH],
        }

    async def stop(self) -> None:
        """The request is stored, so that it reaches the run in whichever process has it."""
        await runs.update_latest(self.db, stop_requested_at=func.now())

    async def status(self) -> Json:
        """The latest run, in whichever process it is or was, and the lists that are kept."""
        running, progress = await self.db.holds(_LEASE.is_held), await runs.progress(self.db)
        if progress and progress["stage"] != "done" and not running:
            progress |= {"stage": "done", "stopReason": StopReason.ABORTED, "message": _INTERRUPTED}
        return {
            "running": running,
            "run": progress,
            "cooldownSeconds": await runs.cooldown_seconds(self.db),
            "lists": await cards.kept_lists(self.db),
        }

    async def mark_interacted(self, request: Interacted) -> Json:
        """Records that the operator has answered a thread by hand, and writes a note about it."""
        db, settings, post_id = self.db, self.settings, request.thread_id
        own = await self._own_accounts()
        finder = ReplyFinder(self._feeds, settings.x_operator_username, settings.x_operator_user_id, own)
        try:
            reply = await finder.find(request)
        except Failure as failure:
            raise UserError(f"{explain(failure)} You can also paste your reply's text.") from None
        post = await searches.post(db, post_id)
        interaction = Interaction(
            post_id=post_id,
            handle=request.author,
            author_id=post.author_id if post else None,
            reply=reply.text,
            reply_url=reply.url,
            verdict=await cards.verdict_shown(db, post_id, request.agenda),
            at=datetime.now(UTC),
            text=post.text if post else None,
        )
        await interactions.record(db, interaction)
        written, warning = False, None
        try:
            written = notes.write(settings.knowledge_dir, interaction) if settings.knowledge_dir else False
        except OSError as error:
            warning = f"The note could not be written to KNOWLEDGE_DIR ({error.strerror}). It is in the zip."
        note = {"note": notes.name_of(interaction), "written": written, "warning": warning}
        return {"ok": True, "reply": reply.text, "replyUrl": reply.url, **note}

    async def verify_token(self) -> None:
        """Raises if X refuses the bearer token. It makes a paid read, since only that shows whether credits remain."""
        x = self._feeds()
        await x.reader.user(x.meter, self.settings.x_operator_username or self.settings.x_handle or "X")

    async def aclose(self) -> None:
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=self.stop_grace + 1)

    async def _start(self, request: Search, work: Work) -> tuple[Run, AsyncGenerator[Json]]:
        queue: asyncio.Queue[Json] = asyncio.Queue()
        run, abandoned = await self._prepare(request, queue.put_nowait), asyncio.Event()
        async with self.db.transaction() as tx:
            if not (holder := await _LEASE.take(tx, _LEASE_SECONDS)):
                raise TryLater("scout_busy", "A run is under way. Stop it, or wait for it to end.", COOLDOWN_SECONDS)
            if wait := await runs.cooldown_seconds(tx):
                raise TryLater("scout_cooldown", f"Scout pauses between runs. Try again in {wait} s.", wait)
            await runs.update_latest(tx, stop_requested_at=None)
        self._tasks.add(task := asyncio.create_task(self._supervise(run, work, holder, abandoned)))
        task.add_done_callback(self._tasks.discard)

        async def events() -> AsyncGenerator[Json]:
            try:
                while (event := await queue.get())["stage"] != "done":
                    yield event
                yield event
            finally:
                abandoned.set()

        return run, events()

    async def _prepare(self, request: Search, emit: Callable[[Json], None]) -> Run:
        settings, meter = self.settings, CompanionMeter(self.db, self.settings.companion_budget_usd)
        if not self.model:
            raise Declined("not_configured", "Scout needs a model: set LLM_MODEL and a provider's key.")
        filters = Filters(
            max_chars=request.filters.max_thread_chars or settings.x_max_thread_chars,
            drop_articles=request.filters.drop_articles,
            own=await self._own_accounts(),
        )
        pages = SearchPages(
            self.db,
            self._feeds(meter),
            since=datetime.now(UTC) - timedelta(hours=settings.scout_window_hours),
            budget=settings.scout_read_budget,
            report=lambda message: run.report("searching", message),
        )
        model = ModelCalls(self.model, meter, self.plan_prompt.current, self.triage_prompt.current)
        run: Run = Run(self.db, request, filters, pages, model, meter, emit, await self.db.now())
        return run

    async def _own_accounts(self) -> OwnAccounts:
        settings, bot = self.settings, await account.get(self.db)
        ids = (settings.x_operator_user_id, settings.x_user_id, bot and bot.id)
        handles = (settings.x_operator_username, *self.account_handles, bot and bot.handle)
        return OwnAccounts({id_ for id_ in ids if id_}, {handle.lower() for handle in handles if handle})

    def _feeds(self, meter: CompanionMeter | None = None) -> Feeds:
        if not self.app:
            raise Declined("not_configured", "Scout needs X_BEARER_TOKEN, from your app's Keys and tokens on X.")
        return Feeds(Reader(self.app), meter or CompanionMeter(self.db, self.settings.companion_budget_usd))

    async def _supervise(self, run: Run, work: Work, holder: str, abandoned: asyncio.Event) -> None:
        """Always emits `done`, and only after the lease is released, so that a client may then start another run."""
        working = asyncio.create_task(run.perform(work))
        ending = StopReason.ABORTED, "Stopped."
        try:
            while await _LEASE.renew(self.db, holder, _LEASE_SECONDS):
                await asyncio.wait([working], timeout=0.2)
                if working.done() or abandoned.is_set() or await runs.stop_requested(self.db):
                    break
            ending = working.result() if working.done() else await self._cancel(run, working)
            await run.finish(*ending)
        except Exception:
            log.exception("a Scout run failed")
            ending = StopReason.TERMINAL_ERROR, "The run failed unexpectedly; the service's log has the cause."
        finally:
            working.cancel()
            with suppress(*UNAVAILABLE):
                await _LEASE.renew(self.db, holder, 0)
            run.emit(run.done_event(*ending))

    async def _cancel(self, run: Run, working: asyncio.Task[Ending]) -> Ending:
        """X bills a read that has been sent, so its answer is awaited, to be counted and kept for the next run."""
        message = "Stopped."
        try:
            await asyncio.wait_for(run.pages.reading.acquire(), self.stop_grace)
        except TimeoutError:
            message = "Stopped before X had answered. X may bill that read, which the cost shown leaves out."
        await cancel(working)
        return StopReason.ABORTED, message
