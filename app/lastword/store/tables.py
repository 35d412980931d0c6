"""The schema. A test holds it equal to what the migrations build."""

from sqlalchemy import (
    BigInteger,
    Column,
    Computed,
    Date,
    DateTime,
    Identity,
    Index,
    Integer,
    Numeric,
    Table,
    Text,
    text,
)
from sqlalchemy.dialects.postgresql import ARRAY, JSONB

from lastword.store.columns import counter, flag, metadata, timestamp, timestamp_now

IS_UNDER_WAY = text("engagements.status IN ('queued', 'drafting', 'posting')")


authors = Table(
    "authors",
    metadata,
    Column("id", Text, primary_key=True),
    Column("handle", Text),
    Column("name", Text),
    flag("automated"),
    flag("opted_out"),
    Column("consent_post_id", Numeric(20), nullable=False, server_default="0"),
    flag("blocked"),
    flag("blocked_on_x"),
    flag("muted_on_x"),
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
    timestamp("created_at"),
    timestamp_now("seen_at"),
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
    timestamp_now("received_at"),
    timestamp_now("changed_at"),
    timestamp_now("not_before"),
    Column("status", Text, nullable=False),
    Column("reason", Text),
    Column("detail", Text),
    Column("stance", Text),
    Column("draft", Text),
    Column("attempts", JSONB, nullable=False, server_default="[]"),
    Column("cap", JSONB),
    Column("approval", Text),
    Column("reply_id", Text),
    timestamp("sent_at"),
    timestamp("look_from"),
    timestamp("reviewed_at"),
    counter("tries"),
    counter("setbacks"),
    counter("version"),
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
    timestamp_now("since"),
    timestamp_now("until"),
)

ledger = Table(
    "ledger",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    timestamp_now("at"),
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
    timestamp_now("raised_at"),
    timestamp_now("not_before"),
    flag("sent"),
)

sign_ins = Table("sign_ins", metadata, Column("digest", Text, primary_key=True), timestamp_now("created_at"))

state = Table(
    "state",
    metadata,
    Column("key", Text, primary_key=True),
    Column("value", Text, nullable=False),
    timestamp_now("changed_at"),
)
