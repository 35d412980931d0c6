"""Records who signed in, the X account behind each operator's handle, and a digest of the token last in use."""

from alembic import op

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    op.execute("""
        ALTER TABLE sign_ins ADD name text;
        ALTER TABLE controls ADD token_digest text;
        ALTER TABLE engagements ADD retracting_by text;
        CREATE TABLE operator_accounts (handle text PRIMARY KEY, user_id text NOT NULL);
    """)
