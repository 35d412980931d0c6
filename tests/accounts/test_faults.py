"""An account's own fault stops only that account. A fault of the app is shared, and is shown and alerted once."""

import asyncio
from dataclasses import replace
from functools import partial

import pytest
from sqlalchemy import Engine, event

from lastword.sandbox.faults import LOCKED, NO_CREDITS, OUTAGE, UNAUTHORIZED, Fault, app_limit, rate_limit
from lastword.sandbox.server import CHAT, CHECK, POST
from tests.support.launcher import QUICK
from tests.support.rig import eventually

CONSOLE = "https://bot.example"
NO_KEYS = {"X_ACCESS_TOKEN": "", "X_ACCESS_TOKEN_SECRET": ""}
UNUSABLE_ANSWER = Fault(200, {"choices": [{"message": {"content": "Not JSON."}}]})


@pytest.fixture
def start(rig):
    """Starts the service with alerts on."""
    return lambda **settings: rig.start(ALERT_WEBHOOK_URL=rig.sandbox.alerts_url, PUBLIC_URL=CONSOLE, **settings)


async def alerts(rig, count):
    """The alerts, once exactly this many have been raised and sent."""
    await eventually(lambda: len(rig.sandbox.alerts) >= count)
    raised = [len(each.stored.alerts()) for each in (rig, *rig.further)]
    assert sum(raised) == count, rig.sandbox.alerts
    return [message.replace("＠", "@") for message in rig.sandbox.alerts]


async def problems(operator):
    status = await operator.get("/api/status")
    return [(each["link"], status["links"][each["link"]]["state"]) for each in status["problems"]]


async def waiting(operator, reason, who="ana", text="hello"):
    mention = await operator.say(who, f"@{operator.world.bot.handle} {text}")
    await operator.until(mention, reason=reason)
    return mention


async def is_answering(operator, who="bob"):
    return bool(await operator.reply_to(await operator.say(who, f"@{operator.world.bot.handle} hello")))


async def test_a_lock_and_a_users_limit_stop_one_account_and_the_apps_limit_stops_all(rig, start):
    support = rig.add_account("support")
    await start()
    support.x.fail_all(POST, LOCKED)
    locked_out = await waiting(support, "halted")
    assert await is_answering(rig)
    assert (await problems(rig), await problems(support)) == ([], [("posting", "halted")])
    (halted,) = await alerts(rig, 1)
    assert halted.startswith("Lastword for @support\nLastword has halted.")
    assert f"{CONSOLE}/a/support/" in halted

    support.x.mend()
    await support.post("/api/check")
    await support.reply_to(locked_out)
    assert (await alerts(rig, 2))[1].startswith("Lastword for @support\nLastword has recovered.")

    rig.x.fail_next(POST, rate_limit(600))
    await waiting(rig, "rate_limited")
    assert await is_answering(support)

    support.x.fail_next(POST, app_limit(7200))
    await waiting(support, "rate_limited", "cat")
    scopes = [[each["scope"] for each in (await one.get("/api/status"))["barriers"]] for one in (rig, support)]
    assert scopes == [["x app POST /2/tweets", "x oauth1 POST /2/tweets"], ["x app POST /2/tweets"]]
    assert await problems(rig) == await problems(support) == [("posting", "rate_limited")]

    rig.stored.age_halts({"scope": "x app POST /2/tweets"}, minutes=5)
    assert (await alerts(rig, 3))[2].startswith("Lastword for @lastword, @support\nLastword is being kept waiting.")


async def test_spent_credits_halt_every_account_with_one_alert_although_the_first_is_off(rig, start):
    shop, support = rig.add_account("shop", REPLY_MODE="auto"), rig.add_account("support", REPLY_MODE="auto")
    await start(REPLY_MODE="off")
    rig.x.fail_all(POST, NO_CREDITS)
    first = await waiting(support, "halted")
    second = await waiting(shop, "halted")
    assert (rig.x.requests[POST], await problems(shop)) == (1, [("posting", "halted")])
    assert await problems(support) == [("posting", "halted")]
    (halted,) = await alerts(rig, 1)
    assert halted.startswith("Lastword for @shop, @support\nLastword has halted. Every request to X")

    await shop.post("/api/check")
    await eventually(lambda: any(halt.let_through is None for halt in rig.stored.halts_in_force()))
    await eventually(lambda: rig.x.requests[POST] == 2)
    await shop.until(second, reason="halted")
    rig.x.mend()
    await support.post("/api/check")
    await asyncio.gather(support.reply_to(first), shop.reply_to(second))
    assert (await alerts(rig, 2))[1].startswith("Lastword for @shop, @support\nLastword has recovered.")
    assert await problems(shop) == await problems(support) == []


