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
    or_,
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
class Member:
    username: str
    display_name: str | None


@dataclass(frozen=True, slots=True)
class Summary:
    date: str
    type: str | None
    title: str | None
    content: str | None


def _feed_post(row: Row[*tuple[Any, ...]]) -> FeedPost:
    metrics = Metrics(
        likes=int(row.like_count),
        retweets=int(row.retweet_count),
        replies=int(row.reply_count),
        quotes=int(row.quote_count),
        impressions=int(row.impression_count),
    )
    return FeedPost(row.id, row.username, row.display_name, row.text, row.created_at, row.synced_at, metrics)


@dataclass(frozen=True)
class Feed:
    db: Database
    layout: Layout

    async def knows(self, handle: str) -> bool:
        posts, people, members = self.layout.posts.c, self.layout.people.c, self.layout.members.c
        usernames = (posts.username, func.lower(people.username), func.lower(members.username))
        (row,) = await self._read(select(or_(*(exists().where(name == handle) for name in usernames)).label("known")))
        return bool(row.known)

    async def lists_holding(self, handle: str) -> set[str]:
        member = self.layout.members.c
        return {row.list_id for row in await self._read(select(member.list_id).where(member.username == handle))}

    async def by_person(self, handle: str, hours: float | None, limit: int) -> list[FeedPost]:
        return await self._posts(hours, limit, self.layout.posts.c.username == handle, ranked=False)

    async def top(self, hours: float, limit: int, within: FeedList | None = None) -> list[FeedPost]:
        if within is None:
            return await self._posts(hours, limit)
        member = self.layout.members.c
        usernames = select(func.lower(member.username)).where(cast(member.list_id, Text) == within.id)
        return await self._posts(hours, limit, self.layout.posts.c.username.in_(usernames))

    async def lists(self) -> list[FeedList]:
        c = self.layout.lists.c
        query = select(cast(c.id, Text).label("id"), c.file_id, c.name, c.description, c.member_count)
        return [
            FeedList(row.id, row.file_id or "", row.name or "", row.description, row.member_count)
            for row in await self._read(query.order_by(c.name))
        ]

    async def members(self, of: FeedList) -> list[Member]:
        c = self.layout.members.c
        query = select(c.username, c.display_name).where(cast(c.list_id, Text) == of.id).order_by(c.username)
        return [Member(row.username, row.display_name) for row in await self._read(query)]

    async def summary(self, of: FeedList) -> Summary | None:
        if self.layout.summaries is None:
            return None
        c = self.layout.summaries.c
        query = select(cast(c.report_date, Text).label("date"), c.report_type, c.title, c.content)
        latest_first = (c.report_date.desc().nulls_last(), c.generated_at.desc().nulls_last())
        rows = await self._read(query.where(c.list_id == of.slug).order_by(*latest_first).limit(1))
        return next((Summary(row.date, row.report_type, row.title, row.content) for row in rows), None)

    async def _posts(
        self, hours: float | None, limit: int, *conditions: ColumnElement[bool], ranked: bool = True
    ) -> list[FeedPost]:
        c, people, members = self.layout.posts.c, self.layout.people.c, self.layout.members.c
        # Our own counts are never null, and `coalesce` would stop Postgres from using our index on their sum.
        counts = {name: c[name] if self.layout is OWN else func.coalesce(c[name], 0) for name in _COUNTS}
        display_names = [
            select(source.display_name).where(func.lower(source.username) == c.username).limit(1).scalar_subquery()
            for source in (people, members)
        ]
        created_at = cast(c.created_at, DateTime(timezone=True))
        query = select(
            cast(c.tweet_id, Text).label("id"),
            c.username,
            func.coalesce(*display_names).label("display_name"),
            c.text,
            created_at.label("created_at"),
            cast(c.synced_at, DateTime(timezone=True)).label("synced_at"),
            *(count.label(name) for name, count in counts.items()),
        ).where(*conditions)
        if hours:
            query = query.where(created_at >= datetime.now(UTC) - timedelta(hours=hours))
        if ranked:
            query = query.order_by((counts["like_count"] + counts["retweet_count"] + counts["reply_count"]).desc())
        rows = await self._read(query.order_by(created_at.desc(), c.tweet_id.desc()).limit(limit))
        return [_feed_post(row) for row in rows]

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
