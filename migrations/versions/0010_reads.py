"""Records what X has billed today, when each profile was last seen, and the poll's next position."""

from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.execute("""
        CREATE TABLE billed_objects (day date, item text, object_id text, PRIMARY KEY (day, item, object_id));

        ALTER TABLE authors ADD profile_seen_on date;
        UPDATE authors SET profile_seen_on = timezone('UTC', now())::date WHERE name IS NOT NULL OR automated;

        ALTER TABLE poll_cursor ADD next_id text, ADD next_seen_at timestamptz, ADD tried_at timestamptz;
    """)
