"""Procrastinate's schema up to 2.6, whose new job states must be committed before any use."""

from alembic import op

from lastword.store.migrate import apply_queue_migrations

revision = "0001"
down_revision = None


def upgrade() -> None:
    apply_queue_migrations(op.get_bind(), "00.00.00", "02.06.00")
