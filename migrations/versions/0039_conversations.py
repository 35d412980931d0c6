"""Adds the assistant's conversations, and the record of the posts that it has read."""

from alembic import op

revision = "0039"
down_revision = "0038"


def upgrade() -> None:
    op.execute("""
        CREATE TABLE assistant_exchanges (
            id bigserial PRIMARY KEY,
            conversation text NOT NULL,
            task_id text,
            question text NOT NULL,
            state text NOT NULL,
            answer text,
            post_digests text[] NOT NULL DEFAULT '{}',
            asked_at timestamptz NOT NULL DEFAULT now(),
            overdue_at timestamptz NOT NULL
        );
        CREATE INDEX assistant_exchanges_by_conversation ON assistant_exchanges USING hash (conversation);
        CREATE INDEX assistant_exchanges_by_post ON assistant_exchanges USING gin (post_digests);
        CREATE TABLE assistant_posts (
            digest text PRIMARY KEY,
            author_id text,
            handle text,
            read_at timestamptz NOT NULL DEFAULT now(),
            erased_at timestamptz
        )
    """)
