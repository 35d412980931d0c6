"""Adds the checker's mark, takeovers by a person, retractions, and the order in which waiting mentions go."""

from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    op.execute("""
        ALTER TABLE authors ADD priority boolean NOT NULL DEFAULT false;

        ALTER TABLE engagements
            ADD checked boolean NOT NULL DEFAULT false,
            ADD urgent boolean NOT NULL DEFAULT false,
            ADD priority boolean NOT NULL DEFAULT false,
            ADD rank text,
            ADD turn integer NOT NULL DEFAULT 0,
            ADD retracting boolean NOT NULL DEFAULT false,
            ADD replacement text,
            ADD retracted_at timestamptz;
        ALTER TABLE engagements ADD precedence integer GENERATED ALWAYS AS (
            CASE WHEN approval IS NOT NULL OR status = 'posting' THEN 0 WHEN priority THEN 1
            WHEN rank = 'high' THEN 2 ELSE 3 END
        ) STORED;
        UPDATE engagements SET urgent = true WHERE reason = 'writer_held';
        UPDATE engagements SET checked = true WHERE author_id IS NULL;

        DROP INDEX engagements_under_way, engagements_in_line;
        CREATE INDEX engagements_under_way ON engagements (job_key, precedence, seq)
            WHERE status IN ('queued', 'drafting', 'posting');
        CREATE INDEX engagements_in_line ON engagements (precedence, turn, seq)
            WHERE status IN ('queued', 'drafting', 'posting');
        CREATE INDEX engagements_by_reply ON engagements (reply_id) WHERE reply_id IS NOT NULL;
        CREATE INDEX engagements_retracting ON engagements (not_before) WHERE retracting;

        ALTER TABLE posts ADD by_person boolean NOT NULL DEFAULT false;
        UPDATE posts SET by_person = true WHERE id IN (SELECT reply_id FROM engagements WHERE typed);

        CREATE TABLE takeovers (
            author_id text,
            conversation_id text,
            until timestamptz NOT NULL DEFAULT now(),
            PRIMARY KEY (author_id, conversation_id)
        );

        CREATE TABLE ranking (
            only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
            running_until timestamptz NOT NULL DEFAULT now(),
            not_before timestamptz NOT NULL DEFAULT now()
        );
        INSERT INTO ranking DEFAULT VALUES;
        INSERT INTO health (link) VALUES ('checker');
    """)
