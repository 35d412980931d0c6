"""Adds the passages that the writer was shown for a mention, and the health of the prompts and facts."""

from alembic import op

revision = "0016"
down_revision = "0015"


def upgrade() -> None:
    op.execute("""
        ALTER TABLE engagements ADD passages jsonb NOT NULL DEFAULT '[]';
        INSERT INTO health (link) VALUES ('files');
    """)
