"""The reply bot's tables. A test checks that they equal what the migrations build."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    ColumnElement,
    Computed,
    Date,
    DateTime,
    FromClause,
    Identity,
    Index,
    Integer,
    LargeBinary,
    Numeric,
    Table,
    Text,
    func,
    text,
)
from sqlalchemy.dialects.postgresql import ARRAY, JSONB

from lastword.core.states import UNDER_WAY, Reason
from lastword.store.columns import counter, flag, metadata, single_row_table, timestamp, timestamp_now
from lastword.store.sql import fixed

# People's replies and sends that are in doubt go first, then priority authors, then what was ranked high.
_PRECEDENCE = """
    CASE WHEN approval IS NOT NULL OR status = 'posting' THEN 0 WHEN priority THEN 1
    WHEN rank = 'high' THEN 2 ELSE 3 END
"""
HAS_NOTES = text(
    "(detail IS NOT NULL OR attempts <> '[]' OR corrections <> '[]' OR query IS NOT NULL"
    " OR translation IS NOT NULL OR writer_reason IS NOT NULL OR warning IS NOT NULL)"
)
HAS_TOPIC = text("(topic IS NOT NULL AND author_id IS NOT NULL)")
IS_CORRECTED = text("(corrections <> '[]' OR reason = 'rejected')")
WAS_CHECKER_HELD = text("""history @> '[{"reason": "checker_held"}]'""")
_PASSED_ON_A_NOTICE = text("notice_id IS NOT NULL AND first_sent_at IS NOT NULL")
_UNDER_WAY = text("status IN ('queued', 'drafting', 'posting')")


def is_under_way(rows: FromClause) -> ColumnElement[bool]:
    """The statuses are written into the SQL, so that Postgres can use the partial indexes."""
    return rows.c.status.in_([fixed(status) for status in UNDER_WAY])


def is_in_backlog(rows: FromClause) -> ColumnElement[bool]:
    """It is under way, and is not a post whose time is still to come."""
    is_unscheduled = rows.c.reason.is_distinct_from(fixed(Reason.SCHEDULED))
    return is_under_way(rows) & (is_unscheduled | (rows.c.not_before <= func.now()))


authors = Table(
    "authors",
    metadata,
    Column("id", Text, primary_key=True),
    Column("handle", Text),
    Column("name", Text),
    Column("automated", Boolean),
    Column("protected", Boolean),
    Column("profile_seen_on", Date),
    flag("opted_out"),
    Column("consent_post_id", Numeric(20), nullable=False, server_default="0"),
    flag("blocked"),
    flag("blocked_on_x"),
    flag("muted_on_x"),
    flag("priority"),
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
    Column("attachments", JSONB(none_as_null=True)),
    Column("absence", Text),
    flag("by_person"),
    timestamp("created_at"),
    timestamp_now("seen_at"),
    Index("posts_by_author", "author_id", "seen_at"),
    Index("posts_by_pair", "parent_author_id", "author_id"),
    Index("posts_by_first_version", "edit_of", postgresql_where=text("edit_of IS NOT NULL")),
    Index("posts_by_parent", "parent_id", postgresql_where=text("parent_id IS NOT NULL")),
    Index("posts_by_quoted", "quoted_id", postgresql_where=text("quoted_id IS NOT NULL")),
    Index("posts_with_text", "seen_at", postgresql_where=text("text IS NOT NULL")),
)

# A row is a mention, with an author and a target, or else a standalone post, with a topic.
engagements = Table(
    "engagements",
    metadata,
    Column("post_id", Text, primary_key=True),
    Column("seq", BigInteger, Identity(), nullable=False, unique=True),
    Column("target_id", Text),
    Column("author_id", Text),
    # For a mention this is the writer's label, and for a standalone post it is what the operator asked for.
    Column("topic", Text),
    Column("job_key", Text, Computed("coalesce(author_id, post_id)", persisted=True)),
    Column("conversation_id", Text),
    Column("source", Text, nullable=False),
    Column("posted_at", DateTime(timezone=True), nullable=False),
    timestamp_now("received_at"),
    # A trigger sets this whenever the row changes in a way that the operator can see.
    timestamp_now("changed_at"),
    timestamp_now("not_before"),
    Column("status", Text, nullable=False),
    Column("reason", Text),
    Column("detail", Text),
    Column("stance", Text),
    Column("draft", Text),
    flag("typed"),
    # Whether a person's text took the place of the bot's draft. Unlike `corrections`, it is never erased.
    flag("edited"),
    Column("corrections", JSONB, nullable=False, server_default="[]"),
    flag("checked"),
    flag("urgent"),
    # Why it was first held as urgent. Unlike `detail`, a later change of status leaves it alone.
    Column("warning", Text),
    flag("put_back"),
    flag("priority"),
    Column("rank", Text),
    # How many of the author's mentions were already waiting when this one arrived.
    counter("turn"),
    Column("precedence", Integer, Computed(_PRECEDENCE, persisted=True)),
    flag("retracting"),
    Column("replacement", Text),
    Column("retracting_by", Text),
    timestamp("retracted_at"),
    Column("attempts", JSONB, nullable=False, server_default="[]"),
    Column("passages", JSONB, nullable=False, server_default="[]"),
    Column("query", Text),
    Column("notice_id", BigInteger),
    Column("writer_reason", Text),
    Column("kind", Text),
    Column("language", Text),
    Column("translation", Text),
    flag("missing_fact"),
    flag("gap_closed"),
    Column("basis", JSONB, nullable=False, server_default="{}"),
    Column("stale", Text),
    counter("times_drafted"),
    timestamp("due_at"),
    Column("known_notices", ARRAY(BigInteger), nullable=False, server_default="{}"),
    flag("withdrawn"),
    Column("send_usd", Numeric),
    Column("cap", JSONB),
    Column("approval", Text),
    Column("reply_id", Text),
    timestamp("sent_at"),
    timestamp("first_sent_at"),
    flag("may_be_on_x"),
    Column("look_after", DateTime(timezone=True), key="read_timeline_after"),
    timestamp("reviewed_at"),
    counter("tries"),
    counter("setbacks"),
    counter("version"),
    counter("edited_version"),
    counter("decided_version"),
    Column("history", JSONB, nullable=False),
    Index("engagements_by_author", "author_id", "seq"),
    Index("engagements_by_status", "status", "seq"),
    Index("engagements_by_reason", "reason", "seq"),
    Index("engagements_by_kind", "kind", "seq", postgresql_where=text("kind IS NOT NULL")),
    Index("engagements_by_topic", text("lower(topic)"), "seq", postgresql_where=HAS_TOPIC),
    Index("engagements_with_topic", "received_at", postgresql_where=HAS_TOPIC),
    Index("engagements_by_target", "target_id"),
    Index("engagements_by_notice", "notice_id", postgresql_where=_PASSED_ON_A_NOTICE),
    Index("engagements_unreviewed", "status", "seq", postgresql_where=text("reviewed_at IS NULL")),
    Index("engagements_by_time", "received_at"),
    Index("engagements_by_sending", "sent_at", postgresql_where=text("status = 'replied'")),
    Index("engagements_retracted", "retracted_at", postgresql_where=text("retracted_at IS NOT NULL")),
    Index("engagements_checker_held", "changed_at", postgresql_where=WAS_CHECKER_HELD),
    Index("engagements_by_change", "changed_at"),
    Index("engagements_under_way", "job_key", "precedence", "seq", postgresql_where=_UNDER_WAY),
    Index("engagements_in_line", "precedence", "turn", "seq", postgresql_where=_UNDER_WAY),
    Index("engagements_by_reply", "reply_id", postgresql_where=text("reply_id IS NOT NULL")),
    Index("engagements_retracting", "not_before", postgresql_where=text("retracting")),
    Index("engagements_with_notes", "seq", postgresql_where=HAS_NOTES),
    Index("engagements_corrected", "changed_at", postgresql_where=IS_CORRECTED),
)

# `post_ids` are the mentions whose corrections led to the lesson.
lessons = Table(
    "lessons",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    Column("state", Text, nullable=False),
    Column("text", Text, nullable=False),
    Column("post_ids", ARRAY(Text), nullable=False, server_default="{}"),
    timestamp_now("changed_at"),
    Index("lessons_by_state", "state", "id"),
)

# `offer_id` is the public post that was last offered for the notice.
notices = Table(
    "notices",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    Column("text", Text, nullable=False),
    flag("serious"),
    counter("version"),
    Column("ends_at", DateTime(timezone=True), nullable=False),
    flag("ended"),
    flag("ended_by_person"),
    Column("incident_id", Text, unique=True),
    Column("incident_text", Text),
    Column("offer_id", Text),
    Column("history", JSONB, nullable=False),
    Index("notices_not_ended", "id", postgresql_where=text("NOT ended")),
)

# Which authors are with a person, in which conversation and until when.
takeovers = Table(
    "takeovers",
    metadata,
    Column("author_id", Text, primary_key=True),
    Column("conversation_id", Text, primary_key=True),
    timestamp_now("until"),
)

leases = Table(
    "leases",
    metadata,
    Column("name", Text, primary_key=True),
    Column("holder", Text),
    timestamp_now("taken_at"),
    timestamp_now("held_until"),
    timestamp_now("due_at"),
)

# What X last said of each of the account's own posts.
reactions = Table(
    "reactions",
    metadata,
    Column("post_id", Text, primary_key=True),
    Column("likes", BigInteger, nullable=False),
    Column("replies", BigInteger, nullable=False),
    Column("views", BigInteger, nullable=False),
)

# Which account takes a post, which ones it speaks to, and which there were. Only the first account's copy is used.
assignments = Table(
    "assignments",
    metadata,
    Column("post_id", Text, primary_key=True),
    Column("version_id", Text, nullable=False),
    Column("taker_id", Text, nullable=False),
    Column("taker_handle", Text, nullable=False),
    Column("addressed_ids", ARRAY(Text), nullable=False),
    Column("account_ids", ARRAY(Text), nullable=False),
    # An event may give only its author's id, which tells us nothing of an account whose own id is not known yet.
    Column("handles_without_id", ARRAY(Text), nullable=False),
    Column("keep_until", DateTime(timezone=True), nullable=False),
    Index("assignments_by_expiry", "keep_until"),
)

muted_conversations = Table("muted_conversations", metadata, Column("id", Text, primary_key=True))

# Halts and rate limits.
suspensions = Table(
    "suspensions",
    metadata,
    Column("side", Text, primary_key=True),
    Column("scope", Text, primary_key=True),
    # The first account may have a halt of its own on a scope where all accounts have another.
    Column("is_shared", Boolean, primary_key=True, server_default="false"),
    Column("link", Text, nullable=False),
    Column("halt", Text),
    Column("let_through", Text),
    Column("detail", Text, nullable=False),
    timestamp_now("since"),
    timestamp_now("until"),
)

ledger = Table(
    "ledger",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    timestamp_now("at"),
    Column("budget", Text, nullable=False),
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
    Column("budget", Text, primary_key=True),
    Column("usd", Numeric, nullable=False),
)

# What X has billed us for reading today. It bills an object once in a UTC day.
billed_objects = Table(
    "billed_objects",
    metadata,
    Column("day", Date, primary_key=True),
    Column("item", Text, primary_key=True),
    Column("object_id", Text, primary_key=True),
)

alerts = Table(
    "alerts",
    metadata,
    Column("key", Text, primary_key=True),
    Column("message", Text, nullable=False),
    timestamp_now("raised_at"),
    timestamp_now("not_before"),
    flag("sent"),
    flag("urgent"),
    Column("post_id", Text),
    counter("unanswered"),
    flag("needs_reminder"),
)

# Digests of the console's cookies, with whose each is.
sign_ins = Table(
    "sign_ins", metadata, Column("digest", Text, primary_key=True), timestamp_now("created_at"), Column("name", Text)
)

# The X account that first signed in with each handle in OPERATORS.
operator_accounts = Table(
    "operator_accounts", metadata, Column("handle", Text, primary_key=True), Column("user_id", Text, nullable=False)
)

# The mentions that met the same refusal in a row. `counts` is false for one that an earlier halt put back.
refusals = Table(
    "refusals",
    metadata,
    Column("link", Text, primary_key=True),
    Column("post_id", Text, primary_key=True),
    Column("fingerprint", Text, nullable=False),
    Column("counts", Boolean, nullable=False),
)

health = Table(
    "health",
    metadata,
    Column("link", Text, primary_key=True),
    timestamp("worked_at"),
    timestamp("failing_since"),
    timestamp("failed_at"),
    Column("said", Text),
)

# Every version of the owner's text that is not on disk.
stored_files = Table(
    "stored_files",
    metadata,
    Column("kind", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("version", BigInteger, primary_key=True),
    flag("replaced"),
    Column("content", LargeBinary),
    Column("problem", Text),
    Column("author", Text),
    timestamp_now("saved_at"),
    Column("origin", Text),
    Column("file_digest", Text),
)

stored_files_revision = single_row_table(
    "stored_files_revision", Column("revision", BigInteger, nullable=False, server_default="0")
)

# The outages that an alert has reported, and whose end is still to be reported.
announced_outages = Table("announced_outages", metadata, Column("name", Text, primary_key=True), timestamp_now("since"))

# The one X account that the database belongs to.
account = single_row_table("account", Column("user_id", Text), Column("handle", Text), timestamp("first_started_at"))

controls = single_row_table(
    "controls",
    timestamp("paused_at"),
    Column("last_mode", Text),
    flag("dry_run"),
    Column("operator_token", Text),
    Column("token_digest", Text),
    Column("chosen_mode", Text),
    Column("chosen_budget", Numeric),
    # The settings that the choices take the place of.
    Column("configured_mode", Text),
    Column("configured_budget", Numeric),
)

control_changes = Table(
    "control_changes",
    metadata,
    Column("id", BigInteger, primary_key=True),
    timestamp_now("at"),
    Column("sentence", Text, nullable=False),
)

poll_cursor = single_row_table(
    "poll_cursor", Column("newest_id", Text), Column("next_id", Text), timestamp("next_seen_at")
)

webhook_status = single_row_table(
    "webhook_status",
    Column("url", Text),
    flag("valid"),
    Column("missing", ARRAY(Text), nullable=False, server_default="{}"),
    Column("error", Text),
    timestamp("checked_at"),
    flag("stream"),
)

oauth2_grant = single_row_table("oauth2_grant", Column("encrypted", Text))

# Digests of the X_REFRESH_TOKEN values that have been used.
oauth2_seeds = Table("oauth2_seeds", metadata, Column("digest", Text, primary_key=True))

plugin_events = single_row_table("plugin_events", timestamp("told_until"))

vectors = Table(
    "vectors",
    metadata,
    Column("digest", LargeBinary, primary_key=True),
    Column("vector", LargeBinary, nullable=False),
    timestamp_now("used_at"),
)

rehearsal = single_row_table(
    "rehearsal",
    Column("bought", JSONB),
    Column("selection", JSONB),
    counter("run"),
    Column("step", Text),
    flag("in_console"),
    Column("allowance", Numeric, nullable=False, server_default="0"),
    Column("spent", Numeric, nullable=False, server_default="0"),
    Column("note", Text),
)

# A row from a file has an id of our own. It has an `x_id` and a `handle` only if the file gave them.
rehearsal_posts = Table(
    "rehearsal_posts",
    metadata,
    Column("id", Text, primary_key=True),
    Column("x_id", Text),
    Column("author_id", Text),
    Column("handle", Text),
    Column("post", JSONB, nullable=False),
    flag("addressed"),
    timestamp_now("seen_at"),
    Index("rehearsal_posts_by_x_id", "x_id"),
)

# `post_ids` names every post that the writer was shown, since the result may quote any of them.
rehearsal_results = Table(
    "rehearsal_results",
    metadata,
    Column("mention_id", Text, primary_key=True),
    counter("run"),
    Column("post_ids", ARRAY(Text), nullable=False),
    Column("result", JSONB, nullable=False),
    Column("before", JSONB),
    Index("rehearsal_results_by_post", "post_ids", postgresql_using="gin"),
)
