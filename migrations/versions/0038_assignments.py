"""For a deployment with several accounts, records which one takes a post, and which suspensions bind them all."""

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
            handles_without_id text[] NOT NULL,
            keep_until timestamptz NOT NULL
        );
        CREATE INDEX assignments_by_expiry ON assignments (keep_until);
        ALTER TABLE suspensions
            ADD COLUMN is_shared boolean NOT NULL DEFAULT false,
            DROP CONSTRAINT barriers_pkey,
            ADD PRIMARY KEY (side, scope, is_shared);
        UPDATE suspensions SET is_shared = true
        WHERE scope ~ '^(model|x|x (app|bearer).*)$' AND halt IS DISTINCT FROM 'refusals'
    """)
