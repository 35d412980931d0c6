"""Records which process holds X's stream, and whether the subscriptions were last checked for the stream."""

from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.execute("""
        CREATE TABLE stream_lease (
            only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
            holder text,
            until timestamptz NOT NULL DEFAULT now()
        );
        INSERT INTO stream_lease DEFAULT VALUES;

        ALTER TABLE webhook_status ADD stream boolean NOT NULL DEFAULT false;
    """)
