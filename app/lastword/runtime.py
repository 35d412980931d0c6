"""Builds the clients and services from the settings, once, and closes them after."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from lastword.access import Access, open_access
from lastword.jobs import Jobs
from lastword.llm.client import Model, open_model
from lastword.llm.prompts import Prompts
from lastword.replies.catch_up import CatchUp
from lastword.replies.desk import Desk
from lastword.replies.doorway import Doorway
from lastword.replies.identity import Identity
from lastword.replies.intake import Intake
from lastword.replies.look_back import LookBack
from lastword.replies.publisher import Publisher
from lastword.replies.service import EngagementService
from lastword.replies.threads import Threads
from lastword.replies.timing import Timing
from lastword.replies.voice import Voice
from lastword.replies.writer import Writer
from lastword.settings import Settings
from lastword.store.database import Database
from lastword.x.errors import rejected
from lastword.x.poster import Poster
from lastword.x.reader import Reader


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


def desk_for(settings: Settings, db: Database, access: Access, timing: Timing) -> Desk:
    """All that it takes to post. No model is needed."""
    assert settings.x_handle and access.user, "checked by Settings.missing"
    reader = Reader(access.user)
    identity = Identity(db, reader, settings.x_handle, settings.x_user_id)
    return Desk(db, identity, Threads(db, reader), Publisher(db, Poster(access.user), reader, settings.policy, timing))


@asynccontextmanager
async def open_desk(settings: Settings, db: Database) -> AsyncIterator[Desk]:
    async with open_access(settings, db) as access:
        yield desk_for(settings, db, access, Timing())


def _writer(settings: Settings, model: Model | None) -> Writer:
    assert model, "checked by Settings.missing"
    return Writer(model, Voice.load(Prompts(settings.prompts_dir)))


@asynccontextmanager
async def open_writer(settings: Settings) -> AsyncIterator[Writer]:
    async with open_model(settings.model) as model:
        yield _writer(settings, model)


def bot_for(settings: Settings, db: Database, access: Access, model: Model | None, timing: Timing) -> Bot:
    desk, writer = desk_for(settings, db, access, timing), _writer(settings, model)
    identity, reader, jobs = desk.identity, desk.threads.reader, Jobs(db.url, timing)
    intake = Intake(db, settings.policy, jobs.wake, rejected(reader.transport.credential))
    look_back = LookBack(db, identity, reader, intake)
    return Bot(
        Doorway(intake, identity),
        EngagementService(db, identity, look_back, desk.threads, writer, desk.publisher, settings.policy, timing),
        CatchUp(db, identity, reader, intake, settings.catch_up_seconds),
        desk,
        jobs,
    )
