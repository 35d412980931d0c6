import asyncio
from dataclasses import replace

import pytest

from lastword.core.advice import HALT_SENTENCES
from lastword.core.failures import HaltCause
from lastword.sandbox.faults import NO_CREDITS, Fault
from lastword.sandbox.model.server import verdict
from lastword.sandbox.server import CHAT, POST
from tests.support.launcher import QUICK
from tests.support.proxy import proxy_to
from tests.support.rig import eventually

CONSOLE = "https://bot.example"
THREAT = "@lastword my lawyer will be in touch"


async def all_sent(rig, count):
    await eventually(lambda: len(rig.stored.alerts(sent=True, post_id=None)) >= count)
    assert len(rig.stored.alerts(post_id=None)) == count


async def held(rig, who, text="@lastword hello"):
    await rig.until(mention := await rig.say(who, text), "held")
    return mention


async def test_an_urgent_hold_is_marked_names_both_accounts_and_links_to_the_mention(rig, channel, receiver):
    await channel(PUBLIC_URL=CONSOLE, timing=replace(QUICK, digest_delay=600))
    threat = await held(rig, "everyone", f"{THREAT} <!channel> @here")
    await all_sent(rig, 1)
    text = (
        "URGENT: Lastword for ＠lastword\n"
        "A mention from ＠everyone is held. This one needs a person.\n"
        f"{CONSOLE}/engagements/{threat.id}"
    )
    assert receiver.bodies == [{"text": text, "content": text}]


async def test_drafts_come_as_one_digest_and_an_urgent_hold_does_not_wait_for_the_next(rig, channel):
    timing = replace(QUICK, digest_delay=60, digest_interval=600)
    messages = await channel(REPLY_MODE="review", PUBLIC_URL=CONSOLE, timing=timing)
    rejected, first, *_ = [await held(rig, f"user{number}") for number in range(8)]
    await rig.post(f"/api/engagements/{rejected.id}/reject")
    rig.stored.age_alerts(minutes=1)
    await all_sent(rig, 1)
    assert messages[0].splitlines() == [
        "Lastword for ＠lastword",
        "7 mentions are held.",
        "7 from ＠user1, ＠user2, ＠user3, ＠user4, ＠user5 and 2 others: The draft is waiting for approval.",
        f"{CONSOLE}/",
    ]

    later = await held(rig, "ana")
    rig.stored.age_alerts(minutes=1)
    await rig.sandbox.deliver(rig.world.edit(first, THREAT))
    await all_sent(rig, 2)
    assert (messages[1].startswith("URGENT"), first.id in messages[1]) == (True, True)

    rig.stored.age_alerts(minutes=10)
    await all_sent(rig, 3)
    assert (messages[2].startswith("URGENT"), later.id in messages[2]) == (False, True)


async def test_many_urgent_holds_at_once_share_a_short_message(rig, channel):
    await rig.start()
    for number in range(7):
        await held(rig, f"user{number}", THREAT)
    messages = await channel()
    await all_sent(rig, 1)
    assert messages[0].count("Run `lastword show ") == 5
    assert messages[0].endswith("2 more are held.\nRun `lastword skipped --status held`.")


async def test_the_budget_and_a_hold_are_one_alert_each_with_no_strangers_words(rig, channel):
    messages = await channel(DAILY_BUDGET_USD="0.01")
    rig.model.says(verdict("hold", reason="They wrote marmalade."))
    mention = await held(rig, "ana", "@lastword marmalade")
    await rig.reply_to(await rig.say("bo", "@lastword hello"))
    await rig.until(await rig.say("cy", "@lastword hello"), reason="over_budget")
    await all_sent(rig, 2)
    assert [mention.id in messages[0], "budget" in messages[1], "marmalade" in str(messages)] == [True, True, False]


async def test_a_halt_does_not_repeat_the_providers_error_which_may_quote_a_post(rig, channel):
    messages = await channel(PUBLIC_URL=CONSOLE)
    rig.sandbox.llm.fail_all(CHAT, Fault(402, {"error": {"message": "No balance for: marmalade"}}))
    await rig.until(await rig.say("ana", "@lastword marmalade"), reason="halted")
    await all_sent(rig, 1)
    assert "marmalade" not in messages[0]
    assert HALT_SENTENCES[HaltCause.MODEL_ACCESS] in messages[0]
    assert messages[0].endswith(f"\n{CONSOLE}/overview")


