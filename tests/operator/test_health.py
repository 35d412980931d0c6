"""The API, the terminal, banners, metrics and alerts all tell the same story about each link."""

import asyncio
import html
import socket
from datetime import UTC, datetime, timedelta

import pytest

from lastword.core.formatting import span
from lastword.sandbox.faults import NO_CREDITS, OUTAGE, problem, rate_limit
from lastword.sandbox.server import CHAT, CHECK, DELETE, LOOKUP, MENTIONS, POST
from tests.support.rig import eventually


async def inbox_page(rig):
    return html.unescape((await rig.api.get("/")).text)


async def link_in_state(rig, link, state, **fields):
    async def found():
        status = (await rig.get("/api/status"))["links"][link]
        return status if status | fields | {"state": state} == status else None

    return await eventually(found)


@pytest.mark.parametrize(
    ("link", "name", "endpoint", "waiting"),
    [
        ("model", "The model", CHAT, 2),
        ("posting", "Posting to X", POST, 2),
        ("reads", "Reading from X", LOOKUP, 2),
        ("poll", "The mentions poll", MENTIONS, 0),
    ],
)
async def test_a_broken_link_is_named_everywhere_and_clears_when_mended(
    rig, fleet, channel, link, name, endpoint, waiting
):
    alerts = await channel(CATCH_UP_SECONDS="0.3" if link == "poll" else "0")
    traffic = rig.sandbox.llm if link == "model" else rig.x
    traffic.fail_all(endpoint, OUTAGE)
    mentions = [await rig.say(who, "@lastword hello", reply_to=rig.world.post("cy", "hm")) for who in ("ana", "bo")]

    assert "503" in (await link_in_state(rig, link, "failing", waiting=waiting))["said"]
    page = await inbox_page(rig)
    assert (f"{name}: failing since" in page, "Nothing needs you" in page) == (True, False)
    assert (". 2 mentions are waiting." in page) == bool(waiting)
    assert f'lastword_link_up{{link="{link}"}} 0.0' in (await rig.api.get("/metrics")).text
    (line,) = [line for line in (await fleet.run("status")).out.splitlines() if line.startswith(name)]
    assert "failing since" in line
    await eventually(lambda: alerts)

    traffic.mend()
    for mention in mentions:
        await rig.reply_to(mention)
    await link_in_state(rig, link, "ok")
    await eventually(lambda: len(alerts) > 1)
    assert [f"{name}: failing" in alerts[0], "recovered" in alerts[1], len(alerts)] == [True, True, 2]
    assert "failing" not in await inbox_page(rig)


async def test_all_of_x_being_down_is_one_outage(rig, channel):
    alerts = await channel(CATCH_UP_SECONDS="0.3")
    rig.x.fail_all("*", OUTAGE)
    mention = await rig.say("ana", "@lastword hello")
    for link in ("poll", "posting", "timeline"):
        await link_in_state(rig, link, "failing")
    await eventually(lambda: alerts)
    rig.x.mend()
    await rig.reply_to(mention)
    await eventually(lambda: "recovered" in alerts[-1])
    assert len(alerts) == 2


async def test_a_model_that_hangs_has_been_failing_since_the_call_began(rig):
    await rig.start(LLM_TIMEOUT_SECONDS="1")
    with rig.sandbox.llm.stalled():
        mention = await rig.say("ana", "@lastword hello")
        status = await link_in_state(rig, "model", "failing", waiting=1)
        assert datetime.now(UTC) - datetime.fromisoformat(status["since"]) >= timedelta(seconds=1)
        assert "LLM_TIMEOUT_SECONDS" in status["said"]
    await rig.reply_to(mention)


async def test_a_model_that_refuses_connections_is_named_with_how_many_wait(rig, channel):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        alerts = await channel(LLM_BASE_URL=f"http://127.0.0.1:{not_listening.getsockname()[1]}/v1")
        await rig.say("ana", "@lastword hello")
        await link_in_state(rig, "model", "failing", waiting=1)
        assert "The model: failing since" in await inbox_page(rig)
        await eventually(lambda: alerts)
    assert ["The model: failing" in alert and "1 mention is waiting" in alert for alert in alerts] == [True]


async def test_the_terminal_says_when_no_worker_is_running(bot, fleet):
    await bot.stop()
    bot.stored.last_worked_ago("worker", minutes=5)
    assert "No worker is taking mentions" in (await fleet.run("status")).out
    await bot.start()
    await link_in_state(bot, "worker", "ok")


async def test_a_long_rate_limit_says_what_is_limited_and_gives_the_date(bot):
    bot.x.fail_next(POST, rate_limit(23 * 3600))
    await bot.say("ana", "@lastword hello")
    until = datetime.fromisoformat((await link_in_state(bot, "posting", "rate_limited", waiting=1))["until"])
    assert f"Posting to X: rate-limited until {until:%d %b %Y, %H:%M} UTC" in await inbox_page(bot)


async def test_the_pause_banner_says_when_waiting_mentions_grow_too_old(bot):
    await bot.post("/api/pause")
    mention = await bot.say("ana", "@lastword hello")
    tomorrow = mention.created_at + timedelta(days=1)
    expected = f"1 mention is waiting. A mention is skipped once it is 1 d old, the first on {tomorrow:%d %b}"
    assert expected in await inbox_page(bot)


