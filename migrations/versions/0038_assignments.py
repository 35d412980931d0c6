"""Adds the record of which account takes a post, for a deployment with several."""

from alembic import op

revision = "0038"
down_revision = "0037"


def upgrade() -> None:
    op.execute("""
        CREATE TABLE assignments (
            post_id text PRIMARY KEY,
            version_id text NOT NULL,
            taker_id text NOT NULL,
            taker_handle text NOT NULL,
            addressed_ids text[] NOT NULL,
            account_ids text[] NOT NULL,
            handles_without_id text[] NOT NULL
        )
    """)
