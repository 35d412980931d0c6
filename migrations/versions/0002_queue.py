"""The rest of the schema that Procrastinate 3.10 runs on."""

from alembic import op

from lastword.store.migrate import apply_queue_migrations

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    apply_queue_migrations(op.get_bind(), "02.08.00", "03.04.00")
    # Without this, a long line behind one lock slows every fetch.
    op.create_index("procrastinate_jobs_by_lock", "procrastinate_jobs", ["lock", "id"])
