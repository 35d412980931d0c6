"""Pages of search results, read in turn from each query, within the run's budget and never twice."""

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

PAGE, SMALLEST_PAGE = 20, 10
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
    reach: float
    """How far back it goes."""
    newest_id: str | None = None
    read_at: float = 0
    gaps: list[Gap] = field(default_factory=list)
    """Newest first. A run that stops early leaves some for the next."""

    @classmethod
    def resume(cls, stored: dict[str, Any], window_start: float) -> Self:
        """Whatever was read before the window opened is older than it, and no longer bounds anything."""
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
    token_bound: str | None = None
    """X's page token holds only for the request that began it."""


@dataclass
class Supply:
    db: Database
    x: Feeds
    since: datetime
    budget: int
    note: Callable[[str], Awaitable[None]]
    posts_read: int = 0
    pages: int = 0
    rejected: int = 0
    _queries: list[_Query] = field(default_factory=list)

    async def add(self, query: str) -> tuple[list[Candidate], bool]:
        """Returns what earlier runs read for this query, and whether there were any such runs."""
        cursor = Cursor.resume(await searches.cursor(self.db, query), self.since.timestamp())
        self._queries.append(_Query(query, cursor))
        return await searches.found_by(self.db, query, self.since), bool(cursor.read_at)

    @property
    def dry(self) -> bool:
        return not self._queries

    @property
    def next_query(self) -> str:
        return self._queries[0].text

    def check_something_was_searched(self) -> None:
        if self.rejected and not self.pages:
            raise UserError("X rejected every search. Try other words.")

    def affords_a_page(self, reserved: int = 0) -> bool:
        return self.budget - self.posts_read - reserved >= SMALLEST_PAGE

    async def page(self, reserved: int = 0, of: str | None = None) -> list[Candidate]:
        """The next query's next page, leaving `reserved` reads of the budget."""
        query = next(each for each in self._queries if of in (None, each.text))
        self._queries.remove(query)
        gap, size = query.cursor.gaps[0], min(PAGE, self.budget - self.posts_read - reserved)
        if self.posts_read:
            await asyncio.sleep(_PACE_SECONDS)
        query.token_bound = query.token_bound if query.token else gap.before_id
        try:
            seen, query.token = await self.x.search(
                _without_reposts(query.text), size, gap.after_id or self.since, query.token_bound, query.token
            )
        except Refused as refusal:
            if refusal.status != 400:
                raise
            self.rejected += 1
            await self.note(f"X rejected the query {query.text!r}, so it is dropped.")
            return []
        self.posts_read += len(seen)
        self.pages += 1
        query.empty_pages = 0 if seen else query.empty_pages + 1
        ids, cursor = sorted((each.post.id for each in seen), key=int), query.cursor
        if gap.before_id is None:
            cursor.newest_id, cursor.read_at = ids[-1] if ids else cursor.newest_id, datetime.now(UTC).timestamp()
        if query.token and query.empty_pages <= _MAX_EMPTY_PAGES:
            gap.before_id = ids[0] if ids else gap.before_id
        else:
            cursor.gaps.pop(0)
            query.token = None
        if cursor.gaps:
            self._queries.append(query)
        found = [_candidate(each) for each in seen if not each.is_repost]
        async with self.db.transaction() as tx:
            await searches.save_page(tx, query.text, found, asdict(cursor))
        return found

    async def parents(self, posts: Sequence[Candidate]) -> dict[str, str]:
        """Their texts by id. Read only for posts that passed the filters, and only as the budget allows."""
        ids = list(dict.fromkeys(post.parent_id for post in posts if post.parent_id))[
            : max(self.budget - self.posts_read, 0)
        ]
        try:
            found = await self.x.by_id(ids) if ids else []
        except Outage:
            await self.note("The replies' parents could not be read, so they are scored alone.")
            return {}
        self.posts_read += len(found)
        return {each.post.id: each.post.text or "" for each in found}


def _without_reposts(query: str) -> str:
    query = query.replace("-is:retweet", "").strip()
    return f"({query}) -is:retweet" if " OR " in query else f"{query} -is:retweet"


def _candidate(seen: PostEvent) -> Candidate:
    post, author = seen.post, seen.post.author
    return Candidate(
        post.id,
        author.handle or author.id,
        post.text,
        post.created_at or datetime.now(UTC),
        post.parent_id,
        self_reply=post.parent_author_id == author.id,
        article=seen.is_article,
        automated=author.automated,
        author_id=author.id,
        parent_author_id=post.parent_author_id,
    )
