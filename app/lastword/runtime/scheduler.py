"""What a `serve` or `worker` process does besides answering HTTP."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import partial

import httpx
import structlog

from lastword.config.settings import Settings
from lastword.core.failures import Failure
from lastword.intake.poll import MentionPoll
from lastword.replies import upkeep
from lastword.runtime.wiring import Bot
from lastword.store import state, suspensions
from lastword.store.database import UNAVAILABLE, Database
from lastword.store.state import Key

log = structlog.get_logger()


async def _attempt(name: str, chore: Callable[[], Awaitable[object]]) -> bool:
    try:
        await chore()
    except (Failure, *UNAVAILABLE) as error:
        log.warning("chore put off", chore=name, kind=type(error).__name__)
    except Exception:
        log.exception("chore failed", chore=name)
    else:
        return True
    return False


async def _every(seconds: float, name: str, chore: Callable[[], Awaitable[object]]) -> None:
    while True:
        await _attempt(name, chore)
        await asyncio.sleep(seconds)


async def _keep_catching_up(catch_up: MentionPoll) -> None:
    """A poll that fails is tried again within a minute, however long the interval."""
    overdue = True
    while True:
        overdue = not await _attempt("catch-up", partial(catch_up.poll, overdue=overdue))
        await asyncio.sleep(min(catch_up.interval, 45) if overdue else catch_up.interval)


@asynccontextmanager
async def in_background(settings: Settings, db: Database, bot: Bot | None) -> AsyncIterator[None]:
    retention = settings.retention
    expire_text = partial(upkeep.expire_text, db, retention)
    loops = [partial(_every, min(60, max(retention.total_seconds() / 4, 0.2)), "expiry", expire_text)]
    stop = asyncio.Event()
    workers = []
    async with httpx.AsyncClient(timeout=10) as http:
        if bot:
            await state.put_once(db, Key.FIRST_START)
            await bot.service.identity.remember()
            await suspensions.probe_soon(db)
            service, chores = bot.service, upkeep.Upkeep(bot.service, bot.jobs.wake)
            workers.append(asyncio.create_task(bot.jobs.work(bot.take_next, settings.worker_concurrency, stop)))
            each_tick = partial(_every, service.timing.tick)
            loops += [
                partial(_every, 45, "identity", service.identity.bot),
                partial(_every, 45, "look back", service.look_back.for_the_inherited),
                partial(each_tick, "wake", chores.wake_the_waiting),
                partial(each_tick, "probe", chores.probe_halts),
            ]
            if settings.catch_up_seconds:
                loops.append(partial(_keep_catching_up, bot.catch_up))
            if url := settings.alert_webhook_url:
                loops.append(partial(each_tick, "alerts", partial(upkeep.send_alerts, db, http, url, service.policy)))
        tasks = [asyncio.create_task(loop()) for loop in loops]
        try:
            yield
        finally:
            stop.set()
            for task in tasks:
                task.cancel()
            await asyncio.wait([*tasks, *workers])
