"""Polls the mentions timeline, because events can stop arriving without any error."""

import asyncio
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import structlog
from sqlalchemy import Text, case, exists, func, literal, select, update

from lastword.account.identity import Identity
from lastword.config.settings import Settings
from lastword.core.advice import what_happened
from lastword.core.costs import Budget
from lastword.core.failures import Failure, Halted, RateLimited, Refused
from lastword.core.formatting import counted
from lastword.core.health import Component
from lastword.core.outcomes import Skip
from lastword.core.posts import Post, PostEvent, User
from lastword.core.states import Reason
from lastword.intake.arrivals import Arrival, Source
from lastword.intake.record import Intake
from lastword.replies.timing import Timing
from lastword.store import account, health, leases, posts, tables
from lastword.store.database import Database
from lastword.store.leases import Lease
from lastword.store.meter import StoredMeter
from lastword.store.tables import engagements, poll_cursor
from lastword.x.reader import Reader
from lastword.x.wire import time_of_id

log = structlog.get_logger()

_EVENT_LAG_SECONDS = 5
_RETRY_SECONDS = 45
_OLDEST_SINCE_ID = timedelta(days=6)
"""X refuses a `since_id` that is about a week old."""
_LISTING_LAG = timedelta(minutes=1)
"""How long after a newer mention X may still add an older one to the timeline."""
_HAS_REPLIED_LATELY = exists().where(
    tables.health.c.link == Component.POSTING, tables.health.c.worked_at > func.now() - timedelta(minutes=10)
)
LEASE = Lease("poll")


class MentionPoll:
    def __init__(
        self, db: Database, identity: Identity, reader: Reader, intake: Intake, settings: Settings, timing: Timing
    ) -> None:
        self.db, self.identity, self.reader, self.intake = db, identity, reader, intake
        self.interval, self.max_age = settings.catch_up_seconds, settings.policy.max_age
        # X may send no event for the answer to a reply, so the poll runs more often after one.
        self.shortest_interval = min(self.interval, timing.follow_up_poll)
        has_waited = LEASE.taken_at <= func.now() - timedelta(seconds=self.shortest_interval)
        self._is_follow_up_due = _HAS_REPLIED_LATELY & has_waited
        self.is_due = LEASE.is_due | self._is_follow_up_due
        self._events_are_set_up = bool(settings.base_url or settings.x_stream)
        self._refused_cursor: str | None = None
        self._started_at = datetime.now(UTC)

    async def poll_if_due(self) -> None:
        """A poll that fails is tried again within a minute, however long the interval is."""
        found: list[str] = []

        async def poll() -> None:
            try:
                found.extend(await self._fetch())
            except Failure as failure:
                # The meter passes over some failures, such as a 404, that are harmless for any other read.
                if not isinstance(failure, RateLimited | Halted):
                    await health.mark_failed(self.db, Component.POLL, what_happened(failure))
                raise
            await health.mark_worked(self.db, Component.POLL)

        retry = min(self.interval, _RETRY_SECONDS)
        await LEASE.run(self.db, poll, every=self.interval, retry=retry, early_if=self._is_follow_up_due)
        if found and (self._events_are_set_up or await health.worked_at(self.db, Component.EVENTS)):
            await self._report_if_missed(found)

    async def _fetch(self) -> list[str]:
        """Returns the new mentions that an event should have brought."""
        bot = await self.identity.bot()
        cursor, first_start = (await self.db.execute(select(poll_cursor.c.newest_id, account.FIRST_START))).one()
        since = self._start(cursor, first_start)
        meter = StoredMeter(self.db, Budget.OVERHEAD, reads_component=Component.POLL)
        seen: list[PostEvent] = []
        try:
            async for page in self.reader.mentions(meter, bot.id, since):
                seen += [each for each in page if int(each.post.id) > int(cursor or 0)]
        except Refused as refusal:
            if since != cursor or "since_id" not in refusal.body:
                raise
            self._refused_cursor = cursor
            return await self._fetch()
        finally:
            # Pages that were paid for are kept even if a later one fails.
            new = await self._record(bot, seen, first_start)
        await _advance_cursor(self.db, max((each.post.id for each in seen), key=int, default=None))
        return [
            arrival.post.first_id
            for arrival in new
            if arrival.ruling != Skip(Reason.NOT_ADDRESSED) and not _is_follow_up(arrival.post, bot)
        ]

    def _start(self, cursor: str | None, first_start: datetime) -> str | datetime:
        """The cursor if X will take it, or else a time. Neither reaches back to mentions too old to be answered."""
        now = datetime.now(UTC)
        earliest = max(first_start, now - self.max_age)
        if cursor is None:
            return earliest
        if cursor != self._refused_cursor and time_of_id(cursor) > now - min(self.max_age, _OLDEST_SINCE_ID):
            return cursor
        return max(earliest, time_of_id(cursor))

    async def _record(self, bot: User, seen: list[PostEvent], first_start: datetime) -> list[Arrival]:
        recent = [each for each in seen if each.post.created_at and each.post.created_at >= first_start]
        if not (fresh := await _without_those_held(self.db, recent)):
            return []
        # X's newer vocabulary sends parents unasked, and a stored one may have had its text erased.
        stored = await posts.get(self.db, [post.id for each in fresh for post in each.related])
        fresh = [replace(each, related=tuple(post for post in each.related if post.id not in stored)) for each in fresh]
        return await self.intake.record(bot, fresh, Source.POLL)

    async def _report_if_missed(self, found: list[str]) -> None:
        """A mention that was posted while this process or the stream was starting says nothing about X's events."""
        lag = timedelta(seconds=min(_EVENT_LAG_SECONDS, self.shortest_interval))
        await asyncio.sleep(lag.total_seconds())
        stream_taken_at = await self.db.scalar(select(leases.STREAM.taken_at))
        listening_since = max(self._started_at, stream_taken_at or self._started_at) + lag
        expected = [post_id for post_id in found if time_of_id(post_id) > listening_since]
        unheard = select(func.count()).where(engagements.c.post_id.in_(expected), engagements.c.source == Source.POLL)
        if missed := await self.db.scalar(unheard):
            log.warning("the poll found mentions that no event brought", count=missed)
            said = (
                f"The poll found {counted(missed, 'mention', 'mentions')} that X sent no event for. "
                "Replies are late meanwhile. "
                "Run `lastword doctor` to check the webhook or the stream, and the subscriptions."
            )
            await health.mark_failed(self.db, Component.EVENTS, said, lasted=60)


