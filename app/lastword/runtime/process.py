"""One whole Lastword process. Its parts start in this order, and stop in the reverse.

what is shared ─► each account ─► job queue, stream and ticker ─► HTTP, if there is a socket
"""

import asyncio
import socket
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace
from typing import NamedTuple

import httpx

from lastword.account.credentials import open_credentials
from lastword.account.ownership import check_database_owner
from lastword.config.accounts import further_accounts
from lastword.config.needs import Need
from lastword.config.settings import Settings
from lastword.core.errors import UserError
from lastword.core.health import Component
from lastword.core.states import Mode
from lastword.intake.arrivals import Source
from lastword.intake.batching import Batcher
from lastword.intake.routing import Router
from lastword.intake.stream import EventStream, StreamAccount, clear_fault_of_disused_stream
from lastword.llm.client import open_model
from lastword.operator.choices import adopt_settings
from lastword.replies.queue.jobs import JobQueue
from lastword.replies.timing import Timing
from lastword.runtime.bot import Bot, Shared
from lastword.runtime.companion_places import register_companion_places
from lastword.runtime.companions import open_assistant, open_scout
from lastword.runtime.file_watching import WatchedFiles
from lastword.runtime.http_server import listening
from lastword.runtime.scheduler import bot_tasks, expiry_task, housekeeping, resume, shared_tasks
from lastword.runtime.ticker import Task, Ticker
from lastword.store import controls, health
from lastword.store.migrate import stored_schemas
from lastword.store.opening import open_account, open_database
from lastword.web.app import create_app
from lastword.web.auth import sessions
from lastword.web.context import Demo, Site
from lastword.x.transport import Transport, connect

_Service = Callable[[asyncio.Event], Coroutine[None, None, None]]
"""It runs until the event is set."""


@asynccontextmanager
async def running(
    settings: Settings, sock: socket.socket | None, timing: Timing | None = None, demo: Demo | None = None
) -> AsyncIterator[Site]:
    """Yields the first account's site, which lists the further ones."""
    every_account = [settings, *further_accounts(settings, Need.SERVING)]
    if not sock and all(each.reply_mode is Mode.OFF for each in every_account):
        raise UserError("REPLY_MODE is off, so a worker would have nothing to do.")
    register_companion_places()
    async with AsyncExitStack() as stack:
        enter = stack.enter_async_context
        shared = await enter(_open_shared(every_account, timing or Timing(), sock.getsockname()[1] if sock else None))
        accounts = [await enter(_open_account(each, shared, demo)) for each in shared.accounts]
        first, *further = (account.site for account in accounts)
        site = replace(first, further=tuple(further))
        bots = [each.bot for each in (first, *further) if each.bot]

        services: list[_Service] = [(await _ticker(accounts, bots, shared)).run]
        if bots:
            services.append(shared.jobs.run)
            if settings.x_stream and site.credentials.app:
                services.append(_stream(site.credentials.app, bots, shared).run)
            else:
                await clear_fault_of_disused_stream([account.site.db for account in accounts])
        await enter(_in_background(services))

        if sock:
            await sessions.end_outdated(site)
            app = create_app(site, shared.jobs, _router(bots, Source.WEBHOOK), shared.timing.upload)
            await enter(listening(app, sock))
        yield site


class _Account(NamedTuple):
    site: Site
    tasks: list[Task]


@asynccontextmanager
async def _open_shared(accounts: list[Settings], timing: Timing, port: int | None) -> AsyncIterator[Shared]:
    settings = accounts[0]
    async with (
        open_database(settings.database_url, settings.data_dir) as db,
        connect(settings.x_api_base_url) as x,
        httpx.AsyncClient(timeout=10) as web,
        open_model(settings.model) as model,
    ):
        yield Shared(accounts, db, JobQueue(db, timing, settings.worker_concurrency), x, web, model, timing, port)


@asynccontextmanager
async def _open_account(settings: Settings, shared: Shared, demo: Demo | None) -> AsyncIterator[_Account]:
    db = await open_account(shared.db, settings.database_schema)
    await check_database_owner(settings, db)
    await adopt_settings(db, settings.policy)
    if not settings.alert_webhook_url:
        await health.mark_recovered(db, Component.ALERTS)
    operator_token = shared.accounts[0].operator_token or await controls.generated_token(shared.db)
    files = WatchedFiles(settings, may_start_broken=len(shared.accounts) > 1)
    async with (
        open_credentials(settings, db, shared.x) as credentials,
        open_assistant(settings, db, credentials, shared.model, files, shared.port) as assistant,
        open_scout(settings, shared.accounts[0], db, credentials, shared.model, files) as scout,
    ):
        bot, tasks = None, list(housekeeping(settings, db, files, shared.timing))
        if settings.reply_mode is not Mode.OFF:
            await files.read_stored(db)
            bot = Bot(settings, db, credentials, files, shared)
            await files.check_facts()
            await resume(bot)
            tasks = [*bot_tasks(bot, shared.web), *tasks]
        yield _Account(Site(settings, db, credentials, bot, assistant, scout, operator_token, demo), tasks)


async def _ticker(accounts: list[_Account], bots: list[Bot], shared: Shared) -> Ticker:
    common = list(shared_tasks(bots, shared.web)) if bots else []
    tasks = {site.db: common + own if site.bot else own for site, own in accounts}
    # An account whose folder has been taken away does nothing, but other people's text in it must still expire.
    stopped = set(await stored_schemas(shared.db)) - {db.schema for db in tasks}
    tasks[shared.db] += [expiry_task(shared.accounts[0], shared.db.in_schema(schema)) for schema in stopped]
    return Ticker(tasks, shared.timing.tick)


def _stream(app: Transport, bots: list[Bot], shared: Shared) -> EventStream:
    accounts = [StreamAccount(bot.db, bot.identity, bot.subscriber) for bot in bots if bot.subscriber]
    return EventStream(shared.db, app, accounts, _router(bots, Source.STREAM), shared.timing)


def _router(bots: list[Bot], source: Source) -> Router:
    return Router([Batcher(bot.intake, bot.identity, source) for bot in bots])


@asynccontextmanager
async def _in_background(services: list[_Service]) -> AsyncIterator[None]:
    stop = asyncio.Event()
    tasks = [asyncio.create_task(run(stop)) for run in services]
    try:
        yield
    finally:
        stop.set()
        await asyncio.wait(tasks)
