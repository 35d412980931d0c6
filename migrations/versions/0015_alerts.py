"""Lets alerts be urgent, and lets holds be gathered into one alert."""

from alembic import op

revision = "0015"
down_revision = "0014"


def upgrade() -> None:
    # Until now an alert was given up after a day. Those stay given up, now that alerts are retried without end.
    op.execute("""
        ALTER TABLE alerts ADD urgent boolean NOT NULL DEFAULT false, ADD post_id text;
        UPDATE alerts SET sent = true WHERE raised_at < now() - interval '1 day';
    """)
