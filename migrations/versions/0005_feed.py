"""The assistant's feed."""

from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.execute("""
        CREATE TABLE feed_posts (
            tweet_id text PRIMARY KEY,
            username text NOT NULL,
            text text,
            created_at timestamptz NOT NULL,
            like_count integer NOT NULL DEFAULT 0,
            retweet_count integer NOT NULL DEFAULT 0,
            reply_count integer NOT NULL DEFAULT 0,
            quote_count integer NOT NULL DEFAULT 0,
            impression_count bigint NOT NULL DEFAULT 0,
            synced_at timestamptz NOT NULL DEFAULT now()
        );
        CREATE INDEX feed_posts_by_person ON feed_posts (username, created_at);
        CREATE INDEX feed_posts_by_time ON feed_posts (created_at);
        CREATE INDEX feed_posts_by_rank ON feed_posts ((like_count + retweet_count + reply_count), created_at);
        CREATE INDEX feed_posts_with_text ON feed_posts (synced_at) WHERE text IS NOT NULL;

        CREATE TABLE feed_people (
            username text PRIMARY KEY,
            display_name text,
            id text NOT NULL,
            newest_id text,
            page_token text,
            top_id text,
            synced_at timestamptz
        );
        CREATE TABLE feed_lists (
            id text PRIMARY KEY,
            file_id text NOT NULL,
            name text NOT NULL,
            description text,
            member_count integer,
            newest_id text,
            page_token text,
            top_id text,
            synced_at timestamptz
        );
        CREATE TABLE feed_members (
            list_id text,
            username text,
            display_name text,
            PRIMARY KEY (list_id, username)
        );
    """)
