"""Builds the companions. They share the bot's clients and store, and nothing here can reach its publisher."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, aclosing, asynccontextmanager
from datetime import timedelta

from lastword.access import Access
from lastword.assistant.account import Account
from lastword.assistant.asking import Assistant
from lastword.assistant.following import Following
from lastword.assistant.syncing import Syncer
from lastword.assistant.tools import Tools
from lastword.llm.client import Model
from lastword.llm.prompts import Prompts
from lastword.scout.service import Scout
from lastword.settings import Settings
from lastword.store import feed
from lastword.store.database import Database
from lastword.store.tab import CompanionTab
from lastword.x.feeds import Feeds
from lastword.x.reader import Reader
from lastword.x.transport import Transport


@asynccontextmanager
async def open_assistant(
    settings: Settings, db: Database, access: Access, model: Model | None
) -> AsyncIterator[Assistant]:
    tab = CompanionTab(db, settings.companion_budget_usd)

    def through(transport: Transport | None) -> Feeds | None:
        return Feeds(Reader(transport), tab) if transport else None

    async with AsyncExitStack() as stack:
        if settings.feed_database_url:
            theirs = await stack.enter_async_context(aclosing(Database(settings.feed_database_url, pool_size=2)))
            following = Following(feed.Feed(theirs, feed.TWITTER_FEED), None)
        else:
            syncer = Syncer(db, through(access.app or access.user), tab, timedelta(minutes=settings.feed_fresh_minutes))
            stack.push_async_callback(syncer.aclose)
            following = Following(feed.Feed(db, feed.OWN), syncer)
        account = Account(db, through(access.user), through(access.oauth2), settings.x_user_id)
        yield Assistant(
            Tools(db, account, following), model, tab, Prompts(settings.prompts_dir).required("assistant.md")
        )


def open_scout(settings: Settings, db: Database, access: Access, model: Model | None) -> "aclosing[Scout]":
    prompts = Prompts(settings.prompts_dir)
    return aclosing(
        Scout(db, settings, access.app, model, prompts.required("scout-plan.md"), prompts.required("scout-triage.md"))
    )