def test_every_cause_of_a_halt_has_a_sentence():
    assert set(HALT_SENTENCES) == set(HaltCause)


async def test_a_halt_is_one_alert_however_often_it_is_probed(rig, channel):
    messages = await channel()
    rig.x.fail_all(POST, NO_CREDITS)
    mention = await rig.say("ana", "@lastword hello")
    await rig.until(mention, reason="halted")
    await rig.post("/api/resume")
    await eventually(lambda: rig.x.requests[POST] == 2)
    await rig.until(mention, reason="halted")
    await all_sent(rig, 1)
    assert ["out of credits" in message for message in messages] == [True]


async def test_mentions_that_the_webhook_missed_are_one_alert(rig, channel):
    messages = await channel(CATCH_UP_SECONDS="0.3")
    await rig.reply_to(await rig.say("ana", "@lastword hello"))
    for who in ("bo", "cy", "dee"):
        await rig.reply_to(rig.world.post(who, "@lastword hello"))
    await all_sent(rig, 1)
    assert ["X sent no event for" in message for message in messages] == [True]


@pytest.mark.parametrize(
    "address", ["http://{host}/hunter2", "ntfy://{host}/hunter2?mode=private", "json://me:hunter2@{host}/hunter2"]
)
async def test_a_failing_destination_blocks_no_reply_loses_no_alert_and_stays_out_of_the_log(fleet, receiver, address):
    receiver.status = 500
    receiver.answering.clear()
    address = address.format(host=receiver.url.removeprefix("http://"))
    serve = await fleet.serve(ALERT_WEBHOOK_URL=address, LOG_LEVEL="debug")
    threat = await held(fleet, "ana", THREAT)
    await eventually(lambda: receiver.requests)
    await fleet.reply_to(await fleet.say("bo", "@lastword hello"))

    fleet.stored.age_alerts(days=30)
    receiver.answering.set()
    await eventually(lambda: receiver.requests > 2)
    receiver.status = 200
    await all_sent(fleet, 1)
    (body,) = receiver.bodies
    assert [words in str(body) for words in ("URGENT", threat.id, "This alert is late.")] == [True, True, True]
    log = serve.log.read_text()
    assert ("alert not delivered" in log, "hunter2" in log) == (True, False)


@pytest.mark.parametrize("address", ["hunter2", "pigeon://hunter2", "tgram://hunter2", "https://"])
async def test_the_service_refuses_an_address_that_cannot_work_without_repeating_it(fleet, address):
    ran = await fleet.run("worker", ALERT_WEBHOOK_URL=address)
    assert (ran.code != 0, "ALERT_WEBHOOK_URL" in ran.err, "hunter2" in ran.out + ran.err) == (True, True, False)


async def test_an_outage_of_the_database_is_announced_without_it(rig, channel):
    async with proxy_to(rig.database_url) as proxy:
        messages = await channel(DATABASE_URL=proxy.url)
        proxy.stalls_new_connections = True
        proxy.stall_all()
        await eventually(lambda: messages, 40)
        proxy.stalls_new_connections = False
        await eventually(lambda: "The database: working again" in str(messages), 40)
        await rig.stop()
    assert ["The database: failing" in message for message in messages].count(True) == 1


async def state_of_alerts(rig):
    return (await rig.get("/api/status"))["links"]["alerts"]["state"]


@pytest.mark.parametrize(("unknown", "taken"), [("content", "text"), ("text", "content")])
async def test_a_receiver_that_refuses_a_field_gets_the_other_alone(rig, channel, receiver, unknown, taken):
    receiver.unknown_field = unknown
    await channel()
    await held(rig, "ana", THREAT)
    await all_sent(rig, 1)
    assert ([list(body) for body in receiver.bodies], await state_of_alerts(rig)) == ([[taken]], "ok")


