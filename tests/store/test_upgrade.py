"""Upgrades from the release with migration 0006.

`released.json` holds every row that release wrote in a run against the sandbox, and what its API answered just before
it was killed. At that moment replies were paused and the model was halted. These people had written to it:

- ana had three replies and met the cap, bo opted out, and eli was blocked and muted;
- cy was held, dee had failed, and X had refused the reply to jo;
- the replies to fay and gus were unconfirmed, and only fay's had reached X;
- hal's was being drafted, and ivy's job was queued.

One standalone post was on X, and another was queued. The keys and tokens are the sandbox's.
"""

import io
import json
import shutil
import zipfile
from datetime import datetime
from pathlib import Path

import httpx
import pytest

from lastword.sandbox.faults import UNAUTHORIZED
from lastword.sandbox.server import CHAT, POST
from lastword.sandbox.x.oauth2 import EVERYTHING, TOKEN
from tests.support.recordings import (
    assert_it_gains_an_account,
    put_on_x,
    read_recording,
    recorded_database,
    tables_without_rows,
    without_new_fields,
)
from tests.support.rig import NO_AUTHORITIES, assert_has, eventually

HERE = Path(__file__).parent


@pytest.fixture
def released():
    return read_recording(HERE / "released.json")


@pytest.fixture
async def database_url(cluster, released):
    async with recorded_database(cluster, released, "0006") as url:
        yield url


@pytest.fixture
def mentions(sandbox, released):
    return put_on_x(sandbox, released)


@pytest.fixture
def unchanged_settings(rig, released, mentions):
    """OAuth 2.0 alone, with the X_REFRESH_TOKEN that the release has already spent, and its generated token."""
    rig.sandbox.oauth2.refresh_tokens[released["live_refresh_token"]] = EVERYTHING
    rig.api.headers["Authorization"] = f"Bearer {released['operator_token']}"
    return rig.oauth2_only(X_REFRESH_TOKEN=released["spent_refresh_token"], OPERATOR_TOKEN="", X_USER_ID="")


def state(released, key):
    (row,) = (row for row in released["tables"]["state"] if row["key"] == key)
    return row


def test_the_recording_has_a_row_of_every_kind(released, database_url):
    tables = released["tables"]
    assert tables_without_rows(database_url, released) == {"alembic_version", "procrastinate_periodic_defers"}
    assert len(tables["state"]) == 16
    assert len({row["status"] for row in tables["engagements"]}) == 7
    assert {row["status"] for row in tables["procrastinate_jobs"]} == {"todo", "doing"}


async def test_the_api_answers_as_the_release_did(rig, released, unchanged_settings):
    await rig.start(**unchanged_settings, REPLY_MODE="off")
    for path, before in released["answers"].items():
        after = await rig.get(path)
        # These depend on the mode and the clock.
        ignored = {"mode", "halted", "barriers", "cooldownSeconds"}
        if before.get("author_id") == "operator":
            # The release made up a one-post thread for a standalone post.
            ignored |= {"thread", "cap", "conversation_id"}
        kept = {name: value for name, value in before.items() if name not in ignored}
        assert without_new_fields(after, kept) == kept, path

    with zipfile.ZipFile(io.BytesIO((await rig.api.get("/api/scout/notes.zip")).content)) as notes:
        (name,) = notes.namelist()
        assert "Because of the indexes." in notes.read(name).decode()
    async with httpx.AsyncClient(
        cookies={"lastword": released["cookie"]}, trust_env=False, verify=NO_AUTHORITIES
    ) as browser:
        assert "my café burnt down" in (await browser.get(rig.url)).raise_for_status().text


async def test_the_commands_migrate_and_find_everything(fleet, released, mentions, unchanged_settings):
    async def lastword(*arguments):
        ran = await fleet.run(*arguments, **unchanged_settings)
        assert ran.code == 0, ran.err
        return ran.out

    counts = {"all": 15, "needs_you": 2, "replied": 4, "skipped": 4}
    status = json.loads(await lastword("status", "--json"))
    assert status == status | released["answers"]["/api/status"] | {"counts": counts}
    assert (await lastword("token")).strip() == released["operator_token"]
    held = mentions["cy"].id
    shown = released["answers"][f"/api/engagements/{held}"]
    assert without_new_fields(json.loads(await lastword("show", held, "--json")), shown) == shown
    assert "thread_cap" in await lastword("skipped", "--author", "ana", "--csv")
    tracked = await lastword("track")
    assert ("kit" in tracked, "Ops People" in tracked) == (True, True)


