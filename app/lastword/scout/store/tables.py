"""Scout's tables. `author_id` is null where only the author's handle is known."""

from sqlalchemy import BigInteger, Boolean, Column, DateTime, Identity, Index, Table, Text, text
from sqlalchemy.dialects.postgresql import ARRAY, JSONB

from lastword.store.columns import flag, metadata, timestamp, timestamp_now

scout_posts = Table(
    "scout_posts",
    metadata,
    Column("id", Text, primary_key=True),
    Column("handle", Text, nullable=False),
    Column("text", Text),
    Column("created_at", DateTime(timezone=True), nullable=False),
    Column("parent_id", Text),
    *map(flag, ("self_reply", "article", "automated")),
    Column("queries", ARRAY(Text), nullable=False),
    timestamp_now("read_at"),
    Column("author_id", Text),
    Column("parent_author_id", Text),
    Index("scout_posts_by_parent", "parent_id", postgresql_where=text("parent_id IS NOT NULL")),
)

scout_cursors = Table(
    "scout_cursors", metadata, Column("query", Text, primary_key=True), Column("cursor", JSONB, nullable=False)
)

# In this table and in `scout_scores`, `agenda` is a digest of the agenda.
scout_plans = Table(
    "scout_plans", metadata, Column("agenda", Text, primary_key=True), Column("queries", ARRAY(Text), nullable=False)
)

scout_scores = Table(
    "scout_scores",
    metadata,
    Column("agenda", Text, primary_key=True),
    Column("post_id", Text, primary_key=True),
    Column("verdict", JSONB, nullable=False),
    Index("scout_scores_by_post", "post_id"),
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
    timestamp_now("at"),
    Column("author_id", Text),
)

scout_lists = Table(
    "scout_lists",
    metadata,
    Column("agenda", Text, nullable=False),
    Column("queries", ARRAY(Text), nullable=False),
    Column("post_ids", ARRAY(Text), nullable=False),
    timestamp_now("saved_at"),
    Column("started_at", DateTime(timezone=True), primary_key=True),
)

scout_last_run = Table(
    "scout_last_run",
    metadata,
    Column("only_row", Boolean, primary_key=True, server_default="true"),
    timestamp("stop_requested_at"),
    timestamp("ended_at"),
    Column("progress", JSONB),
)

scout_log = Table(
    "scout_log",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    timestamp_now("at"),
    Column("stage", Text, nullable=False),
    Column("message", Text, nullable=False),
)