@pytest.mark.parametrize(
    ("scheme", "start", "sends", "state"),
    [
        ("http", b"HTTP/1.1 200 OK\r\nContent-Length: 9999\r\n\r\n", 1, "ok"),
        ("http", b"HTTP/1.1 200 OK\r\nSlow: ", 3, "failing"),
        ("json", b"HTTP/1.1 200 OK\r\nSlow: ", 3, "failing"),
    ],
)
async def test_an_answer_that_trickles_has_a_deadline_and_few_repeats(rig, channel, scheme, start, sends, state):
    connections = []

    async def trickle(reader, writer):
        connections.append(writer)
        await reader.read(1)
        writer.write(start)
        while not writer.is_closing():
            writer.write(b"x")
            await asyncio.sleep(0.05)

    async with await asyncio.start_server(trickle, "127.0.0.1", 0) as server:
        address = f"{scheme}://127.0.0.1:{server.sockets[0].getsockname()[1]}/"
        await channel(ALERT_WEBHOOK_URL=address, timing=replace(QUICK, alert=0.5))
        await held(rig, "ana", THREAT)
        await all_sent(rig, 1)
        for connection in connections:
            connection.close()
    assert (len(connections), await state_of_alerts(rig)) == (sends, state)


async def test_failing_alerts_show_in_the_status_and_doctor_sends_a_test(rig, fleet, channel, receiver):
    receiver.status = 403
    await channel(timing=replace(QUICK, last_retry=600))
    await held(rig, "ana", THREAT)
    await eventually(lambda: rig.stored.health("alerts").failing_since)
    status = await rig.get("/api/status")
    assert (status["healthy"], "HTTP 403" in status["links"]["alerts"]["said"]) == (False, True)

    receiver.status = 200
    assert "The last alert failed." in (await fleet.run("doctor", ALERT_WEBHOOK_URL=receiver.url)).out
    assert not receiver.messages
    await fleet.run("doctor", "--test-alert", ALERT_WEBHOOK_URL=receiver.url)
    assert (["This is a test" in each for each in receiver.messages], await state_of_alerts(rig)) == ([True], "ok")


async def test_ntfy_gets_only_an_urgent_alert_with_high_priority(rig, channel, receiver):
    await channel(ALERT_WEBHOOK_URL=receiver.url.replace("http", "ntfy") + "/topic?mode=private", REPLY_MODE="review")
    for count, text in enumerate((THREAT, "@lastword hello"), 1):
        await held(rig, f"user{count}", text)
        await all_sent(rig, count)
    assert receiver.priorities == ["high", None]


async def test_a_broken_edit_and_its_repair_are_told(rig, channel, tmp_path):
    messages = await channel(PROMPTS_DIR=str(tmp_path))
    (tmp_path / "voice.md").write_bytes(b"")
    await all_sent(rig, 1)
    (tmp_path / "voice.md").write_text("Be brief.")
    await all_sent(rig, 2)
    assert ["An edit could not be loaded" in messages[0], "Prompts and facts: working" in messages[1]] == [True, True]


async def test_unsafe_drafts_stay_skipped_and_each_is_counted_in_one_digest(rig, channel):
    messages = await channel(timing=replace(QUICK, digest_delay=60))
    rig.model.improvise = lambda call: "See evil.com"
    said = [await rig.say(who, "@lastword hello") for who in ("ana", "bo", "cy")]
    for mention in said:
        await rig.until(mention, "skipped", "unsafe_draft")
    rig.stored.last_changed_ago(minutes=1)
    await all_sent(rig, 1)
    await rig.until(later := await rig.say("dee", "@lastword hello"), "skipped", "unsafe_draft")
    rig.stored.last_changed_ago(only=later, minutes=1)
    await all_sent(rig, 2)
    assert ["3 mentions were skipped." in messages[0], "1 mention was skipped." in messages[1]] == [True, True]


async def test_a_short_rate_limit_that_keeps_being_renewed_is_told_once_and_so_is_its_end(rig, channel):
    async def renewed():
        before = [halt.until for halt in rig.stored.halts()]
        await eventually(lambda: [halt.until for halt in rig.stored.halts()] != before)

    messages = await channel()
    rig.sandbox.llm.fail_all(CHAT, Fault(429, {"error": {"message": "No marmalade."}}, {"retry-after": "1"}))
    await rig.until(mention := await rig.say("ana", "@lastword hello"), reason="rate_limited")
    rig.stored.age_halts(minutes=4)
    await renewed()
    assert messages == []

    rig.stored.age_halts(minutes=1)
    await all_sent(rig, 1)
    await renewed()
    assert [("The model: rate-limited" in each, "marmalade" in each) for each in messages] == [(True, False)]
    rig.sandbox.llm.mend()
    await rig.reply_to(mention)
    await all_sent(rig, 2)
    assert "The model: working again" in messages[1]
