"""The assistant's tables. `author_id` is null where only the author's handle is known."""

from typing import Any

from sqlalchemy import BigInteger, Column, DateTime, Index, Integer, Table, Text, text
from sqlalchemy.dialects.postgresql import ARRAY

from lastword.store.columns import counter, metadata, timestamp, timestamp_now

COUNT_COLUMNS = {
    "likes": "like_count",
    "retweets": "retweet_count",
    "replies": "reply_count",
    "quotes": "quote_count",
    "impressions": "impression_count",
}


def _sync_progress() -> list[Column[Any]]:
    return [Column("newest_id", Text), Column("page_token", Text), Column("top_id", Text), timestamp("synced_at")]


feed_posts = Table(
    "feed_posts",
    metadata,
    Column("tweet_id", Text, primary_key=True),
    Column("username", Text, nullable=False),
    Column("text", Text),
    Column("created_at", DateTime(timezone=True), nullable=False),
    *map(counter, ("like_count", "retweet_count", "reply_count", "quote_count")),
    Column("impression_count", BigInteger, nullable=False, server_default="0"),
    timestamp_now("synced_at"),
    Column("author_id", Text),
    Index("feed_posts_by_person", "username", "created_at"),
    Index("feed_posts_by_time", "created_at"),
    Index("feed_posts_by_rank", text("(like_count + retweet_count + reply_count)"), "created_at"),
    Index("feed_posts_with_text", "synced_at", postgresql_where=text("text IS NOT NULL")),
)

feed_people = Table(
    "feed_people",
    metadata,
    Column("username", Text, primary_key=True),
    Column("display_name", Text),
    Column("id", Text, nullable=False),
    *_sync_progress(),
)

feed_lists = Table(
    "feed_lists",
    metadata,
    Column("id", Text, primary_key=True),
    Column("file_id", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("description", Text),
    Column("member_count", Integer),
    *_sync_progress(),
)

feed_members = Table(
    "feed_members",
    metadata,
    Column("list_id", Text, primary_key=True),
    Column("username", Text, primary_key=True),
    Column("display_name", Text),
    Column("author_id", Text),
)

# Digests stand in for post ids, because which posts are bookmarked is private.
briefed_posts = Table(
    "briefed_posts", metadata, Column("section", Text, primary_key=True), Column("digests", ARRAY(Text), nullable=False)
)

assistant_posts = Table(
    "assistant_posts",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("author_id", Text),
    Column("handle", Text),
    timestamp_now("read_at"),
    timestamp("erased_at"),
)

assistant_exchanges = Table(
    "assistant_exchanges",
    metadata,
    Column("id", BigInteger, primary_key=True),
    Column("conversation", Text, nullable=False),
    Column("task_id", Text),
    Column("question", Text, nullable=False),
    Column("state", Text, nullable=False),
    Column("answer", Text),
    Column("post_digests", ARRAY(Text), nullable=False, server_default="{}"),
    timestamp_now("asked_at"),
    Column("overdue_at", DateTime(timezone=True), nullable=False),
    Index("assistant_exchanges_by_conversation", "conversation", postgresql_using="hash"),
    Index("assistant_exchanges_by_post", "post_digests", postgresql_using="gin"),
)
