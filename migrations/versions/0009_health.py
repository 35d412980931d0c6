"""Records each link's failures, the outages that were announced, and what X or the model said when it refused."""

from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.execute("""
        ALTER TABLE links RENAME TO health;
        ALTER TABLE health RENAME name TO link;
        ALTER TABLE health
            ADD failing_since timestamptz,
            ADD failed_at timestamptz,
            ADD said text,
            ADD failed_for text,
            ADD failed_for_several_at timestamptz;
        INSERT INTO health (link, worked_at) VALUES
            ('reads', NULL),
            ('timeline', NULL),
            ('posting', (SELECT max(sent_at) FROM engagements WHERE status = 'replied')),
            ('model', NULL),
            ('worker', NULL);

        CREATE TABLE announced_outages (name text PRIMARY KEY, since timestamptz NOT NULL DEFAULT now());

        ALTER TABLE suspensions ADD link text, ADD let_through text;
        UPDATE suspensions SET link = CASE
            WHEN scope = 'model' THEN 'model' WHEN scope LIKE '% POST %' THEN 'posting' ELSE 'reads'
        END;
        ALTER TABLE suspensions ALTER link SET NOT NULL;

        -- The old rows say neither which mentions were refused nor in what words, so the count starts again.
        DROP TABLE refusals;
        CREATE TABLE refusals (
            link text,
            post_id text,
            fingerprint text NOT NULL,
            counts boolean NOT NULL,
            PRIMARY KEY (link, post_id)
        );
        ALTER TABLE engagements ADD put_back boolean NOT NULL DEFAULT false;
    """)