def _is_follow_up(post: Post, bot: User) -> bool:
    """Whether it answers one of the bot's replies. X may send no event for such a post."""
    return post.parent_author_id == bot.id and post.parent_id != post.conversation_id


async def _advance_cursor(db: Database, newest_seen: str | None) -> None:
    """The cursor passes a mention only when a poll that began `_LISTING_LAG` after it was seen has worked."""
    cursor = poll_cursor.c
    settled = cursor.next_seen_at <= LEASE.taken_at - _LISTING_LAG
    newest_id = case((settled, cursor.next_id), else_=cursor.newest_id)
    next_id = func.nullif(literal(newest_seen, Text), newest_id)
    seen_at = case((next_id.is_not(None), func.now()))
    free = update(poll_cursor).where(settled | cursor.next_id.is_(None))
    await db.execute(free.values(newest_id=newest_id, next_id=next_id, next_seen_at=seen_at))


async def _without_those_held(db: Database, events: list[PostEvent]) -> list[PostEvent]:
    """Leaves out the mentions that the poll can tell us nothing new about, or whose text it must not bring back."""
    if not events:
        return []
    mention, post = engagements.c, tables.posts.c
    admitted = (mention.target_id == post.id) & mention.reason.is_distinct_from(Reason.NOT_ADDRESSED)
    stored = select(post.id).join(engagements, mention.post_id == func.coalesce(post.edit_of, post.id))
    held = stored.where(post.id.in_([each.post.id for each in events]), admitted | post.text.is_(None))
    held_ids = set((await db.execute(held)).scalars())
    return [each for each in events if each.post.id not in held_ids]
