"""Builds the clients and services from the settings, once, and closes them after."""

from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass

from lastword.jobs import Jobs
from lastword.llm.client import Model
from lastword.llm.prompts import Prompts
from lastword.replies.catch_up import CatchUp
from lastword.replies.desk import Desk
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
    desk: Desk
    jobs: Jobs

    async def take_next(self, author_id: str) -> bool:
        await self.doorway.give_way()
        return await self.service.take_next(author_id)


@asynccontextmanager
async def open_desk(settings: Settings, db: Database, timing: Timing) -> AsyncIterator[Desk]:
    """All that it takes to post. No model is needed."""
    assert settings.x_handle and settings.oauth1, "checked by Settings.missing"
    async with connect(settings.x_api_base_url) as http:
        transport = Transport(http, OAuth1(*settings.oauth1))
        reader = Reader(transport)
        identity = Identity(db, reader, settings.x_handle, settings.x_user_id)
        yield Desk(db, identity, Threads(db, reader), Publisher(db, Poster(transport), reader, settings.policy, timing))


@asynccontextmanager
async def open_writer(settings: Settings) -> AsyncIterator[Writer]:
    assert settings.model, "checked by Settings.missing"
    voice = Voice.load(Prompts(settings.prompts_dir))
    async with aclosing(Model(settings.model)) as model:
        yield Writer(model, voice)


@asynccontextmanager
async def open_bot(settings: Settings, db: Database, timing: Timing) -> AsyncIterator[Bot]:
    async with open_writer(settings) as writer, open_desk(settings, db, timing) as desk:
        identity, reader, jobs = desk.identity, desk.threads.reader, Jobs(db.url, timing)
        intake = Intake(db, settings.policy, jobs.wake, rejected(reader.transport.credential))
        yield Bot(
            Doorway(intake, identity),
            EngagementService(db, identity, desk.threads, writer, desk.publisher, settings.policy, timing),
            CatchUp(db, identity, reader, intake, settings.catch_up_seconds),
            desk,
            jobs,
        )
