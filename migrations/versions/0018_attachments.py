"""Keeps each post's images, videos, links and polls beside its text."""

from alembic import op

revision = "0018"
down_revision = "0017"


def upgrade() -> None:
    op.execute("ALTER TABLE posts ADD attachments jsonb")
