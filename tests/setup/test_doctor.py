import os
import time
from dataclasses import replace
from email.utils import formatdate

import pytest

from lastword.core.errors import UserError
from lastword.sandbox.faults import LOCKED, NO_CREDITS, NOT_ENROLLED, OUTAGE, UNAUTHORIZED, Fault, problem
from lastword.sandbox.model.server import Raw
from lastword.sandbox.server import LOOKUP, MENTIONS, POST, STREAM, TIMELINE
from lastword.setup.checks import Findings
from lastword.setup.doctor import examine
from lastword.setup.webhook import registrar_for
from tests.support.rig import eventually


@pytest.fixture
async def live(rig, tmp_path, monkeypatch):
    """Registered and healthy. `doctor(...)` gives the failures under changed settings."""
    await rig.start(X_BEARER_TOKEN=rig.sandbox.keys.bearer_token)
    rig.registrar = registrar_for(rig.site.settings, rig.site.credentials, rig.site.db)
    rig.register = lambda url=f"{rig.url}/webhooks/x", replace=False: rig.registrar.register(
        url, rig.world.bot.id, replace=replace
    )
    await rig.register()
    monkeypatch.chdir(tmp_path)

    async def doctor(status="fail", **changes):
        own = {"PUBLIC_URL": rig.url, "X_BEARER_TOKEN": rig.sandbox.keys.bearer_token}
        with monkeypatch.context() as patch:
            patch.setattr(os, "environ", rig.settings(**own | changes))
            checks = []
            await examine(Findings(checks.append))
            return {check.name: check.detail for check in checks if check.status == status}

    rig.doctor = doctor
    yield rig
    assert rig.x.requests[POST] == 0


async def test_each_wrong_setting_fails_its_own_check_with_the_fix(live):
    assert await live.doctor() == {}
    read_only = live.oauth2_only(X_REFRESH_TOKEN=live.sandbox.oauth2.seed("tweet.read offline.access"))
    for changes, name, advice in [
        ({"AUTHOR_DAILY_LIMIT": "lots"}, "settings", "AUTHOR_DAILY_LIMIT"),
        ({"DATABASE_URL": "postgres://127.0.0.1:9/db"}, "database", "Check DATABASE_URL"),
        ({"X_ACCESS_TOKEN": "wrong"}, "X keys", "Regenerate the access token"),
        ({"X_HANDLE": "someone"}, "X keys", "belong to @lastword"),
        ({"X_USER_ID": "1"}, "X keys", "remove X_USER_ID"),
        (live.oauth2_only(), "X keys", "lastword auth login"),
        (read_only, "may write", "without --read-only"),
        ({"X_BEARER_TOKEN": "sandbox+bearer=token"}, "bearer token", "URL-decoded"),
        ({"X_BEARER_TOKEN": "wrong"}, "bearer token", "Copy it again"),
        ({"X_API_SECRET": "wrong"}, "public URL", "answered the CRC wrongly"),
        ({"PUBLIC_URL": "http://127.0.0.1:9"}, "public URL", "Start `lastword serve`"),
        ({"PUBLIC_URL": live.sandbox.url}, "public URL", "HTTP 404"),
        ({"PUBLIC_URL": live.sandbox.url}, "webhook", "--replace"),
        ({"PUBLIC_URL": "", "X_BEARER_TOKEN": ""}, "public URL", "which is off"),
        ({"PUBLIC_URL": "", "X_API_SECRET": "wrong"}, "public URL", "answered the CRC wrongly"),
        ({"REPLY_TO_QUOTES": "on"}, "subscriptions", "post.quote.create"),
        ({"LLM_API_KEY": "wrong"}, "model", "Check the provider's key"),
    ]:
        assert advice in (await live.doctor(**changes)).get(name, "passed"), changes


async def test_vision_is_tested_with_an_image_for_the_writer_and_the_checker(live):
    live.model.says("Hello.", Raw("Green."), Fault(400, {"error": {"message": "Images are not supported."}}))
    failures = await live.doctor(LLM_VISION="on", CHECK_MODEL="blind")
    assert list(failures) == ["vision"]
    assert "Images are not supported" in failures["vision"] and "Set CHECK_MODEL" in failures["vision"]
    assert [(call.body["model"], len(call.images)) for call in live.model.calls][1:3] == [("scripted", 1), ("blind", 1)]
    live.model.says("Hello.", Raw("I see no image."))
    assert "did not name its colour" in (await live.doctor("warn", LLM_VISION="on"))["vision"]


async def test_each_fault_at_x_or_the_model_fails_its_own_check(live):
    live.sandbox.keys.oauth1_may_write = False
    live.sandbox.webhooks.webhook["valid"] = False
    live.model.says(Raw("Hello!"))
    failures = await live.doctor()
    assert set(failures) == {"may write", "webhook", "model"}
    assert "Read and write" in failures["may write"]
    live.x.fail_all("GET /2/users/me", NO_CREDITS)
    assert "out of credits" in (await live.doctor())["credits"]


async def test_a_fault_of_the_account_is_named_and_only_an_outage_blames_the_network(live):
    an_hour_ago = replace(UNAUTHORIZED, headers={"Date": formatdate(time.time() - 3600, usegmt=True)})
    for fault, name, advice in [
        (NOT_ENROLLED, "enrolment", "Production"),
        (an_hour_ago, "clock", "ahead of X's"),
        (LOCKED, "account", "Sign in to it"),
        (problem(403, "Something new"), "X keys", "Something new"),
        (OUTAGE, "X keys", "Check the network"),
    ]:
        live.x.fail_all("GET /2/users/me", fault)
        detail = (await live.doctor())[name]
        assert (advice in detail, "network" in detail) == (True, fault is OUTAGE)


