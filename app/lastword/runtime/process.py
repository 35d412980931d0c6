"""One whole Lastword process: the parts that all accounts share, each account's own and, given a socket, HTTP."""

import asyncio
import socket
from collections.abc import AsyncIterator, Callable, Coroutine, Iterable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field, replace

import httpx

from lastword.account.credentials import open_credentials
from lastword.account.ownership import check_database_owner
from lastword.config.accounts import further_accounts
from lastword.config.needs import Need
from lastword.config.settings import Settings
from lastword.core.health import Component
from lastword.core.states import Mode
from lastword.intake.arrivals import Source
from lastword.intake.batching import Batcher
from lastword.intake.routing import Router
from lastword.intake.stream import EventStream, Subscribed, clear_fault_of_disused_stream
from lastword.llm.client import Model, open_model
from lastword.operator.choices import adopt_settings
from lastword.replies.queue.jobs import JobQueue
from lastword.replies.timing import Timing
from lastword.runtime.bot import Bot, bot_for
from lastword.runtime.companion_places import register_companion_places
from lastword.runtime.companions import open_assistant, open_scout
from lastword.runtime.file_watching import WatchedFiles
from lastword.runtime.http_server import listening
from lastword.runtime.scheduler import expiry_task, prepare_tasks, shared_tasks
from lastword.runtime.ticker import Task, Ticker
from lastword.store import controls, health
from lastword.store.database import Database
from lastword.store.migrate import stored_schemas
from lastword.store.opening import open_account, open_database
from lastword.web.app import create_app
from lastword.web.auth import sessions
from lastword.web.context import Demo, Site
from lastword.x.transport import connect

_Service = Callable[[asyncio.Event], Coroutine[None, None, None]]
"""It runs until the event is set."""


@dataclass(frozen=True)
class _Shared:
    """What all the accounts of a process have in common."""

    accounts: list[Settings]
    db: Database
    jobs: JobQueue
    x: httpx.AsyncClient
    web: httpx.AsyncClient
    """The client for alerts and status pages."""
    model: Model | None
    operator_token: str = field(repr=False)
    has_several_accounts: bool
    timing: Timing
    demo: Demo | None


@asynccontextmanager
async def running(
    settings: Settings,
    sock: socket.socket | None,
    timing: Timing | None = None,
    demo: Demo | None = None,
) -> AsyncIterator[Site]:
    """Yields the first account's site, which lists the further ones."""
    timing = timing or Timing()
    accounts = [settings, *further_accounts(settings, Need.SERVING)]
    register_companion_places()
    async with AsyncExitStack() as stack:
        enter = stack.enter_async_context
        db = await enter(open_database(settings.database_url, settings.data_dir))
        shared = _Shared(
            accounts=accounts,
            db=db,
            jobs=JobQueue(db, timing, settings.worker_concurrency),
            x=await enter(connect(settings.x_api_base_url)),
            web=await enter(httpx.AsyncClient(timeout=10)),
            model=await enter(open_model(settings.model)),
            operator_token=settings.operator_token or await controls.generated_token(db),
            has_several_accounts=len(accounts) > 1,
            timing=timing,
            demo=demo,
        )
        opened = [await enter(_open_account(account, shared)) for account in accounts]
        first, *further = (site for site, _ in opened)
        site = replace(first, further=tuple(further))
        bots = {each.db: each.bot for each in (site, *further) if each.bot}

        services: list[_Service] = [shared.jobs.run] if bots else []
        if bots and settings.x_stream and (app := site.credentials.app):
            subscribed = [Subscribed(own, bot.identity, bot.subscriber) for own, bot in bots.items() if bot.subscriber]
            services.append(EventStream(db, app, subscribed, _router(bots.values(), Source.STREAM), timing).run)
        elif bots:
            await clear_fault_of_disused_stream([each.db for each, _ in opened])
        common = [*shared_tasks(bots, shared.web, timing)] if bots else []
        tasks = {each.db: common + own if each.bot else own for each, own in opened}
        # An account whose folder has been taken away does nothing, but other people's text in it must still expire.
        stopped = set(await stored_schemas(db)) - {account.database_schema for account in accounts}
        tasks[first.db] += [expiry_task(settings, db.in_schema(schema)) for schema in stopped]
        services.append(Ticker(tasks, timing.tick).run)
        await enter(_in_background(services))
        if sock:
            await sessions.end_outdated(site)
            await enter(
                listening(create_app(site, shared.jobs, _router(bots.values(), Source.WEBHOOK), timing.upload), sock)
            )
        yield site


@asynccontextmanager
async def _open_account(settings: Settings, shared: _Shared) -> AsyncIterator[tuple[Site, list[Task]]]:
    db, model = await open_account(shared.db, settings.database_schema), shared.model
    await check_database_owner(settings, db)
    await adopt_settings(db, settings.policy)
    if not settings.alert_webhook_url:
        await health.mark_recovered(db, Component.ALERTS)
    files = WatchedFiles(settings, may_start_broken=shared.has_several_accounts)
    async with (
        open_credentials(settings, db, shared.x) as credentials,
        open_assistant(settings, db, credentials, model, files) as assistant,
        open_scout(settings, db, credentials, model, files) as scout,
    ):
        bot = None
        if settings.reply_mode is not Mode.OFF:
            bot = await bot_for(settings, shared.accounts, db, credentials, model, shared.jobs, files, shared.timing)
        site = Site(settings, db, credentials, bot, assistant, scout, shared.operator_token, shared.demo)
        yield site, await prepare_tasks(settings, db, bot, files, shared.web, shared.timing)


def _router(bots: Iterable[Bot], source: Source) -> Router:
    return Router([Batcher(bot.intake, bot.identity, source) for bot in bots])


@asynccontextmanager
async def _in_background(services: Iterable[_Service]) -> AsyncIterator[None]:
    stop = asyncio.Event()
    tasks = [asyncio.create_task(run(stop)) for run in services]
    try:
        yield
    finally:
        stop.set()
        await asyncio.wait(tasks)
