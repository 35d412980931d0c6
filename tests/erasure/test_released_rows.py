"""The companions' rows as the release with migration 0006 stored them."""

import hashlib
import json
import re
from contextlib import aclosing
from datetime import UTC, datetime
from operator import attrgetter

import pytest

from lastword.assistant.store import briefed
from lastword.operator import controls
from lastword.scout.store import lists
from lastword.store.database import Database
from lastword.store.migrate import migrate
from tests.support.postgres import everything_in, sql
from tests.support.stored import Stored

AGENDA = 'Bases de données 🐘, "quoted", {braces} and a \\ backslash'
QUERIES = ['"a, b" OR c', "NULL"]
BRIEFED = {"Mentions": ["0a1b2c", "123456"], "Needs you": []}
SAVED, STOPPED, ENDED = (datetime(2026, 1, day, tzinfo=UTC) for day in (1, 2, 3))
LONG_ID = "1234567890123456789"


@pytest.fixture
async def upgraded(cluster):
    url = cluster.create_empty()
    async with aclosing(Database(url)) as db:
        await migrate(db, up_to="0006")
        for entry in (
            ("briefed", json.dumps(BRIEFED), SAVED),
            ("scout_list", json.dumps({"agenda": AGENDA, "queries": QUERIES, "ids": ["22", "21"]}), SAVED),
            ("scout_stop", "", STOPPED),
            ("scout_ended", "", ENDED),
        ):
            sql(url, "INSERT INTO state VALUES (%s, %s, %s)", *entry)
        agenda = hashlib.sha256(AGENDA.encode()).hexdigest()[:32]
        sql(
            url,
            f"""
            INSERT INTO authors (id, handle) VALUES (1, 'Ana'), (3, 'cy_now'), (4, 'shared'), (5, 'Shared');
            INSERT INTO posts (id, author_id, text, created_at) VALUES (23, 3, 'by cy', now());
            INSERT INTO feed_people (username, display_name, id) VALUES ('bo', 'Name of bo', 2);
            INSERT INTO feed_members
            SELECT 7, who, 'Name of ' || who FROM unnest(ARRAY['ana', 'bo', 'cy_before', 'di', 'shared']) who;
            INSERT INTO feed_posts (tweet_id, username, text, created_at)
            VALUES (11, 'ana', 'by ana', now()), (12, 'bo', 'by bo', now()), (13, 'cy_before', 'by cy', now()),
                   (14, 'di', 'by di', now()), (15, 'shared', 'by shared', now());
            INSERT INTO scout_posts (id, handle, text, created_at, queries)
            VALUES (21, 'ANA', 'by ana', now(), '{{}}'), (22, 'Bo', 'by bo', now(), '{{}}'),
                   (23, 'Cy_Before', 'by cy', now(), '{{}}'), (24, 'Di', 'by di', now(), '{{}}'),
                   (25, '{LONG_ID}', 'by nameless', now(), '{{}}');
            INSERT INTO scout_scores
            SELECT '{agenda}', id, jsonb_build_object('summary', 'A post ' || text, 'bait', 10, 'flags', '[]'::jsonb,
                                                      'intent', '', 'reason', '', 'engage', 'priority')
            FROM scout_posts;
            INSERT INTO scout_interactions (post_id, handle, verdict)
            SELECT post_id, lower(handle), verdict FROM scout_scores JOIN scout_posts ON id = post_id;
            """,
        )
        await migrate(db)
        yield db


async def test_what_the_companions_kept_in_the_state_table_is_moved_whole(upgraded):
    assert await briefed.digests_by_section(upgraded) == BRIEFED
    assert await lists.newest_first(upgraded) == [lists.SavedList(SAVED, AGENDA, QUERIES, ["22", "21"], SAVED)]
    last_run = Stored(upgraded.url).row("scout_last_run")
    assert (last_run.stop_requested_at, last_run.ended_at) == (STOPPED, ENDED)


async def test_author_ids_are_filled_in_unless_they_are_unknown_or_in_doubt(upgraded):
    def author_ids(table, order):
        return [row.author_id for row in sorted(Stored(upgraded.url).rows(table), key=attrgetter(order))]

    assert author_ids("feed_posts", "tweet_id") == author_ids("feed_members", "username") == ["1", "2", "3", None, None]
    assert author_ids("scout_posts", "id") == ["1", "2", "3", None, LONG_ID]
    assert author_ids("scout_interactions", "post_id") == ["1", "2", "3", None, LONG_ID]


async def test_people_stored_by_that_release_are_forgotten_by_id_or_by_handle(upgraded):
    for who, name, count in (
        ("1", "ana", 2),
        ("BO", "bo", 2),
        ("cy_now", "cy", 2),
        ("di", "di", 2),
        ("4", "shared", 1),
    ):
        assert f"by {name}" in everything_in(upgraded.url)
        assert await controls.forget(upgraded, who) == count
        assert not re.search(f"(by|Name of) {name}", everything_in(upgraded.url))
    assert await controls.forget(upgraded, LONG_ID) == 1
