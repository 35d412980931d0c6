import asyncio
import json
import re
from types import SimpleNamespace

from lastword.config.load import read_env_file
from tests.support.processes import LASTWORD, environment, launch, run
from tests.support.rig import READ, eventually


def subscribers(sandbox):
    return [each["filter"]["user_id"] for each in sandbox.webhooks.subscriptions.values()]


async def doctor(fleet, *options, **settings):
    checks = json.loads((await fleet.run(*options, "doctor", "--json", **settings)).out)["checks"]
    return [SimpleNamespace(**check) for check in checks]


async def log_in(fleet, account, *, signed_in_as, **settings):
    pipe = asyncio.subprocess.PIPE
    env = environment(fleet.folder, fleet.settings(**settings))
    arguments = ("--account", account, "auth", "login", "--no-browser")
    login = await asyncio.create_subprocess_exec(
        LASTWORD, *arguments, cwd=fleet.folder, env=env, stdin=pipe, stdout=pipe, stderr=pipe
    )
    printed = (await asyncio.wait_for(login.stdout.readuntil(b"30 seconds"), 60)).decode()
    consent = await fleet.sandbox.http.get(re.findall(r"http\S+", printed)[0] + f"&account={signed_in_as}")
    return b"".join(await login.communicate(consent.headers["location"].encode() + b"\n")).decode()


async def test_an_account_is_added_with_no_secret_and_signs_in_only_as_itself(fleet, sandbox, tmp_path):
    support, app = sandbox.add_account("support"), sandbox.app_settings()
    for refused in ("LLM_MODEL=other", "DAILY_BUDGET_USD=lots"):
        ran = await fleet.run("init", "--account", "support", "--set", refused)
        assert (ran.code, refused.partition("=")[0] in ran.err, (tmp_path / "accounts").exists()) == (1, True, False)

    ran = await fleet.run("init", "--account", "@Support", **app)
    folder = tmp_path / "accounts/support"
    assert "lastword --account support auth login" in ran.out
    assert read_env_file(tmp_path / ".env") == ({"ACCOUNTS_DIR": "accounts"}, [])
    assert (read_env_file(folder / ".env"), (folder / "reply.md").exists()) == (({"REPLY_MODE": "dry-run"}, []), True)
    (folder / "voice.md").write_text("Be brief.")
    await fleet.run("--account", "support", "init", "--set", "reply_mode=review")
    assert (read_env_file(folder / ".env")[0], (folder / "voice.md").read_text()) == (
        {"REPLY_MODE": "review"},
        "Be brief.",
    )

    assert "this sign-in is for @support" in await log_in(fleet, "support", signed_in_as="lastword", **app)
    assert (
        "lastword --account support auth login" in (await fleet.run("--account=support", "auth", "status", **app)).out
    )
    assert "Signed in as @support" in await log_in(fleet, "support", signed_in_as="support", **app)
    assert (await fleet.run("auth", "status", **app)).code == 1
    ran = await fleet.run("--account", "support", "post", "We are open.", **app)
    assert (ran.err, [post.body for post in support.world.bot_posts]) == ("As @support.\n", ["We are open."])
    assert fleet.world.bot_posts == []
    READ.update(support.world.bot_posts)


async def test_a_command_is_for_the_named_account_and_status_shows_the_others(fleet, tmp_path):
    support = fleet.add_account("support", files={"facts/hours.md": "We open at nine."}, REPLY_MODE="review")
    unused = await run(
        "--account", "support", "facts", folder=tmp_path, settings={"ACCOUNTS_DIR": str(fleet.accounts_dir)}
    )
    assert ("hours.md" in unused.out, unused.err) == (True, "")
    await fleet.serve()
    await fleet.post("/api/facts/answers", question="Who founded it?", answer="Ana founded it.")
    await support.until(await fleet.say("bo", "@support hello"), "held")
    for account, shown in (("LastWord", True), ("@SUPPORT", False)):
        assert ("Ana founded it" in (await fleet.run("--account", account, "facts", "Who founded it?")).out) == shown

    fleet.add_account("broken", DAILY_BUDGET_USD="lots")
    assert json.loads((await fleet.run("--account", "support", "pause", "--json")).out)["account"] == "support"
    shown = " ".join((await fleet.run("status")).out.split())
    assert "Account @lastword Mode auto Spent" in shown
    assert "@support review, paused; 1 mention needs you." in shown
    assert "for @broken: - DAILY_BUDGET_USD" in shown
    shown = " ".join((await fleet.run("--account", "support", "status")).out.split())
    assert "@lastword auto; 0 mentions need you." in shown

    assert "@lastword, @broken, @support" in (await fleet.run("--account", "sales", "status")).err
    assert "leave out --account" in (await fleet.run("--account", "support", "forget", "@bo")).err


