"""The schema. A test holds it equal to what the migrations build."""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Computed,
    Date,
    DateTime,
    Identity,
    Index,
    Integer,
    MetaData,
    Numeric,
    Table,
    Text,
    func,
    text,
)
from sqlalchemy.dialects.postgresql import ARRAY, JSONB

metadata = MetaData()

IS_UNDER_WAY = text("engagements.status IN ('queued', 'drafting', 'posting')")


def _flag(name: str) -> Column[bool]:
    return Column(name, Boolean, nullable=False, server_default="false")


def _count(name: str) -> Column[int]:
    return Column(name, Integer, nullable=False, server_default="0")


def _time(name: str) -> Column[Any]:
    return Column(name, DateTime(timezone=True))


def _now(name: str) -> Column[Any]:
    return Column(name, DateTime(timezone=True), nullable=False, server_default=func.now())


authors = Table(
    "authors",
    metadata,
    Column("id", Text, primary_key=True),
    Column("handle", Text),
    Column("name", Text),
    _flag("automated"),
    _flag("opted_out"),
    Column("consent_post_id", Numeric(20), nullable=False, server_default="0"),
    _flag("blocked"),
    _flag("blocked_on_x"),
    _flag("muted_on_x"),
    Index("authors_by_handle", text("lower(handle)")),
)

# Every version of an edited post has its own row, since a reply may name any of them as its parent.
# A row with no `created_at` is a post that we know of and have never seen.
posts = Table(
    "posts",
    metadata,
    Column("id", Text, primary_key=True),
    Column("edit_of", Text),
    Column("author_id", Text, nullable=False),
    Column("conversation_id", Text),
    Column("parent_id", Text),
    Column("parent_author_id", Text),
    Column("quoted_id", Text),
    Column("tagged_ids", ARRAY(Text), nullable=False, server_default="{}"),
    Column("unresolved", ARRAY(Text), nullable=False, server_default="{}"),
    Column("text", Text),
    Column("folded", Text, Computed("lower(text)", persisted=True)),
    Column("absence", Text),
    _time("created_at"),
    _now("seen_at"),
    Index("posts_by_author", "author_id", "seen_at"),
    Index("posts_by_pair", "parent_author_id", "author_id"),
    Index("posts_by_first_version", "edit_of", postgresql_where=text("edit_of IS NOT NULL")),
    Index("posts_with_text", "seen_at", postgresql_where=text("text IS NOT NULL")),
)

engagements = Table(
    "engagements",
    metadata,
    Column("post_id", Text, primary_key=True),
    Column("seq", BigInteger, Identity(), nullable=False, unique=True),
    Column("target_id", Text, nullable=False),
    Column("author_id", Text, nullable=False),
    Column("conversation_id", Text),
    Column("source", Text, nullable=False),
    Column("posted_at", DateTime(timezone=True), nullable=False),
    _now("received_at"),
    _now("changed_at"),
    _now("not_before"),
    Column("status", Text, nullable=False),
    Column("reason", Text),
    Column("detail", Text),
    Column("stance", Text),
    Column("draft", Text),
    Column("attempts", JSONB, nullable=False, server_default="[]"),
    Column("cap", JSONB),
    Column("approval", Text),
    Column("reply_id", Text),
    _time("sent_at"),
    _time("look_from"),
    _time("reviewed_at"),
    _count("tries"),
    _count("setbacks"),
    _count("version"),
    Column("history", JSONB, nullable=False),
    Index("engagements_by_author", "author_id", "seq"),
    Index("engagements_by_status", "status", "seq"),
    Index("engagements_by_reason", "reason", "seq"),
    Index("engagements_by_target", "target_id"),
    Index("engagements_unreviewed", "status", "seq", postgresql_where=text("reviewed_at IS NULL")),
    Index("engagements_by_time", "received_at"),
    Index("engagements_under_way", "author_id", "seq", postgresql_where=IS_UNDER_WAY),
)

muted_conversations = Table("muted_conversations", metadata, Column("id", Text, primary_key=True))

