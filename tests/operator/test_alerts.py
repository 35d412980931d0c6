import pytest
from starlette.applications import Starlette
from starlette.responses import Response
from starlette.routing import Route

from lastword.runtime.http_server import bind, listening
from lastword.sandbox.faults import NO_CREDITS
from lastword.sandbox.model.server import verdict
from lastword.sandbox.server import POST
from tests.support.rig import eventually


@pytest.fixture
async def channel(rig):
    """Starts the bot with alerts on, and gives the messages that arrive."""
    messages = []

    async def receive(request):
        body = await request.json()
        assert body["text"] == body["content"]
        messages.append(body["text"])
        return Response(status_code=204)

    async with listening(Starlette(routes=[Route("/", receive, methods=["POST"])]), bind("127.0.0.1", 0)) as url:

        async def start(**settings):
            await rig.start(ALERT_WEBHOOK_URL=url, **settings)
            return messages

        yield start


async def all_sent(rig, count):
    await eventually(lambda: rig.sql("SELECT count(*) FROM alerts WHERE sent")[0][0] >= count)
    assert rig.sql("SELECT count(*) FROM alerts") == [(count,)]


async def test_a_halt_is_one_alert_even_when_a_probe_lifts_it_and_it_returns(rig, channel):
    messages = await channel()
    rig.x.fail_all(POST, NO_CREDITS)
    mention = await rig.say("ana", "@lastword hello")
    await rig.until(mention, reason="halted")
    await rig.post("/api/resume")
    await eventually(lambda: rig.x.requests[POST] == 2)
    await rig.until(mention, reason="halted")
    await all_sent(rig, 1)
    assert ["out of credits" in message for message in messages] == [True]


async def test_the_budget_and_a_held_draft_are_one_alert_each_with_no_strangers_words(rig, channel):
    messages = await channel(DAILY_BUDGET_USD="0.01")
    rig.model.says(verdict("hold", reason="@everyone"))
    held = await rig.say("ana", "@lastword @everyone")
    await rig.until(held)
    await rig.reply_to(await rig.say("bo", "@lastword hello"))
    await rig.until(await rig.say("cy", "@lastword hello"), reason="over_budget")
    await all_sent(rig, 2)
    assert [held.id in messages[0], "budget" in messages[1], "everyone" in str(messages)] == [True, True, False]


async def test_mentions_that_the_webhook_missed_are_one_alert(rig, channel):
    messages = await channel(CATCH_UP_SECONDS="0.3")
    await rig.reply_to(await rig.say("ana", "@lastword hello"))
    for who in ("bo", "cy", "dee"):
        await rig.reply_to(rig.world.post(who, "@lastword hello"))
    await all_sent(rig, 1)
    assert ["webhook missed" in message for message in messages] == [True]
