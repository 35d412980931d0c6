"""Sign-ins, and what the inbox needs to search and count quickly."""

from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.execute("""
        CREATE TABLE sign_ins (digest text PRIMARY KEY, created_at timestamptz NOT NULL DEFAULT now());
        ALTER TABLE posts ADD COLUMN folded text GENERATED ALWAYS AS (lower(text)) STORED;
        CREATE INDEX engagements_unreviewed ON engagements (status, seq) WHERE reviewed_at IS NULL;
        CREATE INDEX engagements_by_target ON engagements (target_id);
    """)