async def test_the_webhook_and_doctor_cover_every_account_and_notice_one_that_is_gone(fleet, sandbox):
    broken = fleet.add_account("broken", X_ACCESS_TOKEN_SECRET="wrong", REPLY_MOD="review")
    support = fleet.add_account("support")
    server = await fleet.serve()
    live = {"X_BEARER_TOKEN": sandbox.keys.bearer_token, "PUBLIC_URL": server.url}
    ran = await fleet.run("webhook", "register", **live)
    assert (ran.code, "@support: Valid and subscribed" in ran.out, "@broken: X " in ran.out) == (1, True, True)
    assert subscribers(sandbox) == [fleet.world.bot.id] * 8 + [support.world.bot.id] * 8
    states = json.loads((await fleet.run("webhook", "status", "--json", **live)).out)["accounts"]
    assert {handle: len(state["missing"]) for handle, state in states.items()} == {
        "lastword": 0,
        "broken": 8,
        "support": 0,
    }

    (broken.folder / "voice.md").write_text("")
    with (broken.folder / ".env").open("a") as env:
        env.write("FACTS_DIR=missing\n")
    checks = await doctor(fleet, **live)
    assert {(check.account, check.name) for check in checks if check.status == "fail"} >= {
        ("broken", name) for name in ("X keys", "subscriptions", "model", "facts")
    }
    assert {check.account for check in checks if check.status == "fail"} == {"broken"}
    shared = [check.name for check in checks if check.account is None and check.status == "ok"]
    assert shared == ["database", "credits", "bearer token", "public URL", "webhook", "model", "tools"]
    (subscriptions,) = [check for check in checks if (check.account, check.name) == ("support", "subscriptions")]
    assert (subscriptions.status, subscriptions.detail) == ("ok", "All there.")
    assert any("REPLY_MOD in" in check.detail and "broken" in check.detail for check in checks)

    await server.stop()
    support.folder.rename(support.folder.with_name(".support"))
    sandbox.webhooks.subscriptions["1"] = {
        "subscription_id": "1",
        "event_type": "post.create",
        "filter": {"user_id": "7"},
    }
    checks = await doctor(fleet, "--account", "lastword", **live)
    assert [check.detail[:22] for check in checks if "webhook prune" in check.detail] == ["@support has no folder"]
    for typed in ("", "n\n"):
        ran = await fleet.run("webhook", "prune", typed=typed, **live, ACCOUNTS_DIR="")
        assert (ran.code, len(subscribers(sandbox))) == (1, 17)
        assert "@support has no folder here, as ACCOUNTS_DIR is not set in this shell, and has 8" in ran.err
    assert (await fleet.run("webhook", "prune", "--yes", **live)).out == "Removed 8 subscriptions of @support.\n"
    assert subscribers(sandbox) == [fleet.world.bot.id] * 8 + ["7"]


async def test_replacing_the_webhook_moves_every_account_whichever_is_named(fleet, sandbox):
    support = fleet.add_account("support")
    live = {"X_BEARER_TOKEN": sandbox.keys.bearer_token, "PUBLIC_URL": (await fleet.serve()).url}
    ran = await fleet.run("--account", "support", "webhook", "register", "--replace", **live)
    assert (ran.code, set(subscribers(sandbox))) == (0, {fleet.world.bot.id, support.world.bot.id})


async def test_a_worker_runs_only_while_any_account_is_on(fleet):
    fleet.add_account("quiet")
    ran = await fleet.run("worker", REPLY_MODE="off")
    assert (ran.code, "nothing to do" in ran.err) == (1, True)

    fleet.add_account("support", REPLY_MODE="auto")
    log, settings = fleet.folder / "worker.log", fleet.settings(REPLY_MODE="off")
    worker = await launch(["worker"], fleet.folder, settings, stdout=log, stderr=log)
    await eventually(lambda: worker.returncode is not None or (log.exists() and "started" in log.read_text()))
    worker.terminate()
    assert await asyncio.wait_for(worker.wait(), 60) == 0, log.read_text()


async def test_the_stream_serves_the_others_while_one_account_cannot_subscribe(fleet, sandbox):
    new = fleet.add_account("new", X_ACCESS_TOKEN="", X_ACCESS_TOKEN_SECRET="")
    support = fleet.add_account("support", REPLY_TO_QUOTES="on")
    settings = sandbox.app_settings() | {"X_STREAM": "on"}
    sandbox.stream.keep_alive = 0.1
    await fleet.serve(**settings)
    sandbox.webhook_url = ""
    await eventually(lambda: sandbox.stream.connections and len(subscribers(sandbox)) == 8 + 9)
    await support.reply_to(await fleet.say("ana", "@support hello"))
    assert [(await each.get("/api/status"))["problems"] for each in (fleet, support)] == [[], []]
    assert "lastword --account new auth login" in (await new.get("/api/status"))["problems"][0]["advice"]
    checks = await doctor(fleet, **settings)
    assert {check.account for check in checks if check.status == "fail"} == {"new"}
    assert "Removed 17" in (await fleet.run("webhook", "remove", **settings)).out


async def test_the_sandbox_page_sends_a_post_to_the_further_account_that_it_names(sandbox):
    support = sandbox.add_account("support")
    page = await sandbox.http.post(
        f"{sandbox.url}/say", data={"who": "bo", "text": "@support hi"}, follow_redirects=True
    )
    assert ([post.body for post in support.world.mentions], sandbox.world.mentions) == (["@support hi"], [])
    assert "@support hi" in page.text