async def test_what_no_route_shows_is_carried_over(rig, released, unchanged_settings):
    await rig.start(**unchanged_settings, REPLY_MODE="off")

    def changed_at(key):
        return datetime.fromisoformat(state(released, key)["changed_at"])

    webhook = json.loads(state(released, "webhook")["value"])
    status = rig.stored.row("webhook_status")._asdict()
    assert_has(status, **{name: webhook[name] for name in ("url", "valid", "missing", "error")})
    assert status["checked_at"] == changed_at("webhook")
    account = rig.stored.row("account")._asdict()
    assert_has(account, user_id=rig.world.bot.id, handle="lastword", first_started_at=changed_at("first_start"))
    assert rig.stored.poll_cursor().newest_id == state(released, "poll_cursor")["value"]
    briefed = {each.section: each.digests for each in rig.stored.rows("briefed_posts")}
    assert briefed == json.loads(state(released, "briefed")["value"])
    last_run = rig.stored.row("scout_last_run")._asdict()
    assert_has(last_run, stop_requested_at=changed_at("scout_stop"), ended_at=changed_at("scout_ended"))
    for table, rows in released["tables"].items():
        if table.startswith(("feed_", "scout_", "alerts")):
            for row in rows:
                recorded = f"jsonb_strip_nulls(to_jsonb(jsonb_populate_record(NULL::{table}, %s)))"
                same = f"SELECT count(*) FROM {table} t WHERE to_jsonb(t) @> {recorded}"
                assert rig.sql(same, json.dumps(row)) == [(1,)], table


async def test_what_was_under_way_goes_out_once_on_the_stored_grant(rig, mentions, unchanged_settings):
    rig.sandbox.posting.refuses_duplicates = False
    rig.sandbox.llm.fail_all(CHAT, UNAUTHORIZED)
    await rig.start(**unchanged_settings)
    found = await rig.reply_to(mentions["fay"])
    for who in ("gus", "hal", "ivy"):
        await rig.until(mentions[who], "queued", "paused")
    assert (rig.x.requests[POST], (await rig.get("/api/status"))["halted"]) == (0, True)

    rig.sandbox.llm.mend()
    await rig.post("/api/resume")
    replies = [await rig.reply_to(mentions[who]) for who in ("gus", "hal", "ivy")]

    async def standalone_posts_are_out():
        return all(item["reply_id"] for item in await rig.items() if item["author_id"] == "operator")

    await eventually(standalone_posts_are_out)
    posts = rig.read_posts()
    assert [post.body for post in posts if not post.parent] == [
        "Kettles are patient.",
        "Toasters keep their own counsel.",
    ]
    assert found not in replies
    assert rig.x.requests[POST] == 4
    assert (rig.x.requests[TOKEN], rig.sandbox.oauth2.spent_presented) == (1, 0)

    await rig.post(f"/api/engagements/{mentions['cy'].id}/reply")
    assert (await rig.reply_to(mentions["cy"])).body == "I am sorry to hear it."
    await rig.post(f"/api/engagements/{mentions['dee'].id}/retry")
    await rig.reply_to(mentions["dee"])
    for who, parent, outcome in (
        ("ana", mentions["ana"], "thread_cap"),
        ("bo", None, "opted_out"),
        ("eli", None, "blocked"),
        ("ivy", mentions["eli"], "muted"),
    ):
        assert await rig.outcome(await rig.say(who, "@lastword one more thing", reply_to=parent)) == outcome
    await assert_it_gains_an_account(rig, **unchanged_settings)


async def test_the_prompt_files_that_the_release_copied_still_work(rig, fleet, unchanged_settings, tmp_path):
    prompts = list(shutil.copytree(HERE / "released_prompts", tmp_path / "voice").glob("*.md"))
    # The added line tells a copy from the shipped file, which may have the same words.
    for path in prompts:
        path.write_bytes(path.read_bytes() + b"\nThe owner added this line.")
    settings = unchanged_settings | {"PROMPTS_DIR": str(tmp_path / "voice")}
    await rig.start(**settings)
    await rig.post("/api/resume")
    await rig.reply_to(await rig.say("ivy", "@lastword hello again"))
    assert (await rig.post("/api/assistant/ask", question="Who mentioned me?"))["answer"]
    rig.world.post("max", "indexes in postgres, but which?")
    assert (await rig.post("/api/search", agenda="indexes in postgres"))["threads"]
    assert "Nothing was posted" in (await fleet.run("compose", "ovens", "--count", "1", **settings)).out
    assert "Cases passed" in (await fleet.run("eval", "--limit", "2", **settings)).out
    await rig.finish_ready_work()
    rig.read_posts()

    instructions = "\n".join(call.body["messages"][0]["content"] for call in rig.model.calls)
    assert len(prompts) == 6
    for path in prompts:
        assert path.read_text(encoding="utf-8").strip() in instructions, path.name
