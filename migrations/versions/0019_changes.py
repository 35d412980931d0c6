"""Stamps every visible change to an engagement, so that plugins and other systems can follow them."""

from alembic import op

revision = "0019"
down_revision = "0018"


def upgrade() -> None:
    op.execute("""
        CREATE FUNCTION stamp_change() RETURNS trigger LANGUAGE plpgsql AS $$
        BEGIN
            NEW.changed_at := clock_timestamp();
            RETURN NEW;
        END $$;
        CREATE TRIGGER stamp_change
            BEFORE INSERT OR UPDATE OF status, version, detail, draft, reviewed_at, rank, priority, retracting
            ON engagements FOR EACH ROW EXECUTE FUNCTION stamp_change();
        CREATE INDEX engagements_by_change ON engagements (changed_at);

        CREATE TABLE plugin_events (
            only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
            told_until timestamptz
        );
        INSERT INTO plugin_events DEFAULT VALUES;
    """)
