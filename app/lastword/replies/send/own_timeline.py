"""Reads our own timeline on X, to find replies that the database does not know about.

X may have accepted a post without saying so. The owner may have answered from X's app while no webhook was listening.
The database may come from a backup. In each case the timeline is read before anything is sent.
"""

import asyncio
import re
import time
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import exists, func, select

from lastword.account.identity import Identity
from lastword.core.costs import Budget
from lastword.core.engagement import Engagement, Outgoing, StandalonePost
from lastword.core.health import Component
from lastword.core.states import UNDER_WAY, Status
from lastword.replies.timing import Timing
from lastword.store import authors, replies
from lastword.store.database import Database
from lastword.store.meter import StoredMeter
from lastword.store.posts import own_posts
from lastword.store.tables import engagements, posts
from lastword.x.reader import Reader

_FRESH_SECONDS = 30
"""One read serves a whole backlog for this long."""
_MARGIN = timedelta(minutes=5)
_EDIT_WINDOW = timedelta(hours=1)
_CLOCK_ALLOWANCE = timedelta(days=1)


@dataclass(frozen=True, slots=True)
class _Read:
    """What the latest read covered. X's times are only compared with X's, so our own clock may be wrong."""

    since: datetime
    """By X's clock: every post from here on has been seen."""
    resume_from: datetime
    """By X's clock: where the next read can start."""
    started_at: datetime
    """By the database's clock, like `read_timeline_after`."""
    expires: float


class OwnTimeline:
    def __init__(self, db: Database, identity: Identity, reader: Reader, max_age: timedelta, timing: Timing) -> None:
        self._db = db
        self._identity = identity
        self._reader = reader
        self._max_age = max_age
        # X may list a post only once its request has ended and settled, and its times are whole seconds.
        self._overlap = timedelta(seconds=timing.post_deadline + timing.settle + 1)
        self._latest: _Read | None = None
        self._reading = asyncio.Lock()

    async def check(self, outgoing: Outgoing, *, now: bool = False) -> bool:
        """Records any reply to `outgoing` that is on X, and returns whether the database may have changed.

        Unless `now` is set, nothing is read for a mention that came straight from an event, or that a recent read
        covers. It raises if the timeline cannot be read, so that an error never passes for a missing reply.
        """
        if isinstance(outgoing, StandalonePost) and not outgoing.first_sent_at:
            return False
        since, after = _earliest_reply(outgoing), await self._db.now() if now else outgoing.read_timeline_after
        if after is None:
            return False
        covered = self._covers(since, after)
        if not covered:
            await self._read(since, after, outgoing.post_id)
        if isinstance(outgoing, StandalonePost):
            await self._find_standalone_post(outgoing, since)
        return not covered

    async def check_held(self) -> None:
        """At start, checks X for replies to held mentions, because their owner may have answered while we were down."""
        if oldest := await self._oldest_posted_at([Status.HELD]):
            await self._read(oldest - _MARGIN, await self._db.now())

    async def _oldest_posted_at(self, statuses: Collection[Status]) -> datetime | None:
        e = engagements.c
        recent = e.status.in_(statuses) & e.author_id.is_not(None) & (e.posted_at > func.now() - self._max_age)
        return (await self._db.execute(select(func.min(e.posted_at)).where(recent))).scalar()

    def _covers(self, since: datetime, after: datetime) -> bool:
        read = self._latest
        return read is not None and read.since <= since and read.started_at >= after and time.monotonic() < read.expires

    async def _read(self, since: datetime, after: datetime, post_id: str | None = None) -> None:
        async with self._reading:
            if self._covers(since, after):
                return
            if oldest := await self._oldest_posted_at(UNDER_WAY):
                since = min(since, oldest - _MARGIN)
            start = since
            if self._latest and self._latest.since <= since <= self._latest.resume_from:
                since, start = self._latest.since, self._latest.resume_from

            bot = await self._identity.bot()
            meter = StoredMeter(self._db, Budget.OVERHEAD, post_id, reads_component=Component.TIMELINE)
            started_at, expires, resume_from = await self._db.now(), time.monotonic() + _FRESH_SECONDS, start
            async for page in self._reader.own_posts(meter, bot.id, start):
                own = [event.post for event in page if not event.is_repost]
                # After a restore, a reply may be the only place where X gives the handle of the person answered.
                await authors.save_missing_handles(self._db, (user for post in own for user in post.tagged))
                await replies.record(self._db, own, "timeline")
                resume_from = max([resume_from, *(post.created_at - self._overlap for post in own if post.created_at)])
            self._latest = _Read(since, resume_from, started_at, expires)

    async def _find_standalone_post(self, outgoing: StandalonePost, since: datetime) -> None:
        """It has no parent to be recognised by, so its words are compared."""
        is_on_record = exists().where(engagements.c.author_id.is_(None), engagements.c.reply_id == posts.c.id)
        candidates = await own_posts(self._db, posts.c.parent_id.is_(None), posts.c.created_at >= since, ~is_on_record)
        if found := [post for post in candidates if _words(post.text) == _words(outgoing.draft)]:
            await replies.record(self._db, found[:1], "bot", outgoing.post_id)


def _earliest_reply(outgoing: Outgoing) -> datetime:
    """A reply cannot be older than its mention. A standalone post has only our own clock to go by."""
    if not isinstance(outgoing, Engagement):
        return (outgoing.first_sent_at or outgoing.posted_at) - _CLOCK_ALLOWANCE
    # If the first version that we saw was an edit, an earlier version may have been answered.
    return outgoing.posted_at - (_MARGIN if outgoing.target_id == outgoing.post_id else _EDIT_WINDOW)


def _words(text: str | None) -> str:
    """X puts a scheme in front of a bare domain, and may change white space."""
    return re.sub(r"https?://|\s", "", text or "")
