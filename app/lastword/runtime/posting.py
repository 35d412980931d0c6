"""Builds the parts that post to X. The service uses them, and so do commands that run without a model."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from lastword.account.credentials import Credentials, open_credentials
from lastword.account.identity import Identity
from lastword.config.settings import Settings
from lastword.core.waiting import WaitRule
from lastword.knowledge.present import PresentFacts
from lastword.operator.actions import Actions
from lastword.replies.send.own_timeline import OwnTimeline
from lastword.replies.send.publisher import Publisher
from lastword.replies.send.retraction import Retractor
from lastword.replies.setbacks import Setbacks
from lastword.replies.threads import Threads
from lastword.replies.timing import Timing
from lastword.store.database import Database
from lastword.x.media import MediaHost
from lastword.x.poster import Poster
from lastword.x.reader import Reader


class PostingParts:
    def __init__(
        self,
        settings: Settings,
        db: Database,
        credentials: Credentials,
        timing: Timing,
        facts: PresentFacts | None = None,
    ) -> None:
        policy, transport = settings.policy, credentials.user
        assert settings.x_handle and transport, "checked by missing_settings"
        poster = Poster(transport)
        self.transport, self.reader, self.poster = transport, Reader(transport), poster
        self.identity = Identity(db, self.reader, transport.credential, settings.x_handle, settings.x_user_id)
        media_host = MediaHost(transport.http, settings.x_media_base_url, timing.image)
        self.threads = Threads(db, self.reader, media_host if settings.llm_vision else None)
        self.timeline = OwnTimeline(db, self.identity, self.reader, policy.max_age, timing)
        self.wait_rule = WaitRule(policy, poster.scopes, (poster.scopes.app_endpoint, poster.scopes.endpoint))
        self.setbacks = Setbacks(db, timing)
        self.publisher = Publisher(
            db, self.identity, self.timeline, poster, self.setbacks, policy, self.wait_rule, timing, facts
        )
        self.retractor = Retractor(db, self.identity, poster, self.reader, settings.console_links, timing)
        self.actions = Actions(db, self.identity, self.threads, self.publisher, self.retractor, policy)


@asynccontextmanager
async def open_actions(settings: Settings, db: Database) -> AsyncIterator[Actions]:
    async with open_credentials(settings, db) as credentials:
        yield PostingParts(settings, db, credentials, Timing()).actions
