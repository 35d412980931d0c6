"""Builds the assistant and Scout from the settings."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, aclosing, asynccontextmanager
from datetime import timedelta
from functools import partial

from lastword.account.credentials import Credentials
from lastword.assistant.account_tools import AccountTools
from lastword.assistant.briefing import Briefings
from lastword.assistant.feed_sync import FeedSync
from lastword.assistant.feed_tools import FeedTools
from lastword.assistant.service import Assistant
from lastword.assistant.store import feed
from lastword.assistant.tools import Tools
from lastword.assistant.tracker import Tracker
from lastword.config.settings import Settings
from lastword.llm.client import Model
from lastword.operator.status import describe_stoppages
from lastword.runtime.file_watching import WatchedFiles
from lastword.scout.service import Scout
from lastword.store.database import Database
from lastword.store.meter import CompanionMeter
from lastword.x.feeds import Feeds
from lastword.x.reader import Reader
from lastword.x.transport import Transport


@asynccontextmanager
async def open_assistant(
    settings: Settings, db: Database, credentials: Credentials, model: Model | None, files: WatchedFiles | None = None
) -> AsyncIterator[Assistant]:
    meter = CompanionMeter(db, settings.companion_budget_usd)
    fresh_for = timedelta(minutes=settings.feed_fresh_minutes)

    def feeds_for(transport: Transport | None) -> Feeds | None:
        return Feeds(Reader(transport), meter) if transport else None

    async with AsyncExitStack() as stack:
        if settings.feed_database_url:
            theirs = await stack.enter_async_context(aclosing(Database(settings.feed_database_url, pool_size=2)))
            feed_tools, tracker = FeedTools(feed.Feed(theirs, feed.TWITTER_FEED), None), None
        else:
            transport = credentials.app or credentials.user
            sync = FeedSync(db, feeds_for(transport), meter, fresh_for)
            stack.push_async_callback(sync.aclose)
            feed_tools = FeedTools(feed.Feed(db, feed.OWN), sync)
            tracker = Tracker(db, Reader(transport) if transport else None, meter)
        account = AccountTools(db, feeds_for(credentials.user), feeds_for(credentials.oauth2), settings.x_user_id)
        yield Assistant(
            Tools(
                account,
                feed_tools,
                Briefings(
                    db,
                    account,
                    feed_tools,
                    partial(describe_stoppages, db, settings.policy),
                    fresh_for,
                    settings.console_path,
                ),
            ),
            tracker,
            model,
            meter,
            (files or WatchedFiles(settings)).prompt("assistant.md"),
        )


def open_scout(
    settings: Settings, db: Database, credentials: Credentials, model: Model | None, files: WatchedFiles | None = None
) -> "aclosing[Scout]":
    files = files or WatchedFiles(settings)
    return aclosing(
        Scout(db, settings, credentials.app, model, files.prompt("scout-plan.md"), files.prompt("scout-triage.md"))
    )
