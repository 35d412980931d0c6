"""The recurring tasks of each account and of the deployment. Any process may run any of them."""

from collections.abc import Iterator, Sequence
from functools import partial

import httpx
from sqlalchemy import exists

from lastword.config.settings import Settings
from lastword.core.health import Component
from lastword.erasure import places as erasure
from lastword.intake import poll
from lastword.knowledge import status_page
from lastword.knowledge.notices import end_those_run_out
from lastword.knowledge.sites import refresh
from lastword.operator.alerts.destination import destination_at
from lastword.operator.alerts.rush import rush_is_possible, watch_for_rush
from lastword.operator.alerts.sender import AlertSender, alerts_are_due
from lastword.replies import plugin_events
from lastword.replies.halts.probing import probe_shared
from lastword.replies.queue import waiting
from lastword.replies.send import retraction
from lastword.replies.timing import Timing
from lastword.runtime.bot import Bot
from lastword.runtime.file_watching import WatchedFiles
from lastword.runtime.ticker import Task
from lastword.store import account, alerts, health, notices, queue, rehearsals, suspensions
from lastword.store.database import Database


def shared_tasks(bots: Sequence[Bot], http: httpx.AsyncClient) -> Iterator[Task]:
    """What is done once for all the accounts whose replies are on."""
    first, timing = bots[0], bots[0].timing
    # An account with the checker on is tried first, since only it can tell whether the checker's model works again.
    probers = [bot.halt_prober for bot in sorted(bots, key=lambda bot: not bot.settings.check_drafts)]
    yield Task("shared halts", partial(probe_shared, first.db, probers), when=suspensions.SHARED_PROBE_IS_DUE)
    if address := first.settings.alert_webhook_url:
        accounts = {bot.db: bot.settings for bot in bots}
        sender = AlertSender(accounts, destination_at(address, http, timing.alert), timing)
        yield Task("alerts", sender.send_due, when=alerts_are_due(timing), every=timing.outage)


def bot_tasks(bot: Bot, http: httpx.AsyncClient) -> Iterator[Task]:
    settings, db, timing, plugins = bot.settings, bot.db, bot.timing, bot.resources.plugins

    async def rank_a_burst() -> None:
        """Workers give way to a burst for only a second, so its ranking cannot wait for the next tick."""
        if bot.worker.burst_is_arriving:
            await bot.ranking.rank_if_due()

    async def rehearse() -> None:
        if await db.holds(rehearsals.IS_ASKED_IN_CONSOLE):
            await (await bot.load_rehearsal()).run()

    console = settings.console_links
    if settings.alert_webhook_url:
        yield Task("rush", partial(watch_for_rush, db, console, timing), when=rush_is_possible(timing))
    if settings.status_page_url:
        page = status_page.StatusPageReader(db, http, settings.status_page_url, console, timing.status_page)
        yield Task("status page", page.read_if_due, when=status_page.LEASE.is_due)
    yield Task("identity", bot.identity.bot)
    yield Task("held mentions", bot.timeline.check_held)
    yield Task("queue", bot.worker.review_queue, when=queue.HAS_WORK)
    yield Task("refilling the queue", bot.worker.keep_refilling)
    yield Task("ranking", bot.ranking.rank_if_due, when=queue.HAS_WORK)
    yield Task("ranking a burst", rank_a_burst, every=timing.backlog_check)
    yield Task("facts folder", partial(bot.facts.read_folder, wait_for_saves=True), every=timing.tick)
    yield Task("stored files", partial(bot.facts.read_stored, db), when=bot.facts.stored_files_changed)
    if settings.embeddings:
        yield Task("embeddings", partial(bot.facts.embed_missing, db), every=timing.tick * 2)
    yield Task("unused vectors", partial(bot.facts.prune_vectors, db), every=3600)
    if settings.facts_urls:
        yield Task("help sites", refresh.SiteReader(db, settings.facts_urls).read_if_due, when=refresh.LEASE.is_due)
    yield Task("stale drafts", bot.stale_drafts.run, when=bot.stale_drafts.is_due)
    yield Task("retractions", bot.retractor.finish_interrupted, when=retraction.ANY_UNFINISHED)
    yield Task("reactions", bot.reactions.read_if_due, every=timing.reactions)
    yield Task("rehearsal", rehearse, when=rehearsals.IS_ASKED_IN_CONSOLE & rehearsals.LEASE.is_due)
    yield Task("halts", bot.halt_prober.probe_due, when=suspensions.PROBE_IS_DUE)
    if any(plugins.implementations("on_event")):
        yield Task("plugin events", partial(plugin_events.tell_plugins, db, plugins), when=plugin_events.ANY_UNTOLD)
    if settings.catch_up_seconds:
        yield Task("poll", bot.poll.poll_if_due, when=bot.poll.is_due)


def expiry_task(settings: Settings, db: Database) -> Task:
    seconds = min(60, max(settings.retention.total_seconds() / 4, 0.2))
    return Task("expiry", partial(erasure.expire_all, db, settings.retention), every=seconds)


def housekeeping(settings: Settings, db: Database, files: WatchedFiles, timing: Timing) -> Iterator[Task]:
    """What an account does even when its replies are off."""
    yield expiry_task(settings, db)
    yield Task("notices", partial(end_those_run_out, db), when=exists().where(notices.HAS_RUN_OUT))
    yield Task("old alerts", partial(alerts.prune, db), every=3600)
    yield Task("prompts", partial(files.read_prompts_folder, db), every=timing.tick)
    yield Task("stored prompts", partial(files.read_stored, db), when=files.stored_files_changed)
    yield Task("broken edits", partial(files.report, db), every=timing.tick / 2)


async def resume(bot: Bot) -> None:
    """Makes up for the time that the service was stopped, and for settings that have changed meanwhile."""
    settings, db = bot.settings, bot.db
    await account.record_first_start(db)
    await bot.identity.confirm_without_x()
    await suspensions.probe_soon(db)
    await waiting.require_timeline_read(db)
    await health.mark_worked(db, Component.WORKER)
    if any(bot.resources.plugins.implementations("on_event")):
        await plugin_events.start_following(db)
    await health.mark_recovered(db, Component.EMBEDDINGS)
    if not settings.status_page_url:
        await health.mark_recovered(db, Component.STATUS_PAGE)
    await refresh.SiteReader(db, settings.facts_urls).remove_unwanted()
    await refresh.LEASE.set_due(db)
    if settings.catch_up_seconds:
        await poll.LEASE.set_due(db)
    else:
        await health.mark_recovered(db, Component.POLL)
