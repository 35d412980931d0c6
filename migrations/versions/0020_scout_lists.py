"""Keeps a list for each of Scout's recent runs, and the latest run's progress."""

from alembic import op

revision = "0020"
down_revision = "0019"


def upgrade() -> None:
    op.execute("""
        ALTER TABLE scout_last_list RENAME TO scout_lists;
        ALTER TABLE scout_lists DROP only_row, ADD started_at timestamptz;
        UPDATE scout_lists SET started_at = saved_at;
        ALTER TABLE scout_lists ADD PRIMARY KEY (started_at);
        ALTER TABLE scout_last_run ADD progress jsonb;
    """)