async def test_checking_a_halt_again_leaves_a_pause_alone_and_replies_off_shows_no_halt(bot):
    bot.x.fail_all("*", NO_CREDITS)
    await bot.until(await bot.say("ana", "@lastword hello"), reason="halted")
    assert 'data-post="/api/check"' in await inbox_page(bot)
    await bot.post("/api/pause")
    assert (await bot.post("/api/check"))["paused"]
    await bot.start(REPLY_MODE="off")
    assert "out of credits" not in await inbox_page(bot)


@pytest.mark.parametrize("link", ["model", "posting"])
async def test_an_old_failure_is_not_blamed_for_a_mention_that_is_on_its_way(bot, link):
    long_ago = datetime.now(UTC) - timedelta(hours=1)
    bot.stored.set_failing(link, since=long_ago, last_tried=long_ago)
    with (bot.sandbox.llm if link == "model" else bot.x).stalled():
        mention = await bot.say("ana", "@lastword hello")
        await bot.until(mention, "drafting" if link == "model" else "posting")
        assert "failing since" not in await inbox_page(bot)
    await bot.reply_to(mention)


async def test_turning_a_failing_checker_off_clears_its_fault(bot):
    bot.sandbox.llm.fail_all(CHECK, OUTAGE)
    mention = await bot.say("ana", "@lastword hello")
    await link_in_state(bot, "checker", "failing", waiting=1)
    await bot.start(CHECK_DRAFTS="off")
    await bot.reply_to(mention)
    assert (await bot.get("/api/status"))["links"]["checker"]["state"] == "unused"


async def test_a_retraction_that_x_refuses_later_raises_an_alert(rig, channel):
    alerts = await channel()
    await rig.reply_to(mention := await rig.say("ana", "@lastword hello"))
    rig.x.fail_next(DELETE, OUTAGE, problem(403, "Forbidden"))
    assert (await rig.post(f"/api/engagements/{mention.id}/retract"))["retracting"]
    rig.stored.make_mentions_due()
    await eventually(lambda: any(f"mention {mention.id} is still on X" in alert for alert in alerts), 5)
    assert any(alert.startswith("URGENT") and alert.endswith(f"`lastword show {mention.id}`.") for alert in alerts)


async def problems(rig):
    return (await rig.get("/api/status"))["problems"]


async def test_a_refusal_is_told_as_a_sentence_with_advice(rig, channel):
    alerts = await channel(CATCH_UP_SECONDS="0.3")
    await rig.reply_to(mention := await rig.say("ana", "@lastword hello"))
    for endpoint in (MENTIONS, DELETE):
        rig.x.fail_all(endpoint, problem(403, "Forbidden", "Not today."))
    await eventually(lambda: alerts)
    (shown,) = await problems(rig)
    assert shown["advice"].startswith("X refused the request (HTTP 403: Forbidden: Not today). Lastword keeps trying.")
    assert shown["advice"] in await inbox_page(rig)
    assert ("developer console" in alerts[0], "Not today" in alerts[0]) == (True, False)
    refused = (await rig.api.post(f"/api/engagements/{mention.id}/retract")).json()["message"]
    assert refused == "X refused to delete the reply (HTTP 403: Forbidden: Not today). Delete it in X's app."


async def test_an_outage_that_ended_unseen_raises_no_alarm_and_does_not_age_the_next(rig, channel):
    alerts = await channel()
    now = datetime.now(UTC)
    rig.stored.set_failing("model", since=now - timedelta(hours=1), last_tried=now)
    rig.stored.set_failing("embeddings", since="2020-01-01", last_tried="2020-01-01")
    assert "Failed, and not tried since" in (await rig.api.get("/overview")).text
    with rig.sandbox.llm.stalled():
        await rig.until(mention := await rig.say("ana", "@lastword hello"), "drafting")
        assert await problems(rig) == []
    await rig.reply_to(mention)
    assert alerts == []

    rig.stored.set_failing("model", since="2020-01-01", last_tried="2020-01-01")
    rig.sandbox.llm.fail_all(CHAT, OUTAGE)
    await rig.say("bo", "@lastword hello")
    assert (await link_in_state(rig, "model", "failing"))["since"] > "2021"
    assert "HTTP 503. Lastword keeps trying." in (await problems(rig))[0]["advice"]


async def test_a_halt_that_several_links_meet_is_one_problem_and_goes_when_it_is_lifted(rig):
    await rig.start(CATCH_UP_SECONDS="0.3")
    rig.x.fail_all(POST, NO_CREDITS)
    await rig.until(mention := await rig.say("ana", "@lastword hello"), reason="halted")
    await asyncio.sleep(1)  # The poll meets the halt too.
    assert [(each["action"], "Buy more" in each["advice"]) for each in await problems(rig)] == [("/api/check", True)]
    rig.x.mend()
    await rig.post("/api/check")
    await rig.reply_to(mention)
    assert await problems(rig) == []


async def test_a_limit_on_deletions_is_not_shown_as_a_limit_on_posting(bot):
    await bot.reply_to(mention := await bot.say("ana", "@lastword hello"))
    bot.x.fail_next(DELETE, rate_limit(600))
    await bot.post(f"/api/engagements/{mention.id}/retract")
    assert [each["headline"].split(" until")[0] for each in await problems(bot)] == ["Deleting on X: rate-limited"]


@pytest.mark.parametrize(
    ("hours", "shown"), [(0.5, "30 min"), (1.75, "1 h 45 min"), (24, "1 d"), (47, "1 d 23 h"), (245, "10 d")]
)
def test_a_span_is_not_rounded_to_half_its_length(hours, shown):
    assert span(hours * 3600) == shown
