from lastword.sandbox.faults import NO_CREDITS
from lastword.sandbox.model.server import verdict
from lastword.sandbox.server import POST
from tests.support.rig import eventually


async def all_sent(rig, count):
    await eventually(lambda: rig.sql("SELECT count(*) FROM alerts WHERE sent")[0][0] >= count)
    assert rig.sql("SELECT count(*) FROM alerts") == [(count,)]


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
    assert ["X sent no event for" in message for message in messages] == [True]
