"""Builds the clients and services from the settings, once, and closes them after."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, aclosing, asynccontextmanager
from dataclasses import dataclass

from lastword.jobs import Jobs
from lastword.llm.client import Model
from lastword.llm.prompts import Prompts
from lastword.replies.catch_up import CatchUp
from lastword.replies.doorway import Doorway
from lastword.replies.identity import Identity
from lastword.replies.intake import Intake
from lastword.replies.publisher import Publisher
from lastword.replies.service import EngagementService
from lastword.replies.threads import Threads
from lastword.replies.timing import Timing
from lastword.replies.voice import Voice
from lastword.replies.writer import Writer
from lastword.settings import Settings
from lastword.store.database import Database
from lastword.x.auth import OAuth1
from lastword.x.errors import rejected
from lastword.x.poster import Poster
from lastword.x.reader import Reader
from lastword.x.transport import Transport, connect


@dataclass(frozen=True)
class Bot:
    doorway: Doorway
    service: EngagementService
    catch_up: CatchUp
    jobs: Jobs

    async def take_next(self, author_id: str) -> bool:
        await self.doorway.give_way()
        return await self.service.take_next(author_id)


@asynccontextmanager
async def open_bot(settings: Settings, db: Database, timing: Timing) -> AsyncIterator[Bot]:
    assert settings.x_handle and settings.oauth1 and settings.model, "checked by Settings.missing"
    async with AsyncExitStack() as stack:
        http = await stack.enter_async_context(connect(settings.x_api_base_url))
        model = await stack.enter_async_context(aclosing(Model(settings.model)))
        writer = Writer(model, Voice.load(Prompts(settings.prompts_dir)))
        transport = Transport(http, OAuth1(*settings.oauth1))
        reader, policy, jobs = Reader(transport), settings.policy, Jobs(db.url, timing)
        identity = Identity(db, reader, settings.x_handle, settings.x_user_id)
        intake = Intake(db, policy, jobs.wake, rejected(transport.credential))
        publisher = Publisher(db, Poster(transport), reader, policy, timing)
        yield Bot(
            Doorway(intake, identity),
            EngagementService(db, identity, Threads(db, reader), writer, publisher, policy, timing),
            CatchUp(db, identity, reader, intake, settings.catch_up_seconds),
            jobs,
        )
