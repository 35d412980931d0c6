"""Upgrades from the release with migration 0020.

`released_0020.json` holds every row that release had written at one moment of a run against the sandbox, without the
nulls, and what its API answered. It was reading the stream and polling, and the model was halted. By then:

- ana had three replies and met the cap, and bo had a typed reply, from which one lesson was accepted;
- cy was held, and dee and jo were urgent and taken over, but the alert about jo had not been delivered;
- X had refused the reply to eli, whose conversation was then muted;
- the replies to fay and gus were unconfirmed, and only fay's had reached X;
- ivy was waiting for the model, and hal's job had just been queued.

One standalone post was on X, and X had refused another. @kim was signed in. The keys and tokens are the sandbox's.
"""

import json
from pathlib import Path

import httpx
import pytest

from lastword.sandbox.server import POST
from lastword.sandbox.x.oauth2 import EVERYTHING
from tests.operator.conftest import receiver  # noqa: F401
from tests.support.recordings import (
    assert_it_gains_an_account,
    put_on_x,
    read_recording,
    recorded_database,
    tables_without_rows,
    without_new_fields,
)
from tests.support.rig import NO_AUTHORITIES, eventually

# These say only which process is doing what, or when it is next due.
SCHEDULES = ("procrastinate_", "stream_lease", "ranking", "reactions_schedule")
DROPPED_COLUMNS = {"poll_cursor": ["tried_at"], "health": ["failed_for", "failed_for_several_at"]}


@pytest.fixture
def released():
    return read_recording(Path(__file__).with_name("released_0020.json"))


@pytest.fixture
async def database_url(cluster, released):
    async with recorded_database(cluster, released, "0020") as url:
        yield url


@pytest.fixture
def settings(sandbox, released):
    sandbox.oauth2.refresh_tokens[released["live_refresh_token"]] = EVERYTHING
    return sandbox.app_settings() | {"X_REFRESH_TOKEN": released["spent_refresh_token"], "OPERATORS": "@kim"}


async def test_every_row_is_carried_over_and_the_api_answers_as_the_release_did(rig, fleet, released, settings):
    assert tables_without_rows(rig.database_url, released) == {"alembic_version", "procrastinate_periodic_defers"}
    ran = await fleet.run("migrate")
    assert ran.code == 0, ran.err
    for table, rows in released["tables"].items():
        if not table.startswith(SCHEDULES):
            kept = [{name: row[name] for name in row if name not in DROPPED_COLUMNS.get(table, [])} for row in rows]
            recorded = f"jsonb_array_elements(%s) old, jsonb_populate_record(NULL::{table}, old) parsed"
            same = "(SELECT bool_and(to_jsonb(t) -> name = to_jsonb(parsed) -> name) FROM jsonb_object_keys(old) name)"
            lost = f"SELECT old FROM {recorded} WHERE NOT EXISTS (SELECT FROM {table} t WHERE {same})"
            assert rig.sql(lost, json.dumps(kept)) == [], table

    await rig.start(**settings, REPLY_MODE="off")
    cookies = {"lastword": released["cookie"]}
    async with httpx.AsyncClient(cookies=cookies, trust_env=False, verify=NO_AUTHORITIES) as kim:
        for path, before in released["answers"].items():
            after = (await kim.get(rig.url + path)).raise_for_status().json()
            assert without_new_fields(after, before) == before, path


async def test_what_was_under_way_goes_out_once_and_the_rest_still_holds(rig, released, settings, receiver):  # noqa: F811
    mentions, sandbox = put_on_x(rig.sandbox, released), rig.sandbox
    sandbox.posting.refuses_duplicates = False
    missed = rig.world.post("ana", "@lastword written during the upgrade")
    await rig.start(**settings, X_STREAM="on", CATCH_UP_SECONDS="1", ALERT_WEBHOOK_URL=receiver.url)
    sandbox.webhook_url = ""
    # The release was made to wait ten minutes on an unconfirmed reply, so that it could be recorded.
    now = rig.stored.now()
    rig.stored.change("engagements", {"status": "posting"}, not_before=now, look_after=now)
    for mention in (missed, *(mentions[who] for who in ("fay", "gus", "hal", "ivy"))):
        await rig.reply_to(mention)
    assert rig.x.requests[POST] == 4
    assert rig.model.calls[-1].data["lessons"] == ["Be brief."]
    await eventually(lambda: any("＠jo" in message for message in receiver.messages))
    assert not any("＠dee" in message for message in receiver.messages)

    await rig.post(f"/api/engagements/{mentions['cy'].id}/reply")
    assert (await rig.reply_to(mentions["cy"])).body == "I am sorry to hear it."
    await eventually(lambda: sandbox.stream.connections)
    for who, parent, outcome in (
        ("ana", mentions["ana"], "thread_cap"),
        ("dee", None, "with_person"),
        ("ivy", mentions["eli"], "muted"),
    ):
        assert await rig.outcome(await rig.say(who, "@lastword one more thing", reply_to=parent)) == outcome
    assert sandbox.oauth2.spent_presented == 0
    await assert_it_gains_an_account(rig, **settings)
