"""Adds what X says of our replies, and the indexes that the report counts by."""

from alembic import op

revision = "0017"
down_revision = "0016"


def upgrade() -> None:
    op.execute("""
        CREATE TABLE reactions (
            post_id text PRIMARY KEY,
            likes bigint NOT NULL,
            replies bigint NOT NULL,
            views bigint NOT NULL
        );

        CREATE TABLE reactions_schedule (
            only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
            not_before timestamptz NOT NULL DEFAULT now()
        );
        INSERT INTO reactions_schedule DEFAULT VALUES;

        -- Edits from before they were flagged would otherwise count as drafts that were approved unchanged.
        UPDATE engagements SET edited = true
        WHERE typed AND author_id IS NOT NULL AND history @> '[{"reason": "review"}]'
            AND draft IS DISTINCT FROM attempts -> -1 ->> 'text';

        CREATE INDEX engagements_by_sending ON engagements (sent_at) WHERE status = 'replied';
        CREATE INDEX engagements_retracted ON engagements (retracted_at) WHERE retracted_at IS NOT NULL;
        CREATE INDEX engagements_checker_held ON engagements (changed_at)
            WHERE history @> '[{"reason": "checker_held"}]';
    """)
