"""Keeps our own feed fresh: only when it is asked about and stale, and reading only what is new."""

import asyncio
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

from lastword.assistant.failures import Failure, as_failure
from lastword.core.errors import NotFound, UserError
from lastword.core.trouble import Trouble
from lastword.store import tracking
from lastword.store.database import Database
from lastword.store.feed import FeedList, FeedPost
from lastword.store.tracking import Source
from lastword.x.feeds import Feeds

FIRST_SYNC = 50
LATER_SYNCS = 200
"""The most posts that one sync reads from one source."""


@dataclass(frozen=True, slots=True)
class Freshness:
    synced_at: datetime | None
    """The stalest of the sources."""
    failure: Failure | None = None
    sources: int = 0


def _slug(name: str) -> str:
    return re.sub(r"\W+", "-", name.lower()).strip("-")


class Syncer:
    def __init__(self, db: Database, x: Feeds | None, fresh_for: timedelta) -> None:
        self._db = db
        self._x = x
        self._fresh_for = fresh_for
        # Questions that come together share one sync, and it takes few of the connections that replies need.
        self._one_at_a_time = asyncio.Lock()
        self._slots = asyncio.Semaphore(4)

    @property
    def x(self) -> Feeds:
        if self._x is None:
            raise Failure("config", "Reading X needs X_BEARER_TOKEN, or the account's own keys.")
        return self._x

    async def track_person(self, handle: str) -> None:
        if not (user := await self.x.reader.user(self.x.tab, handle)):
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

        failures: list[Failure | None] = []
        if any(map(is_stale, sources := await chosen())):
            async with self._one_at_a_time:
                failures += await asyncio.gather(*map(self._sync, filter(is_stale, await chosen())))
            sources = await chosen()
        stalest = min((source.synced_at for source in sources if source.synced_at), default=None)
        return Freshness(stalest, next(filter(None, failures), None), len(sources))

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

    async def _sync(self, source: Source) -> Failure | None:
        limit = LATER_SYNCS if source.newest_id else FIRST_SYNC
        async with self._slots:
            try:
                read = self.x.by_person if source.kind == "person" else self.x.in_list
                seen = await read(source.id, source.newest_id, limit)
            except (Trouble, Failure) as error:
                return as_failure(error)
            async with self._db.transaction() as tx:
                own = [each for each in seen if not each.is_repost]
                if source.kind == "person":
                    await tracking.save_posts(tx, [(source.name, each) for each in own])
                else:
                    named = [(handle.lower(), each) for each in own if (handle := each.post.author.handle)]
                    await tracking.add_members(tx, source.id, [each.post.author for each in own])
                    await tracking.save_posts(tx, named)
                await tracking.mark_synced(
                    tx, source, max((s.post.id for s in seen), key=int, default=source.newest_id)
                )
        return None