# Waits and halts, which bind every process. For a halt, `until` is the time of the next probe.
barriers = Table(
    "barriers",
    metadata,
    Column("side", Text, primary_key=True),
    Column("scope", Text, primary_key=True),
    Column("halt", Text),
    Column("detail", Text, nullable=False),
    _now("since"),
    _now("until"),
)

ledger = Table(
    "ledger",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    _now("at"),
    Column("purse", Text, nullable=False),
    Column("item", Text, nullable=False),
    Column("post_id", Text),
    Column("units", Integer, nullable=False),
    Column("usd", Numeric, nullable=False),
    Index("ledger_by_post", "post_id"),
)

# The ledger's totals by UTC day, so that checking the budget does not grow with the day's work.
spending = Table(
    "spending",
    metadata,
    Column("day", Date, primary_key=True),
    Column("purse", Text, primary_key=True),
    Column("usd", Numeric, nullable=False),
)

alerts = Table(
    "alerts",
    metadata,
    Column("key", Text, primary_key=True),
    Column("message", Text, nullable=False),
    _now("raised_at"),
    _now("not_before"),
    _flag("sent"),
)

feed_posts = Table(
    "feed_posts",
    metadata,
    Column("tweet_id", Text, primary_key=True),
    Column("username", Text, nullable=False),
    Column("text", Text),
    Column("created_at", DateTime(timezone=True), nullable=False),
    *map(_count, ("like_count", "retweet_count", "reply_count", "quote_count")),
    Column("impression_count", BigInteger, nullable=False, server_default="0"),
    _now("synced_at"),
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
    Column("newest_id", Text),
    Column("page_token", Text),
    Column("top_id", Text),
    _time("synced_at"),
)

feed_lists = Table(
    "feed_lists",
    metadata,
    Column("id", Text, primary_key=True),
    Column("file_id", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("description", Text),
    Column("member_count", Integer),
    Column("newest_id", Text),
    Column("page_token", Text),
    Column("top_id", Text),
    _time("synced_at"),
)

feed_members = Table(
    "feed_members",
    metadata,
    Column("list_id", Text, primary_key=True),
    Column("username", Text, primary_key=True),
    Column("display_name", Text),
)

scout_posts = Table(
    "scout_posts",
    metadata,
    Column("id", Text, primary_key=True),
    Column("handle", Text, nullable=False),
    Column("text", Text),
    Column("created_at", DateTime(timezone=True), nullable=False),
    Column("parent_id", Text),
    *map(_flag, ("self_reply", "article", "automated")),
    Column("queries", ARRAY(Text), nullable=False),
    _now("read_at"),
)

scout_cursors = Table(
    "scout_cursors", metadata, Column("query", Text, primary_key=True), Column("cursor", JSONB, nullable=False)
)

# `agenda` is a digest, here and in the scores.
scout_plans = Table(
    "scout_plans", metadata, Column("agenda", Text, primary_key=True), Column("queries", ARRAY(Text), nullable=False)
)

scout_scores = Table(
    "scout_scores",
    metadata,
    Column("agenda", Text, primary_key=True),
    Column("post_id", Text, primary_key=True),
    Column("verdict", JSONB, nullable=False),
)

scout_dismissed = Table("scout_dismissed", metadata, Column("post_id", Text, primary_key=True))

scout_interactions = Table(
    "scout_interactions",
    metadata,
    Column("post_id", Text, primary_key=True),
    Column("handle", Text, nullable=False),
    Column("reply", Text),
    Column("reply_url", Text),
    Column("verdict", JSONB),
    _now("at"),
)

scout_log = Table(
    "scout_log",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    _now("at"),
    Column("stage", Text, nullable=False),
    Column("message", Text, nullable=False),
)

sign_ins = Table("sign_ins", metadata, Column("digest", Text, primary_key=True), _now("created_at"))

state = Table(
    "state",
    metadata,
    Column("key", Text, primary_key=True),
    Column("value", Text, nullable=False),
    _now("changed_at"),
)