async def test_an_account_that_has_not_signed_in_halts_only_itself_and_does_not_hold_up_a_shared_halt(rig, start):
    support = rig.add_account("support")
    settings = rig.sandbox.app_settings() | NO_KEYS | {"X_REFRESH_TOKEN": "", "CATCH_UP_SECONDS": "300"}
    await start(**settings)
    await waiting(rig, "halted")
    assert await is_answering(support)
    assert (await alerts(rig, 1))[0].startswith("Lastword for @lastword\nLastword has halted.")
    assert await problems(support) == []

    rig.x.fail_next(POST, NO_CREDITS)
    mention = await waiting(support, "halted")
    await alerts(rig, 2)
    await rig.post("/api/check")
    await support.reply_to(mention)
    assert (await alerts(rig, 3))[2].startswith("Lastword for @lastword, @support\nLastword has recovered.")
    assert (await rig.get("/api/status"))["halted"]


async def test_the_models_outage_and_its_key_are_shared_and_its_refusals_are_not(rig, start):
    support = rig.add_account("support")
    await start(timing=replace(QUICK, outage=2))
    for count, fault, reason in ((2, OUTAGE, "retrying"), (4, UNAUTHORIZED, "halted")):
        rig.sandbox.llm.fail_all(CHAT, fault)
        mentions = await asyncio.gather(waiting(rig, reason), waiting(support, reason))
        await alerts(rig, count - 1)
        rig.sandbox.llm.mend()
        await support.post("/api/check")
        await asyncio.gather(rig.reply_to(mentions[0]), support.reply_to(mentions[1]))
        await alerts(rig, count)
    assert all(each.startswith("Lastword for @lastword, @support\n") for each in await alerts(rig, 4))
    assert "2 mentions are waiting" in rig.sandbox.alerts[0]

    rig.sandbox.llm.fail_all(CHAT, Fault(400, {"error": {"message": "Invalid prompt"}}))
    for who in ("cat", "dan", "eve"):
        await rig.say(who, "@lastword hello")
    assert (await alerts(rig, 5))[4].startswith("Lastword for @lastword\nLastword has halted. The model")
    await eventually(rig.stored.halts_in_force)
    await rig.post("/api/pause")
    rig.sandbox.llm.mend()
    assert await is_answering(support)
    assert await problems(support) == []


async def test_a_halt_for_the_checker_is_not_lifted_by_an_account_that_has_none(rig):
    support = rig.add_account("support", CHECK_DRAFTS="on")
    await rig.start(CHECK_DRAFTS="off")
    rig.sandbox.llm.fail_all(CHECK, UNAUTHORIZED)
    mention = await waiting(support, "halted")
    (halt,), checks = rig.stored.halts_in_force(), rig.sandbox.llm.requests[CHECK]
    await rig.post("/api/check")
    await eventually(lambda: rig.sandbox.llm.requests[CHECK] > checks)
    assert [each.since for each in rig.stored.halts_in_force()] == [halt.since]

    rig.sandbox.llm.mend()
    await rig.post("/api/check")
    await support.reply_to(mention)


async def test_an_outage_that_a_second_account_meets_later_is_alerted_once_and_ends_once(rig, start):
    support = rig.add_account("support")
    await start()
    rig.sandbox.llm.fail_all(CHAT, OUTAGE)
    early = await waiting(support, "retrying")
    assert (await alerts(rig, 1))[0].startswith("Lastword for @support\nLastword has an outage. The model")
    late = await waiting(rig, "retrying")
    await eventually(lambda: rig.stored.rows("announced_outages"))

    rig.sandbox.llm.mend()
    await asyncio.gather(support.reply_to(early), rig.reply_to(late))
    await eventually(lambda: not any(each.stored.rows("announced_outages") for each in (rig, support)))
    assert (await alerts(rig, 2))[1].startswith("Lastword for @lastword, @support\nLastword has recovered.")


async def test_the_first_accounts_refusals_and_the_shared_halt_neither_replace_nor_lift_each_other(rig):
    support = rig.add_account("support")
    await rig.start()

    async def halts():
        return [[each["halt"] for each in (await one.get("/api/status"))["barriers"]] for one in (rig, support)]

    rig.sandbox.llm.fail_all(CHAT, UNUSABLE_ANSWER)
    for who in ("cat", "dan", "eve"):
        await rig.say(who, "@lastword hello")
    await eventually(lambda: [halt for halt in rig.stored.halts_in_force() if halt.halt == "refusals"])
    await rig.post("/api/pause")
    await eventually(lambda: not rig.stored.count("engagements", status="drafting"))

    rig.sandbox.llm.fail_all(CHAT, UNAUTHORIZED)
    await waiting(support, "halted")
    await support.post("/api/pause")
    assert await halts() == [["model_access", "refusals"], ["model_access"]]

    # An answer that cannot be used shows that the key works again, and that the first account's fault remains.
    rig.sandbox.llm.fail_all(CHAT, UNUSABLE_ANSWER)
    await support.post("/api/check")
    await eventually(lambda: not rig.stored.count("suspensions", halt="model_access"))
    assert await halts() == [["refusals"], []]


