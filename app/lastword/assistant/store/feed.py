"""Reads a feed: our own, or a twitter-feed database. Ours has the same columns, so one set of queries serves both."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from sqlalchemy import (
    BigInteger,
    ColumnElement,
    DateTime,
    Executable,
    TableClause,
    Text,
    cast,
    column,
    exc,
    exists,
    func,
    null,
    or_,
    select,
    table,
)

from lastword.assistant.failures import ToolFailure
from lastword.assistant.store import tables
from lastword.core.formatting import Json
from lastword.store.database import Database

_READ_ONLY = {
    "transaction_read_only": "on",
    "statement_timeout": "10s",
    "timezone": "UTC",
    "plan_cache_mode": "force_custom_plan",
}


def _table(name: str, *columns: str) -> TableClause:
    return table(name, *map(column, columns))


@dataclass(frozen=True)
class Feed:
    db: Database
    posts: TableClause = tables.feed_posts
    people: TableClause = tables.feed_people
    lists: TableClause = tables.feed_lists
    members: TableClause = tables.feed_members
    summaries: TableClause | None = None

    @property
    def is_own(self) -> bool:
        return self.posts is tables.feed_posts

    async def knows(self, handle: str) -> bool:
        usernames = (self.posts.c.username, func.lower(self.people.c.username), func.lower(self.members.c.username))
        return bool(await self._read(select(1).where(or_(*(exists().where(name == handle) for name in usernames)))))

    async def lists_holding(self, handle: str) -> set[str]:
        member = self.members.c
        return {row["list_id"] for row in await self._read(select(member.list_id).where(member.username == handle))}

    async def by_person(self, handle: str, hours: float | None, limit: int) -> list[Json]:
        return await self._posts(hours, limit, self.posts.c.username == handle, ranked=False)

    async def top(self, hours: float, limit: int, list_id: str | None = None) -> list[Json]:
        if list_id is None:
            return await self._posts(hours, limit)
        usernames = select(func.lower(self.members.c.username)).where(cast(self.members.c.list_id, Text) == list_id)
        return await self._posts(hours, limit, self.posts.c.username.in_(usernames))

    async def all_lists(self) -> list[Json]:
        c = self.lists.c
        slug, name = func.coalesce(c.file_id, "").label("slug"), func.coalesce(c.name, "").label("name")
        query = select(cast(c.id, Text).label("id"), slug, name, c.description, c.member_count)
        return await self._read(query.order_by(c.name))

    async def members_of(self, list_id: str) -> list[Json]:
        c = self.members.c
        query = select(c.username, func.coalesce(func.nullif(c.display_name, ""), c.username).label("displayName"))
        return await self._read(query.where(cast(c.list_id, Text) == list_id).order_by(c.username))

    async def latest_summary(self, slug: str) -> Json | None:
        if self.summaries is None:
            return None
        c = self.summaries.c
        query = select(cast(c.report_date, Text).label("date"), c.report_type.label("type"), c.title, c.content)
        latest_first = (c.report_date.desc().nulls_last(), c.generated_at.desc().nulls_last())
        rows = await self._read(query.where(c.list_id == slug).order_by(*latest_first).limit(1))
        return rows[0] if rows else None

    async def _posts(
        self, hours: float | None, limit: int, *conditions: ColumnElement[bool], ranked: bool = True
    ) -> list[Json]:
        c = self.posts.c
        # Our own counts are never null, and `coalesce` would stop Postgres from using our index on their sum.
        counts = {
            metric: c[name] if self.is_own else cast(func.coalesce(c[name], 0), BigInteger)
            for metric, name in tables.COUNT_COLUMNS.items()
        }
        display_names = [
            select(source.display_name).where(func.lower(source.username) == c.username).limit(1).scalar_subquery()
            for source in (self.people.c, self.members.c)
        ]
        created_at = cast(c.created_at, DateTime(timezone=True))
        query = select(
            cast(c.tweet_id, Text).label("id"),
            c.get("author_id", null()).label("author_id"),
            c.username,
            func.coalesce(*display_names).label("display_name"),
            c.text,
            created_at.label("created_at"),
            cast(c.synced_at, DateTime(timezone=True)).label("synced_at"),
            *(count.label(metric) for metric, count in counts.items()),
        ).where(*conditions)
        if hours:
            query = query.where(created_at >= datetime.now(UTC) - timedelta(hours=hours))
        if ranked:
            query = query.order_by((counts["likes"] + counts["retweets"] + counts["replies"]).desc())
        return await self._read(query.order_by(created_at.desc(), c.tweet_id.desc()).limit(limit))

    async def _read(self, statement: Executable) -> list[Json]:
        try:
            async with self.db.transaction() as tx:
                await tx.execute(select(*(func.set_config(name, value, True) for name, value in _READ_ONLY.items())))
                return list(map(dict, (await tx.execute(statement)).mappings()))
        except exc.DBAPIError as error:
            if self.is_own:
                raise
            if isinstance(error, exc.OperationalError) and "does not exist" not in str(error.orig):
                fault = "The feed database cannot be reached. Check FEED_DATABASE_URL."
                raise ToolFailure("transient", fault) from None
            fault = "FEED_DATABASE_URL is not a twitter-feed database that this role may read"
            raise ToolFailure("config", f"{fault} ({type(error.orig).__name__}).") from None


def twitter_feed(db: Database) -> Feed:
    counts = tables.COUNT_COLUMNS.values()
    return Feed(
        db,
        _table("cached_tweets", "tweet_id", "username", "text", "created_at", *counts, "synced_at"),
        _table("twitter_profiles", "username", "display_name"),
        _table("twitter_lists", "id", "file_id", "name", "description", "member_count"),
        _table("twitter_list_members", "list_id", "username", "display_name"),
        _table("summaries", "list_id", "report_date", "report_type", "title", "content", "generated_at"),
    )
