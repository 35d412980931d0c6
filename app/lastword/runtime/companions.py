"""Builds the assistant and Scout from the settings."""

import os
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, aclosing, asynccontextmanager
from datetime import timedelta
from functools import partial

from lastword.account.credentials import Credentials
from lastword.assistant.account_tools import AccountTools
from lastword.assistant.bot_tools import BotTools
from lastword.assistant.briefing import Briefings
from lastword.assistant.feed_sync import FeedSync
from lastword.assistant.feed_tools import FeedTools
from lastword.assistant.service import Assistant
from lastword.assistant.store.conversations import Conversations
from lastword.assistant.store.feed import Feed, twitter_feed
from lastword.assistant.tools import Tools
from lastword.assistant.tracker import Tracker
from lastword.config.accounts import account_handles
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
    settings: Settings,
    db: Database,
    credentials: Credentials,
    model: Model | None,
    files: WatchedFiles | None = None,
    port: int | None = None,
) -> AsyncIterator[Assistant]:
    """`port` is the console's, if this process serves it."""
    meter = CompanionMeter(db, settings.companion_budget_usd)
    fresh_for = timedelta(minutes=settings.feed_fresh_minutes)

    def feeds_for(transport: Transport | None) -> Feeds | None:
        return Feeds(Reader(transport), meter) if transport else None

    async with AsyncExitStack() as stack:
        if settings.feed_database_url:
            theirs = await stack.enter_async_context(aclosing(Database(settings.feed_database_url, pool_size=2)))
            feed_tools, tracker = FeedTools(db, twitter_feed(theirs), None), None
        else:
            tracker = Tracker(db, feeds_for(credentials.app or credentials.user))
            sync = await stack.enter_async_context(aclosing(FeedSync(tracker, meter, fresh_for)))
            feed_tools = FeedTools(db, Feed(db), sync)
        account = AccountTools(db, feeds_for(credentials.user), feeds_for(credentials.oauth2), settings.x_user_id)
        bot = BotTools(db, settings.console_path)
        stoppages = partial(describe_stoppages, db, settings.policy)
        briefings = Briefings(account, bot, feed_tools, stoppages, fresh_for, settings.further_account)
        # Without one of these, nothing private can be read from X.
        secret = settings.token_key or settings.x_client_secret or settings.x_api_secret or ""
        yield Assistant(
            db=db,
            tools=Tools(account, bot, feed_tools, briefings, settings.further_account),
            conversations=Conversations(db, secret, timedelta(seconds=settings.llm_timeout_seconds + 60)),
            own_tracker=tracker,
            model=model,
            meter=meter,
            persona=(files or WatchedFiles(settings)).prompt("assistant.md"),
            origin=settings.base_url or f"http://127.0.0.1:{port or os.environ.get('PORT', 8000)}",
        )


def open_scout(
    settings: Settings,
    first: Settings,
    db: Database,
    credentials: Credentials,
    model: Model | None,
    files: WatchedFiles,
) -> "aclosing[Scout]":
    """`first` is the first account's settings, which say what other accounts there are."""
    plan, triage = files.prompt("scout-plan.md"), files.prompt("scout-triage.md")
    return aclosing(Scout(db, settings, account_handles(first), credentials.app, model, plan, triage))
