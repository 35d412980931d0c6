"""Reads a feed: our own, or a twitter-feed database. Ours has the same columns, so one set of queries serves both."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from sqlalchemy import (
    ColumnElement,
    DateTime,
    Executable,
    Row,
    TableClause,
    Text,
    cast,
    column,
    exists,
    func,
    select,
    table,
)

from lastword.assistant.store import tables
from lastword.core.posts import Metrics
from lastword.store.database import Database

_COUNTS = ("like_count", "retweet_count", "reply_count", "quote_count", "impression_count")


def _table(name: str, *columns: str) -> TableClause:
    return table(name, *map(column, columns))


@dataclass(frozen=True)
class Layout:
    posts: TableClause
    people: TableClause
    lists: TableClause
    members: TableClause
    summaries: TableClause | None = None


OWN = Layout(tables.feed_posts, tables.feed_people, tables.feed_lists, tables.feed_members)
TWITTER_FEED = Layout(
    _table("cached_tweets", "tweet_id", "username", "text", "created_at", *_COUNTS, "synced_at"),
    _table("twitter_profiles", "username", "display_name"),
    _table("twitter_lists", "id", "file_id", "name", "description", "member_count"),
    _table("twitter_list_members", "list_id", "username", "display_name"),
    _table("summaries", "list_id", "report_date", "report_type", "title", "content", "generated_at"),
)


@dataclass(frozen=True, slots=True)
class FeedPost:
    id: str
    username: str
    display_name: str | None
    text: str | None
    created_at: datetime
    synced_at: datetime | None
    metrics: Metrics


@dataclass(frozen=True, slots=True)
class FeedList:
    id: str
    slug: str
    name: str
    description: str | None
    member_count: int | None


@dataclass(frozen=True, slots=True)
class Summary:
    date: str
    type: str | None
    title: str | None
    content: str | None


@dataclass(frozen=True)
class Feed:
    db: Database
    layout: Layout

    async def knows(self, handle: str) -> bool:
        posts, people, members = self.layout.posts.c, self.layout.people.c, self.layout.members.c
        named = (posts.username, func.lower(people.username), func.lower(members.username))
        return any((await self._read(select(*(exists().where(name == handle) for name in named))))[0])

    async def by_person(self, handle: str, hours: float | None, limit: int) -> list[FeedPost]:
        return await self._posts(hours, limit, self.layout.posts.c.username == handle, ranked=False)

    async def top(self, hours: float, limit: int, within: FeedList | None = None) -> list[FeedPost]:
        members = self.layout.members.c
        among = select(func.lower(members.username)).where(cast(members.list_id, Text) == (within and within.id))
        return await self._posts(hours, limit, *([self.layout.posts.c.username.in_(among)] if within else []))

    async def lists(self) -> list[FeedList]:
        c = self.layout.lists.c
        rows = await self._read(
            select(cast(c.id, Text), c.file_id, c.name, c.description, c.member_count).order_by(c.name)
        )
        return [FeedList(id_, slug or "", name or "", *rest) for id_, slug, name, *rest in rows]

    async def members(self, of: FeedList) -> list[tuple[str, str | None]]:
        c = self.layout.members.c
        rows = await self._read(
            select(c.username, c.display_name).where(cast(c.list_id, Text) == of.id).order_by(c.username)
        )
        return [(username, name) for username, name in rows]

    async def summary(self, of: FeedList) -> Summary | None:
        if self.layout.summaries is None:
            return None
        c = self.layout.summaries.c
        latest = select(cast(c.report_date, Text), c.report_type, c.title, c.content).where(c.list_id == of.slug)
        rows = await self._read(
            latest.order_by(c.report_date.desc().nulls_last(), c.generated_at.desc().nulls_last()).limit(1)
        )
        return Summary(*rows[0]) if rows else None

    async def _posts(
        self, hours: float | None, limit: int, *which: ColumnElement[bool], ranked: bool = True
    ) -> list[FeedPost]:
        c, people, members = self.layout.posts.c, self.layout.people.c, self.layout.members.c
        # Our own counts are never null, and bare columns are what its index is built on.
        likes, reposts, replies, *rest = (c[n] if self.layout is OWN else func.coalesce(c[n], 0) for n in _COUNTS)
        name = func.coalesce(
            *(
                select(source.display_name).where(func.lower(source.username) == c.username).limit(1).scalar_subquery()
                for source in (people, members)
            )
        )
        times = [cast(c[each], DateTime(timezone=True)) for each in ("created_at", "synced_at")]
        chosen = select(cast(c.tweet_id, Text), c.username, name, c.text, *times, likes, reposts, replies, *rest)
        if hours:
            chosen = chosen.where(times[0] >= datetime.now(UTC) - timedelta(hours=hours))
        order = [(likes + reposts + replies).desc()] if ranked else []
        rows = await self._read(chosen.where(*which).order_by(*order, times[0].desc(), c.tweet_id.desc()).limit(limit))
        return [FeedPost(row[0], row[1], row[2], row[3], row[4], row[5], Metrics(*map(int, row[6:]))) for row in rows]

    async def _read(self, statement: Executable) -> Sequence[Row[*tuple[Any, ...]]]:
        local = {
            "transaction_read_only": "on",
            "statement_timeout": "10s",
            "timezone": "UTC",
            "plan_cache_mode": "force_custom_plan",
        }
        async with self.db.transaction() as tx:
            await tx.execute(select(*(func.set_config(name, value, True) for name, value in local.items())))
            return (await tx.execute(statement)).all()
