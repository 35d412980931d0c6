"""Builds the bot and the companions from the settings. Each client is built once and passed in."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, aclosing, asynccontextmanager
from dataclasses import dataclass
from datetime import timedelta

from lastword.account.credentials import Credentials, open_credentials
from lastword.account.identity import Identity
from lastword.assistant.account_tools import AccountTools
from lastword.assistant.feed_sync import FeedSync
from lastword.assistant.feed_tools import FeedTools
from lastword.assistant.service import Assistant
from lastword.assistant.store import feed
from lastword.assistant.tools import Tools
from lastword.assistant.tracker import Tracker
from lastword.config.settings import Settings
from lastword.intake.batching import Batcher
from lastword.intake.poll import MentionPoll
from lastword.intake.record import Intake
from lastword.llm.client import Model, open_model
from lastword.llm.prompts import Prompts
from lastword.operator.actions import Actions
from lastword.replies.publisher import Publisher
from lastword.replies.reconcile import LookBack
from lastword.replies.service import EngagementService
from lastword.replies.threads import Threads
from lastword.replies.timing import Timing
from lastword.replies.worker import Jobs
from lastword.scout.service import Scout
from lastword.store.database import Database
from lastword.store.meter import CompanionMeter
from lastword.writing.voice import Voice
from lastword.writing.writer import Writer
from lastword.x.errors import rejected
from lastword.x.feeds import Feeds
from lastword.x.poster import Poster
from lastword.x.reader import Reader
from lastword.x.transport import Transport


@dataclass(frozen=True)
class Bot:
    batcher: Batcher
    service: EngagementService
    catch_up: MentionPoll
    actions: Actions
    jobs: Jobs

    async def take_next(self, author_id: str) -> bool:
        await self.batcher.give_way()
        return await self.service.take_next(author_id)


def actions_for(settings: Settings, db: Database, credentials: Credentials, timing: Timing) -> Actions:
    """All that it takes to post. No model is needed."""
    assert settings.x_handle and credentials.user, "checked by Settings.missing"
    reader = Reader(credentials.user)
    identity = Identity(db, reader, settings.x_handle, settings.x_user_id)
    return Actions(
        db, identity, Threads(db, reader), Publisher(db, Poster(credentials.user), reader, settings.policy, timing)
    )


@asynccontextmanager
async def open_actions(settings: Settings, db: Database) -> AsyncIterator[Actions]:
    async with open_credentials(settings, db) as credentials:
        yield actions_for(settings, db, credentials, Timing())


def _writer(settings: Settings, model: Model | None) -> Writer:
    assert model, "checked by Settings.missing"
    return Writer(model, Voice.load(Prompts(settings.prompts_dir)))


@asynccontextmanager
async def open_writer(settings: Settings) -> AsyncIterator[Writer]:
    async with open_model(settings.model) as model:
        yield _writer(settings, model)


def bot_for(settings: Settings, db: Database, credentials: Credentials, model: Model | None, timing: Timing) -> Bot:
    actions, writer = actions_for(settings, db, credentials, timing), _writer(settings, model)
    identity, reader, jobs = actions.identity, actions.threads.reader, Jobs(db.url, timing)
    intake = Intake(db, settings.policy, jobs.wake, rejected(reader.transport.credential))
    look_back = LookBack(db, identity, reader, intake)
    return Bot(
        Batcher(intake, identity),
        EngagementService(db, identity, look_back, actions.threads, writer, actions.publisher, settings.policy, timing),
        MentionPoll(db, identity, reader, intake, settings.catch_up_seconds),
        actions,
        jobs,
    )


@asynccontextmanager
async def open_assistant(
    settings: Settings, db: Database, credentials: Credentials, model: Model | None
) -> AsyncIterator[Assistant]:
    meter = CompanionMeter(db, settings.companion_budget_usd)

    def through(transport: Transport | None) -> Feeds | None:
        return Feeds(Reader(transport), meter) if transport else None

    async with AsyncExitStack() as stack:
        if settings.feed_database_url:
            theirs = await stack.enter_async_context(aclosing(Database(settings.feed_database_url, pool_size=2)))
            feed_tools, tracker = FeedTools(feed.Feed(theirs, feed.TWITTER_FEED), None), None
        else:
            transport = credentials.app or credentials.user
            sync = FeedSync(db, through(transport), meter, timedelta(minutes=settings.feed_fresh_minutes))
            stack.push_async_callback(sync.aclose)
            feed_tools = FeedTools(feed.Feed(db, feed.OWN), sync)
            tracker = Tracker(db, Reader(transport) if transport else None, meter)
        account = AccountTools(db, through(credentials.user), through(credentials.oauth2), settings.x_user_id)
        yield Assistant(
            Tools(db, account, feed_tools),
            tracker,
            model,
            meter,
            Prompts(settings.prompts_dir).required("assistant.md"),
        )


def open_scout(settings: Settings, db: Database, credentials: Credentials, model: Model | None) -> "aclosing[Scout]":
    prompts = Prompts(settings.prompts_dir)
    return aclosing(
        Scout(
            db, settings, credentials.app, model, prompts.required("scout-plan.md"), prompts.required("scout-triage.md")
        )
    )
