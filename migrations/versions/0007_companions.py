"""Gives the companions tables for what they kept in `state`, and stores each author's id beside their handle."""

import json

from alembic import op
from sqlalchemy import text

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.execute("""
        CREATE TABLE briefed_posts (section text PRIMARY KEY, digests text[] NOT NULL);
        CREATE TABLE scout_last_list (
            only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
            agenda text NOT NULL,
            queries text[] NOT NULL,
            post_ids text[] NOT NULL,
            saved_at timestamptz NOT NULL DEFAULT now()
        );
        CREATE TABLE scout_last_run (
            only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
            stop_requested_at timestamptz,
            ended_at timestamptz
        );

        ALTER TABLE feed_posts ADD COLUMN author_id text;
        ALTER TABLE feed_members ADD COLUMN author_id text;
        ALTER TABLE scout_posts ADD COLUMN author_id text, ADD COLUMN parent_author_id text;
        ALTER TABLE scout_interactions ADD COLUMN author_id text;
    """)
    _move_state()
    _fill_author_ids()
    op.execute("""
        CREATE INDEX scout_posts_by_parent ON scout_posts (parent_id) WHERE parent_id IS NOT NULL;
        CREATE INDEX scout_scores_by_post ON scout_scores (post_id);
    """)


def _move_state() -> None:
    connection = op.get_bind()
    moved = "DELETE FROM state WHERE key IN ('briefed', 'scout_list', 'scout_stop', 'scout_ended') RETURNING *"
    rows = {row.key: row for row in connection.execute(text(moved))}

    if briefed := rows.get("briefed"):
        for section, digests in json.loads(briefed.value).items():
            connection.execute(
                text("INSERT INTO briefed_posts VALUES (:section, :digests)"), {"section": section, "digests": digests}
            )
    if last_list := rows.get("scout_list"):
        connection.execute(
            text("INSERT INTO scout_last_list VALUES (true, :agenda, :queries, :ids, :saved_at)"),
            json.loads(last_list.value) | {"saved_at": last_list.changed_at},
        )
    times = {key: rows[key].changed_at if key in rows else None for key in ("scout_stop", "scout_ended")}
    if any(times.values()):
        connection.execute(text("INSERT INTO scout_last_run VALUES (true, :scout_stop, :scout_ended)"), times)


def _fill_author_ids() -> None:
    """A post that the bot also stored names its author. Otherwise the handle does, if only one account has had it."""
    op.execute("""
        UPDATE feed_posts SET author_id = posts.author_id FROM posts WHERE posts.id = tweet_id;
        UPDATE scout_posts SET author_id = posts.author_id FROM posts WHERE posts.id = scout_posts.id;
        UPDATE scout_interactions SET author_id = posts.author_id FROM posts WHERE posts.id = post_id;

        -- Scout stored the id in place of a handle that X left out. No handle is longer than 15 characters.
        UPDATE scout_posts SET author_id = handle
        WHERE author_id IS NULL AND (handle ~ '^[0-9]{16,}$' OR handle IN (SELECT id FROM authors));

        CREATE TEMPORARY TABLE owners ON COMMIT DROP AS
        SELECT lower(handle) AS handle, min(id) AS id
        FROM (
            SELECT handle, id FROM authors
            UNION SELECT username, id FROM feed_people
            UNION SELECT username, author_id FROM feed_posts
            UNION SELECT handle, author_id FROM scout_posts
        ) AS known
        WHERE handle IS NOT NULL AND id IS NOT NULL
        GROUP BY lower(handle)
        HAVING count(DISTINCT id) = 1;

        UPDATE feed_posts SET author_id = owners.id FROM owners WHERE author_id IS NULL AND owners.handle = username;
        UPDATE feed_members SET author_id = owners.id FROM owners WHERE owners.handle = username;
        UPDATE scout_posts SET author_id = owners.id FROM owners
        WHERE author_id IS NULL AND owners.handle = lower(scout_posts.handle);
        UPDATE scout_interactions SET author_id = scout_posts.author_id FROM scout_posts
        WHERE scout_interactions.author_id IS NULL AND scout_posts.id = post_id;
        UPDATE scout_interactions SET author_id = owners.id FROM owners
        WHERE author_id IS NULL AND owners.handle = scout_interactions.handle;
        UPDATE scout_posts SET parent_author_id = author_id WHERE self_reply;
    """)