@pytest.mark.parametrize("is_first", [True, False])
async def test_a_missing_facts_folder_halts_only_its_account_until_it_is_made(rig, tmp_path, is_first):
    missing = {"FACTS_DIR": str(facts := tmp_path / "facts")}
    support = rig.add_account("support", **{} if is_first else missing)
    await rig.start(**missing if is_first else {})
    broken, other = (rig, support) if is_first else (support, rig)
    mention = await waiting(broken, "halted")
    assert await is_answering(other)
    await eventually(partial(problems, broken))
    assert f"{facts} cannot be read" in (await broken.get("/api/status"))["problems"][0]["advice"]
    facts.mkdir()
    await broken.reply_to(mention)


async def test_files_that_are_broken_at_the_start_halt_only_their_account_until_they_are_mended(rig, start, tmp_path):
    support = rig.add_account("support", files={"voice.md": " "})
    (support.folder / "needs-a-person.txt").write_bytes("my kettle".encode("utf-16"))
    shop = rig.add_account("shop")
    (facts := tmp_path / "facts").write_text("This file is where a folder should be.")
    await start(PROMPTS_DIR=str(tmp_path))
    no_facts, no_voice = await waiting(rig, "halted"), await waiting(support, "halted")
    urgent = await waiting(support, "halted", "cat", "my kettle is on fire")
    assert rig.sandbox.llm.requests[CHAT] == 0
    assert await is_answering(shop)
    assert await problems(shop) == []
    for operator, cause in ((rig, f"{facts} cannot be read"), (support, "voice.md is empty")):
        (problem,) = (await operator.get("/api/status"))["problems"]
        assert cause in problem["advice"]
        for page in ("/", "/overview", "/voice", "/knowledge"):
            assert cause in (await operator.api.get(page)).raise_for_status().text
    titles = {message.partition(" Prompts and facts: halted")[0] for message in await alerts(rig, 2)}
    assert titles == {f"Lastword for @{handle}\nLastword has halted." for handle in ("lastword", "support")}

    facts.unlink()
    facts.mkdir()
    (facts / "greetings.md").write_text("When someone says hello, we wave the green flag.")
    await rig.reply_to(no_facts)
    assert any("green flag" in str(call.body) for call in rig.model.calls)
    (support.folder / "voice.md").write_text("You are the patient voice of support.")
    (support.folder / "needs-a-person.txt").write_text("my kettle")
    await support.reply_to(no_voice)
    assert any("patient voice" in str(call.body) for call in rig.model.calls)
    assert await support.outcome(urgent) == "needs_person"
    await eventually(lambda: sum("has recovered" in message for message in rig.sandbox.alerts) == 2)
    assert await problems(rig) == await problems(support) == []


async def test_a_stopped_worker_and_a_failing_stream_show_in_every_account_and_are_alerted_once(rig, start):
    support = rig.add_account("support")
    rig.x.fail_all("GET /2/activity/stream", OUTAGE)
    await start(X_STREAM="true", timing=replace(QUICK, heartbeat=600), **rig.sandbox.app_settings())
    assert (await alerts(rig, 1))[0].startswith("Lastword for @lastword, @support\nLastword has an outage. Events")
    assert await problems(rig) == await problems(support) == [("events", "failing")]
    rig.x.mend()
    await alerts(rig, 2)

    rig.stored.last_worked_ago("worker", minutes=5)
    assert (await alerts(rig, 3))[2].startswith("Lastword for @lastword, @support\nLastword has an outage. The worker")
    assert await problems(rig) == await problems(support) == [("worker", "failing")]


@pytest.mark.parametrize(("has_several", "expected"), [(False, 12), (True, 14)])
async def test_a_plain_reply_takes_twelve_statements_and_two_more_to_choose_among_accounts(rig, has_several, expected):
    account, statements = rig.add_account("support") if has_several else rig, []
    await rig.start(timing=replace(QUICK, tick=600, heartbeat=600, job_poll_while_listening=600, backlog_check=600))
    event.listen(Engine, "before_cursor_execute", note := lambda *call: statements.append(call[2]))

    async def is_quiet():
        before = len(statements)
        await asyncio.sleep(0.5)
        return len(statements) == before

    counts = []
    try:
        await eventually(is_quiet)
        for who in ("ana", "bob", "cy"):
            statements.clear()
            mention = await account.say(who, f"@{account.world.bot.handle} hello")
            await eventually(partial(account.world.answers_to, mention))
            await eventually(is_quiet)
            counts.append(len(statements))
    finally:
        event.remove(Engine, "before_cursor_execute", note)
    # A start-up task may add to one count. One more statement fetches the job, on the job queue's own connection.
    assert min(counts) + 1 == expected
    assert len(account.read_posts()) == 3
