"""Syncs a source of our own feed when a question needs it and it is stale. Only new posts are read."""

import asyncio
from collections.abc import Callable
from dataclasses import asdict, replace
from datetime import UTC, datetime, timedelta

from lastword.assistant.failures import ToolFailure, as_failure
from lastword.assistant.store import tracking
from lastword.assistant.store.erasing import erase_posts
from lastword.assistant.store.tracking import Source
from lastword.assistant.tracker import Tracker
from lastword.core.advice import explain
from lastword.core.costs import X_PRICES
from lastword.core.failures import Failure, Refused
from lastword.core.formatting import Json
from lastword.store.cancelling import cancel
from lastword.store.meter import CompanionMeter

LARGE_PAGE = 50
_SMALLEST_PAGE = 5
MAX_PAGES = 5
"""The most pages read from one source for one question. The next question continues from there."""
WAIT_SECONDS = 6
_CONCURRENT_SOURCES = 4
_MAX_POST_PRICE = X_PRICES["post_read"] + X_PRICES["user_read"]
_UNFINISHED = ToolFailure("transient", "The feed is still catching up. Ask again.")


class FeedSync:
    def __init__(self, tracker: Tracker, meter: CompanionMeter, fresh_for: timedelta) -> None:
        self._db = tracker.db
        self._tracker = tracker
        self._meter = meter
        self._running: set[asyncio.Task[ToolFailure | None]] = set()
        self._fresh_for = fresh_for
        # Questions that arrive together share one sync, which leaves most database connections free for replies.
        self._one_at_a_time = asyncio.Lock()
        self._slots = asyncio.Semaphore(_CONCURRENT_SOURCES)

    async def refresh(self, wanted: Callable[[Source], bool]) -> tuple[list[Source], ToolFailure | None]:
        """Returns the wanted sources as they are afterwards, and the reason if any of them is still stale."""

        async def chosen() -> list[Source]:
            return list(filter(wanted, await tracking.sources(self._db)))

        def is_stale(source: Source) -> bool:
            return not source.synced_at or datetime.now(UTC) - source.synced_at > self._fresh_for

        async def sync_stale_sources() -> ToolFailure | None:
            async with self._one_at_a_time:
                failures = await asyncio.gather(*map(self._sync, filter(is_stale, await chosen())))
            return next(filter(None, failures), None)

        if not any(map(is_stale, sources := await chosen())):
            return sources, None
        # A slow sync continues in the background, and the question is answered from the posts already stored.
        self._running.add(task := asyncio.create_task(sync_stale_sources()))
        task.add_done_callback(self._running.discard)
        await asyncio.wait([task], timeout=WAIT_SECONDS)
        failure = task.result() if task.done() else _UNFINISHED
        return await chosen(), failure

    async def with_text(self, rows: list[Json]) -> list[Json]:
        """Reads expired text again from X. A post that X no longer has is erased."""
        expired = {row["id"]: row["username"] for row in rows if row["text"] is None}
        if not expired:
            return rows
        found = [each for each in await self._tracker.x.by_id(expired) if each.post.id in expired]
        reread = {each.post.id: {"text": each.post.text, **asdict(each.metrics)} for each in found}
        gone = expired.keys() - reread.keys()
        await tracking.save_posts(self._db, [(expired[each.post.id], each) for each in found])
        if gone:
            async with self._db.transaction() as tx:
                await erase_posts(tx, gone)
        return [row | reread.get(row["id"], {}) for row in rows if row["id"] not in gone]

    async def aclose(self) -> None:
        await cancel(*self._running)

    async def _page_size(self, source: Source) -> int:
        """X takes no `since_id` for a list, so small pages are read until one reaches a post that we have."""
        if source.kind == "person" or not source.newest_id:
            wanted = LARGE_PAGE
        elif source.page_token:
            wanted = 20
        else:
            wanted = 10
        affordable = int(await self._meter.left() / _CONCURRENT_SOURCES / _MAX_POST_PRICE)
        return max(min(wanted, affordable), _SMALLEST_PAGE)

    async def _sync(self, source: Source) -> ToolFailure | None:
        try:
            async with self._slots:
                for _ in range(MAX_PAGES):
                    source = await self._sync_page(source)
                    if not source.page_token:
                        return None
        except Refused as refusal:
            await tracking.save_progress(self._db, replace(source, page_token=None))
            why = refusal.said if refusal.understood else explain(refusal)
            return ToolFailure("config", f"{source.name} could not be read. {why} If this continues, untrack it.")
        except (Failure, ToolFailure) as error:
            return as_failure(error)
        return _UNFINISHED

    async def _sync_page(self, source: Source) -> Source:
        """Stores the page together with the position after it, so that no page is paid for twice."""
        size = await self._page_size(source)
        if source.kind == "person":
            page, token = await self._tracker.x.by_person(source.id, size, source.newest_id, source.page_token)
        else:
            page, token = await self._tracker.x.in_list(source.id, size, source.page_token)
        new = [each for each in page if int(each.post.id) > int(source.newest_id or 0)]
        top_id = max(
            filter(None, [source.top_id, source.newest_id, *(each.post.id for each in new)]), key=int, default=None
        )
        if token and source.newest_id and len(new) == len(page):
            source = replace(source, page_token=token, top_id=top_id)
        else:
            source = replace(source, newest_id=top_id, synced_at=datetime.now(UTC), page_token=None, top_id=None)

        originals = [each for each in new if not each.is_repost]
        async with self._db.transaction() as tx:
            if source.kind == "person":
                await tracking.save_posts(tx, [(source.name, each) for each in originals])
            else:
                await tracking.add_members(tx, source.id, [each.post.author for each in originals])
                await tracking.save_posts(
                    tx, [(name.lower(), each) for each in originals if (name := each.post.author.handle)]
                )
            await tracking.save_progress(tx, source)
        return source
