"""Each account has its own voice, knowledge, controls and rows, although they share a process."""

import re
import shutil

import pytest
from sqlalchemy import Engine, event, select
from sqlalchemy.exc import OperationalError

from lastword.config.accounts import further_accounts
from lastword.config.files import shipped
from lastword.config.load import BadSettings, build_settings
from lastword.llm.prompts import OWNERS_FACTS
from lastword.sandbox.faults import Fault
from lastword.sandbox.server import POST
from lastword.setup.new_folders import copy_prompts
from lastword.store.columns import metadata
from lastword.store.database import lock
from lastword.store.leases import STREAM
from tests.support.rig import eventually

SHARED_TABLES = {"assignments", "health", "suspensions"}
"""Every account may use the first one's copy of these, through `shared`."""
PLUGIN = """
from pathlib import Path
from lastword import Skip, hookimpl

@hookimpl
def admit(mention):
    return Skip(f"For {mention.account}.")

@hookimpl
def on_event(event):
    Path(__file__).with_name(event.account).touch()
"""


async def test_nothing_of_one_account_reaches_the_prompts_or_pages_of_another(rig, tmp_path):
    (tmp_path / "voice.md").write_text("Speak like a pirate.")
    (tmp_path / "facts").mkdir()
    (tmp_path / "facts/refunds.md").write_text("# Refunds\n\nA refund takes nine doubloons.")
    support = rig.add_account("support", {"voice.md": "Speak like a butler."}, REPLY_MODE="review")
    await rig.start(PROMPTS_DIR=str(tmp_path))
    await rig.post("/api/notices", text="The galleon is sinking.", hours=1)

    await rig.reply_to(to_main := await rig.say("ana", "@lastword how long does a refund take?"))
    shown_to_main = str(rig.model.calls[-1].body)
    await rig.post("/api/pause")
    await support.until(to_support := await rig.say("ana", "@support and how long is a refund here?"), "held")
    shown_to_support = str(rig.model.calls[-1].body)

    for word in ("pirate", "doubloons", "galleon", "does a refund take"):
        assert word in shown_to_main and word not in shown_to_support
    assert "butler" in shown_to_support and "butler" not in shown_to_main
    assert to_support.id not in [item["post_id"] for item in await rig.items()]
    assert [item["post_id"] for item in await support.items()] == [to_support.id]
    assert (await support.api.get(f"/api/engagements/{to_main.id}")).status_code == 404
    await support.post(f"/api/engagements/{to_support.id}/reply")
    await support.reply_to(to_support)


async def test_facts_among_the_shipped_prompts_belong_to_the_first_account_alone(rig, tmp_path, monkeypatch):
    """The Docker image holds the repository's `prompts/`, so owners keep their documents there."""
    shutil.copytree(shipped("prompts"), tmp_path / "prompts")
    (tmp_path / "prompts/facts.md").write_text("We sail a galleon.")
    (tmp_path / "prompts/facts").mkdir()
    (tmp_path / "prompts/facts/refunds.md").write_text("# Refunds\n\nA refund takes nine doubloons.")
    for module in ("llm.prompts", "setup.new_folders"):
        monkeypatch.setattr(f"lastword.{module}.shipped", tmp_path.joinpath)
    support = rig.add_account("support")
    copy_prompts(support.folder, leave_out=OWNERS_FACTS)
    await rig.start()

    for account, knows in ((rig, True), (support, False)):
        await account.reply_to(await rig.say("ana", f"@{account.world.bot.handle} how long does a refund take?"))
        assert [word in str(rig.model.calls[-1].body) for word in ("galleon", "doubloons")] == [knows, knows]


async def test_a_plugin_is_told_which_account_a_mention_or_an_event_belongs_to(rig, tmp_path):
    (plugin := tmp_path / "by_account.py").write_text(PLUGIN)
    support = rig.add_account("support")
    await rig.start(PLUGINS=str(plugin))
    for account in (rig, support):
        handle = account.world.bot.handle
        item = await account.until(await rig.say("ana", f"@{handle} hello"), reason="plugin_skipped")
        assert item["detail"] == f"by_account: For {handle}."
        await eventually((tmp_path / handle).exists)


async def test_no_statement_of_a_further_account_names_a_table_without_its_schema(rig):
    """Such a statement would silently use the first account's rows. Only what is meant to be shared may do so."""
    support = rig.add_account("support")
    await rig.start(CATCH_UP_SECONDS="1", ALERT_WEBHOOK_URL=rig.sandbox.alerts_url)
    bare_table = re.compile(rf"\b(?:FROM|JOIN|INTO|UPDATE) ({'|'.join(metadata.tables)})\b(?!\.)")
    qualified, bare = [], set()

    def note(connection, cursor, statement, parameters, context, many):
        if context.execution_options.get("schema_translate_map"):
            qualified.append(statement)
            bare.update(bare_table.findall(statement))

    event.listen(Engine, "before_cursor_execute", note)
    try:
        await support.converse("ana", 4)
        for path in ("/", "/results", "/knowledge", "/api/status", "/api/engagements", "/api/gaps"):
            (await support.api.get(path)).raise_for_status()
    finally:
        event.remove(Engine, "before_cursor_execute", note)
    assert len(qualified) > 50
    assert bare <= SHARED_TABLES