async def test_each_of_the_services_queries_is_sent(live):
    for endpoint in (MENTIONS, TIMELINE, LOOKUP):
        live.x.fail_all(endpoint, problem(403, f"No access to {endpoint}"))
    failures = await live.doctor()
    assert set(failures) == {"mentions", "own timeline", "post lookup"}
    assert MENTIONS in failures["mentions"]


async def test_the_database_must_be_this_accounts_even_if_it_was_renamed(live):
    live.stored.change("account", handle="oldname")
    assert await live.doctor() == {}
    live.stored.change("account", user_id="7")
    assert "belongs to @oldname" in (await live.doctor())["database owner"]
    live.x.fail_all("GET /2/users/me", NO_CREDITS)
    assert "its own DATABASE_URL" in (await live.doctor())["database owner"]


async def test_with_the_stream_on_nothing_asks_for_a_webhook(live):
    await live.registrar.remove(f"{live.url}/webhooks/x")
    assert "Not registered" in (await live.api.get("/overview")).text
    assert list(await live.doctor(X_STREAM="on")) == ["subscriptions"]
    assert "No process holds it" in (await live.doctor("warn", X_STREAM="on"))["stream"]

    live.sandbox.stream.keep_alive = 0.1
    await live.start(X_STREAM="on", X_BEARER_TOKEN=live.sandbox.keys.bearer_token)
    await eventually(lambda: live.sandbox.stream.connections)
    live.stored.webhook_checked_ago(seconds=11)
    assert "Webhook: Not needed. The account" in (await live.api.get("/overview")).text
    assert await live.doctor(X_STREAM="on") == {}

    live.x.fail_all(STREAM, OUTAGE)
    live.sandbox.stream.disconnect()
    await eventually(lambda: "HTTP 503" in (live.stored.health("events").said or ""))
    assert "HTTP 503" in (await live.doctor(X_STREAM="on"))["stream"]


@pytest.mark.parametrize(
    "sign",
    [
        lambda stored: stored.webhook_checked_ago(seconds=11),
        lambda stored: stored.last_worked_ago("reads", seconds=0),
    ],
    ids=["time passes", "a read works"],
)
async def test_the_overview_forgets_an_error_that_is_out_of_date(live, sign):
    live.x.fail_all("GET /2/webhooks", NO_CREDITS)
    assert "out of credits" in (await live.api.get("/overview")).text
    live.x.mend()
    sign(live.stored)
    assert "Valid and subscribed" in (await live.api.get("/overview")).text


async def test_with_valid_keys_and_no_events_the_console_and_doctor_say_so(live, cluster, tmp_path):
    (tmp_path / ".env").write_text("REPLY_MOD=review\n")
    warnings = await live.doctor("warn")
    assert (warnings["last event"][:6], "REPLY_MODE?" in warnings["settings"]) == ("Never.", True)
    page = (await live.api.get("/overview")).text
    assert ("Valid and subscribed" in page, "Never" in page) == (True, True)
    assert "lastword migrate" in (await live.doctor("warn", DATABASE_URL=cluster.create_empty()))["database"]


async def test_registering_repairs_repeats_safely_and_takes_over_only_when_told(live):
    webhooks, elsewhere = live.sandbox.webhooks, live.url.replace("127.0.0.1", "localhost") + "/webhooks/x"
    webhooks.webhook["valid"] = False
    webhooks.subscriptions.popitem()
    for _ in range(2):
        assert all(outcome.subscribed for outcome in await live.register())
    assert (await live.registrar.status(live.world.bot.id)).healthy
    with pytest.raises(UserError, match="--replace"):
        await live.register(elsewhere)
    with pytest.raises(UserError, match="left as it was"):
        await live.register("http://127.0.0.1:9/webhooks/x", replace=True)
    with pytest.raises(UserError, match="name its URL"):
        await live.registrar.remove(None)
    await live.register(elsewhere, replace=True)
    assert (webhooks.url_for("post.mention.create"), len(webhooks.subscriptions)) == (elsewhere, 8)

    webhooks.subscriptions.popitem()
    live.x.fail_next("POST /2/activity/subscriptions", Fault(400, {"title": "OauthAccessTokenRequired"}))
    assert sum(not outcome.subscribed for outcome in await live.register(elsewhere)) == 1
    assert await live.registrar.remove(elsewhere) == elsewhere
    assert (webhooks.webhook, webhooks.subscriptions) == (None, {})
    with pytest.raises(UserError, match="Start `lastword serve`"):
        await live.register("http://127.0.0.1:9/webhooks/x")


async def test_the_companions_alone_need_no_handle_webhook_or_right_to_post(live):
    read_only = live.sandbox.oauth2.seed("tweet.read users.read offline.access")
    assistant_only = live.oauth2_only(X_REFRESH_TOKEN=read_only, X_HANDLE="", X_USER_ID="", REPLY_MODE="off")
    for settings in (assistant_only, live.scout_only()):
        assert await live.doctor(**settings, PUBLIC_URL="") == {}
    assert list(await live.doctor(**live.scout_only(X_BEARER_TOKEN="wrong"))) == ["bearer token"]
