"""Reads pages of search results from each query in turn, within the run's budget. No page is read twice."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from typing import Any, Self

from lastword.core.errors import UserError
from lastword.core.failures import Outage, Refused
from lastword.core.posts import PostEvent
from lastword.scout.rules import Candidate
from lastword.scout.store import searches
from lastword.store.database import Database
from lastword.x.feeds import Feeds

PAGE_SIZE = 20
MIN_PAGE_SIZE = 10
_PACE_SECONDS = 0.25
_MAX_EMPTY_PAGES = 3


@dataclass
class Gap:
    """A stretch of one query's results that has not been read."""

    after_id: str | None
    after_read_at: float
    before_id: str | None = None


@dataclass
class Cursor:
    """How much of one query's results has been read. It is stored as JSON under these field names."""

    reach: float
    """The earliest time that it covers."""
    newest_id: str | None = None
    read_at: float = 0
    gaps: list[Gap] = field(default_factory=list)
    """The newest gap comes first. A run that stops early leaves some gaps for the next run."""

    @classmethod
    def resume(cls, stored: dict[str, Any], window_start: float) -> Self:
        """Ignores what was read before the search window began, since those posts are all outside the window."""
        if not stored or not stored["reach"] <= window_start <= stored["read_at"]:
            return cls(window_start, gaps=[Gap(None, 0)])
        gaps = [Gap(stored["newest_id"], stored["read_at"]), *(Gap(**gap) for gap in stored["gaps"])]
        for index, gap in enumerate(gaps):
            if gap.after_read_at < window_start:
                gaps[index:] = [Gap(None, 0, gap.before_id)]
                break
        return cls(window_start, stored["newest_id"], stored["read_at"], gaps)


@dataclass
class _Query:
    text: str
    cursor: Cursor
    empty_pages: int = 0
    token: str | None = None
    token_before_id: str | None = None
    """X accepts a page token only with the `until_id` of the first request, so that value is kept here."""

    def advance(self, post_ids: Sequence[str]) -> None:
        """Moves the cursor past a page that was just read from its first gap."""
        cursor, gap = self.cursor, self.cursor.gaps[0]
        self.empty_pages = 0 if post_ids else self.empty_pages + 1
        if gap.before_id is None:
            cursor.newest_id = max(post_ids, key=int, default=cursor.newest_id)
            cursor.read_at = datetime.now(UTC).timestamp()
        if self.token and self.empty_pages <= _MAX_EMPTY_PAGES:
            gap.before_id = min(post_ids, key=int, default=gap.before_id)
        else:
            cursor.gaps.pop(0)
            self.token = None


@dataclass
class SearchPages:
    db: Database
    x: Feeds
    since: datetime
    budget: int
    report: Callable[[str], Awaitable[None]]
    posts_read: int = 0
    pages_read: int = 0
    rejected_queries: int = 0
    reading: asyncio.Lock = field(default_factory=asyncio.Lock)
    """Held from a request to X until its answer is counted and stored, so that a stop can wait for that."""
    seen_ids: set[str] = field(default_factory=set)
    """The posts that the run has been through, whether it read them or an earlier run did."""
    _queries: list[_Query] = field(default_factory=list)

    async def add_query(self, query: str) -> bool:
        """Returns whether an earlier run has read this query within the search window."""
        cursor = Cursor.resume(await searches.cursor(self.db, query), self.since.timestamp())
        self._queries.append(_Query(query, cursor))
        return bool(cursor.read_at)

    @property
    def exhausted(self) -> bool:
        return not self._queries

    @property
    def next_query(self) -> str:
        return self._queries[0].text

    def check_something_was_searched(self) -> None:
        if self.rejected_queries and not self.pages_read:
            raise UserError("X rejected every search. Try other words.")

    def can_afford_a_page(self, reserved: int = 0) -> bool:
        return self.budget - self.posts_read - reserved >= MIN_PAGE_SIZE

    async def read_page(self, query_text: str, reserved: int) -> list[Candidate]:
        """Reads a query's next page, and leaves `reserved` reads of the budget unspent."""
        query = next(each for each in self._queries if each.text == query_text)
        self._queries.remove(query)
        if self.posts_read:
            await asyncio.sleep(_PACE_SECONDS)
        try:
            async with self.reading:
                return await self._search(query, min(PAGE_SIZE, self.budget - self.posts_read - reserved))
        except Refused as refusal:
            if refusal.status != 400:
                raise
            self.rejected_queries += 1
            await self.report(f"X rejected the query {query.text!r}, so it is dropped.")
            return []

    async def _search(self, query: _Query, size: int) -> list[Candidate]:
        gap = query.cursor.gaps[0]
        if not query.token:
            query.token_before_id = gap.before_id
        seen, query.token = await self.x.search(
            _without_reposts(query.text), size, gap.after_id or self.since, query.token_before_id, query.token
        )
        self.posts_read += len(seen)
        self.pages_read += 1
        query.advance([each.post.id for each in seen])
        if query.cursor.gaps:
            self._queries.append(query)
        found = [_as_candidate(each) for each in seen if not each.is_repost]
        async with self.db.transaction() as tx:
            # Another query can return a post that was erased during this run, and it must not be stored again.
            erased = self.seen_ids - {post.id for post in await searches.still_stored(tx, found)}
            kept = [post for post in found if post.id not in erased]
            await searches.save_page(tx, query.text, kept, asdict(query.cursor))
        return found

    async def parents(self, posts: Sequence[Candidate]) -> dict[str, str]:
        """Returns the text of these posts' parents by id, for as many as the budget allows."""
        affordable = max(self.budget - self.posts_read, 0)
        ids = list(dict.fromkeys(post.parent_id for post in posts if post.parent_id))[:affordable]
        try:
            async with self.reading:
                found = await self.x.by_id(ids) if ids else []
        except Outage:
            await self.report("The replies' parents could not be read, so they are scored alone.")
            return {}
        self.posts_read += len(found)
        return {each.post.id: each.post.text or "" for each in found}


def _without_reposts(query: str) -> str:
    query = query.replace("-is:retweet", "").strip()
    return f"({query}) -is:retweet" if " OR " in query else f"{query} -is:retweet"


def _as_candidate(seen: PostEvent) -> Candidate:
    post, author = seen.post, seen.post.author
    return Candidate(
        post.id,
        author.handle or author.id,
        post.text,
        post.created_at or datetime.now(UTC),
        post.parent_id,
        self_reply=post.parent_author_id == author.id,
        article=seen.is_article,
        automated=bool(author.automated),
        author_id=author.id,
        parent_author_id=post.parent_author_id,
    )