async def test_the_same_lock_in_two_accounts_is_two_locks(rig):
    rig.add_account("support")
    await rig.start()
    first, (further,) = rig.site, rig.site.further
    async with further.db.transaction() as holding, first.db.transaction() as other, further.db.transaction() as same:
        await lock(holding, "example")
        for tx in (other, same):
            await tx.exec_driver_sql("SET LOCAL lock_timeout = '50ms'")
        await lock(other, "example")
        with pytest.raises(OperationalError, match="lock timeout"):
            await lock(same, "example")


async def test_an_account_whose_every_job_hangs_leaves_the_others_their_slots(rig):
    support = rig.add_account("support")
    await rig.start(WORKER_CONCURRENCY="1")
    support.x.fail_next(POST, Fault(503, delay=1.5))
    hanging, behind = [await rig.say(who, "@support hello") for who in ("ana", "bo")]
    await eventually(lambda: support.x.requests[POST])

    await rig.reply_to(await rig.say("ana", "@lastword hello"))
    assert [(await support.get(f"/api/engagements/{each.id}"))["status"] for each in (hanging, behind)] == [
        "posting",
        "queued",
    ]
    for mention in (behind, hanging):
        await support.reply_to(mention)


async def test_an_account_without_its_folder_stops_and_finds_its_data_again(rig, tmp_path):
    support = rig.add_account("support")
    await rig.start()
    await support.reply_to(before := await rig.say("ana", "@support hello"))

    shutil.move(support.folder, tmp_path)
    await rig.start()
    await rig.say("bo", "@support anyone there?")
    await rig.reply_to(await rig.say("bo", "@lastword anyone there?"))
    assert (await support.api.get("/api/status")).status_code == 404

    shutil.move(tmp_path / "support", support.folder)
    await rig.start()
    assert [item["post_id"] for item in await support.items()] == [before.id]


@pytest.fixture
def read_folder(tmp_path):
    def read(env, name="Support", **first):
        (tmp_path / name / "docs").mkdir(parents=True)
        (tmp_path / name / ".env").write_bytes(env.encode())
        return further_accounts(build_settings({"ACCOUNTS_DIR": str(tmp_path), "X_HANDLE": "main"} | first))

    return read


def test_an_account_inherits_settings_but_not_who_the_first_account_is(read_folder, tmp_path):
    for left_by_a_program in (".git", "__MACOSX", "__pycache__", "lost+found"):
        (tmp_path / left_by_a_program).mkdir()
    (tmp_path / "README.md").touch()
    first = {"DAILY_BUDGET_USD": "7", "REPLY_MODE": "review", "LLM_MODEL": "m", "X_ACCESS_TOKEN": "1-secret"}
    first |= {"FACTS_URLS": "https://help.example", "STATUS_PAGE_URL": "https://status.example", "X_USER_ID": "1"}
    (own,) = read_folder('\ufeffreply_mode="Dry-Run"\r\n\r\nFACTS_DIR=“docs”\r\n', **first)
    assert (own.x_handle, own.reply_mode) == ("support", "dry-run")
    assert (own.daily_budget_usd, own.llm_model) == (7, "m")
    assert own.x_access_token is own.x_user_id is own.status_page_url is None
    assert own.facts_urls == ()
    assert (own.prompts_dir, own.facts_dir) == (tmp_path / "Support", tmp_path / "Support/docs")


def test_a_setting_that_an_account_makes_is_not_overruled_by_its_inherited_counterpart(read_folder):
    (own,) = read_folder("TZ=Asia/Tokyo\nX_OPERATOR_USERNAME=bo", TIMEZONE="Europe/Paris", X_OPERATOR_USER_ID="7")
    assert (str(own.owner_zone), own.x_operator_user_id) == ("Asia/Tokyo", None)


@pytest.mark.parametrize(
    ("env", "name", "problem"),
    [
        ("DATABASE_URL=postgres://db/other", "support", "DATABASE_URL belongs to the whole deployment"),
        ("twitter_client_id=abc", "support", "TWITTER_CLIENT_ID belongs to the whole deployment"),
        ("DAILY_BUDGET_USD=lots", "support", "for @support:\n  - DAILY_BUDGET_USD"),
        ("X_HANDLE=other", "support", "X_HANDLE differs from the folder's name"),
        ("", "support copy", "its name must be an X handle"),
        ("", "@Main", "is for the account in X_HANDLE"),
    ],
)
def test_a_folder_that_cannot_be_an_account_is_refused_with_the_cause(read_folder, env, name, problem):
    with pytest.raises(BadSettings, match=problem):
        read_folder(env, name)


async def test_a_further_account_sees_when_the_one_stream_was_taken(rig):
    """Its poll needs that time, or it would blame X for mentions that were posted before the stream was open."""
    rig.add_account("support")
    await rig.start()
    first, (further,) = rig.site, rig.site.further
    assert await STREAM.take(first.db, 60)
    taken_at = await first.db.scalar(select(STREAM.taken_at))
    assert taken_at and await further.db.scalar(select(STREAM.taken_at)) == taken_at
