"""Keeps our own feed fresh: only when it is asked about and stale, and reading only what is new."""

import asyncio
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

from lastword.assistant.failures import ToolFailure, as_failure
from lastword.assistant.store import tracking
from lastword.assistant.store.feed import FeedList, FeedPost
from lastword.assistant.store.tracking import Source
from lastword.core.costs import X_PRICES
from lastword.core.errors import NotFound, UserError
from lastword.core.failures import Failure, Refused
from lastword.store.database import Database
from lastword.store.meter import CompanionMeter
from lastword.x.feeds import Feeds

FIRST_SYNC = 50
MAX_PAGES = 5
"""From one source for one question. The next question goes on from there."""
PATIENCE = 6
_AT_ONCE = 4
_DEAREST_POST = X_PRICES["post_read"] + X_PRICES["user_read"]
_UNFINISHED = ToolFailure("transient", "The feed is still catching up. Ask again.")


@dataclass(frozen=True, slots=True)
class Freshness:
    synced_at: datetime | None
    """The stalest of the sources."""
    failure: ToolFailure | None = None
    sources: int = 0


def _slug(name: str) -> str:
    return re.sub(r"\W+", "-", name.lower()).strip("-")


class Syncer:
    def __init__(self, db: Database, x: Feeds | None, meter: CompanionMeter, fresh_for: timedelta) -> None:
        self._db = db
        self._x = x
        self._meter = meter
        self._running: set[asyncio.Task[ToolFailure | None]] = set()
        self._fresh_for = fresh_for
        # Questions that come together share one sync, and it takes few of the connections that replies need.
        self._one_at_a_time = asyncio.Lock()
        self._slots = asyncio.Semaphore(_AT_ONCE)

    @property
    def x(self) -> Feeds:
        if self._x is None:
            raise ToolFailure("config", "Reading X needs X_BEARER_TOKEN, or the account's own keys.")
        return self._x

    async def track_person(self, handle: str) -> None:
        if not (user := await self.x.reader.user(self.x.meter, handle)):
            raise UserError(f"X has no account called @{handle}.")
        await tracking.track_person(self._db, handle, user)

    async def track_list(self, list_id: str) -> FeedList:
        if not (found := await self.x.list_details(list_id)):
            raise UserError(f"X has no public list with the id {list_id}.")
        slug = _slug(found.name) or list_id
        tracked = FeedList(list_id, slug, found.name, found.description, found.member_count)
        await tracking.track_list(self._db, tracked, await self.x.list_members(list_id))
        return tracked

    async def untrack(self, kind: str, key: str) -> Source:
        for source in await tracking.sources(self._db):
            if source.kind == kind and key in (source.id, source.name.lower(), _slug(source.name)):
                await tracking.untrack(self._db, source)
                return source
        raise NotFound(f"tracked {kind}", key)

    async def refresh(self, wanted: Callable[[Source], bool]) -> Freshness:
        async def chosen() -> list[Source]:
            return list(filter(wanted, await tracking.sources(self._db)))

        def is_stale(source: Source) -> bool:
            return not source.synced_at or datetime.now(UTC) - source.synced_at > self._fresh_for

        async def sync_the_stale() -> ToolFailure | None:
            async with self._one_at_a_time:
                failures = await asyncio.gather(*map(self._sync, filter(is_stale, await chosen())))
            return next(filter(None, failures), None)

        failure = None
        if any(map(is_stale, sources := await chosen())):
            # A slow sync goes on by itself: the question is answered from what there is.
            self._running.add(task := asyncio.create_task(sync_the_stale()))
            task.add_done_callback(self._running.discard)
            await asyncio.wait([task], timeout=PATIENCE)
            failure = task.result() if task.done() else _UNFINISHED
            sources = await chosen()
        stalest = min((source.synced_at for source in sources if source.synced_at), default=None)
        return Freshness(stalest, failure, len(sources))

    async def with_text(self, posts: Sequence[FeedPost]) -> list[FeedPost]:
        """Read again what has expired. A post that X no longer has is dropped."""
        expired = {post.id: post.username for post in posts if post.text is None}
        if not expired:
            return list(posts)
        again = {each.post.id: each for each in await self.x.by_id(expired) if each.post.id in expired}
        await tracking.save_posts(self._db, [(expired[id_], each) for id_, each in again.items()])
        await tracking.drop_posts(self._db, expired.keys() - again.keys())
        return [
            replace(post, text=again[post.id].post.text, metrics=again[post.id].metrics) if post.id in again else post
            for post in posts
            if post.text is not None or post.id in again
        ]

    async def aclose(self) -> None:
        for task in self._running:
            task.cancel()
        await asyncio.gather(*self._running, return_exceptions=True)

    async def _sync(self, source: Source) -> ToolFailure | None:
        try:
            async with self._slots:
                for _ in range(MAX_PAGES):
                    source = await self._sync_page(source)
                    if not source.page_token:
                        return None
        except Refused as refusal:
            await tracking.save_progress(self._db, replace(source, page_token=None))
            return ToolFailure("config", f"X will not show {source.name}: {refusal} If that lasts, untrack it.")
        except (Failure, ToolFailure) as error:
            return as_failure(error)
        return _UNFINISHED

    async def _sync_page(self, source: Source) -> Source:
        """Each page is stored with the place to go on from, so that none is paid for twice."""
        # Lists take no `since_id`, so small pages are read until one reaches what we have.
        size = FIRST_SYNC if source.kind == "person" or not source.newest_id else 20 if source.page_token else 10
        size = max(min(size, int(await self._meter.left() / _AT_ONCE / _DEAREST_POST)), 5)
        if source.kind == "person":
            page, token = await self.x.by_person(source.id, size, source.newest_id, source.page_token)
        else:
            page, token = await self.x.in_list(source.id, size, source.page_token)
        new = [each for each in page if int(each.post.id) > int(source.newest_id or 0)]
        top_id = max(
            filter(None, [source.top_id, source.newest_id, *(each.post.id for each in new)]), key=int, default=None
        )
        if token and source.newest_id and len(new) == len(page):
            source = replace(source, page_token=token, top_id=top_id)
        else:
            source = replace(source, newest_id=top_id, synced_at=datetime.now(UTC), page_token=None, top_id=None)

        own = [each for each in new if not each.is_repost]
        async with self._db.transaction() as tx:
            if source.kind == "person":
                await tracking.save_posts(tx, [(source.name, each) for each in own])
            else:
                await tracking.add_members(tx, source.id, [each.post.author for each in own])
                await tracking.save_posts(
                    tx, [(name.lower(), each) for each in own if (name := each.post.author.handle)]
                )
            await tracking.save_progress(tx, source)
        return source
