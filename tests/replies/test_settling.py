"""An outcome is stored with all that follows from it, or not at all."""

from contextlib import contextmanager

import pytest

from lastword.sandbox.faults import OUTAGE
from lastword.sandbox.model.judgement import PASS, hold
from lastword.sandbox.model.server import verdict
from tests.support.rig import eventually


@contextmanager
def connection_dropping(rig, table):
    """Ends any connection that writes to `table`. Gives a function that says whether one has tried."""
    rig.sql(f"""
        CREATE SEQUENCE drops;
        CREATE FUNCTION drop_connection() RETURNS trigger LANGUAGE plpgsql AS $$
        BEGIN PERFORM nextval('drops'), pg_terminate_backend(pg_backend_pid()), pg_sleep(1); END $$;
        CREATE TRIGGER dropping BEFORE INSERT ON {table} FOR EACH ROW EXECUTE FUNCTION drop_connection()
    """)
    yield lambda: rig.sql("SELECT 1 FROM drops WHERE is_called")
    rig.sql(f"DROP TRIGGER dropping ON {table}")


@pytest.mark.parametrize("table", ["alerts", "takeovers"])
async def test_a_hold_is_never_stored_without_its_alert_and_its_takeover(bot, table):
    bot.model.improvise = lambda call: verdict("hold", "I am sorry.")
    with connection_dropping(bot, table) as has_dropped:
        mention = await bot.say("ana", "@lastword a bad week")
        await eventually(has_dropped)
        assert not await bot.items(status="held")
    assert (await bot.until(mention, "held"))["with_person_until"]
    assert [alert.post_id for alert in bot.stored.alerts() if alert.post_id] == [mention.id]


async def test_the_owners_reply_from_the_app_begins_a_takeover_although_a_connection_drops(bot):
    bot.model.says(verdict("skip"))
    await bot.until(mention := await bot.say("ana", "@lastword hello"))
    by_hand = bot.world.post("lastword", "I will look into it.", reply_to=mention)
    [event] = bot.sandbox.events_for(by_hand)
    with connection_dropping(bot, "takeovers"):
        assert (await bot.sandbox.send(event)).is_server_error
    await bot.sandbox.send(event)
    assert await bot.outcome(await bot.say("ana", "and then?", reply_to=by_hand)) == "with_person"


async def test_an_author_who_is_handed_back_while_a_typed_reply_waits_stays_handed_back(bot):
    await bot.post("/api/pause")
    await bot.until(mention := await bot.say("ana", "@lastword hello"), reason="paused")
    assert (await bot.post(f"/api/engagements/{mention.id}/reply", text="Mine."))["with_person_until"]
    await bot.post("/api/authors/ana/hand-back")
    await bot.post("/api/resume")
    await bot.reply_to(await bot.say("ana", "and then?", reply_to=await bot.reply_to(mention)))


async def test_mentions_that_the_checker_alone_cannot_answer_are_held_after_three_tries(bot):
    bot.model.judge = lambda call: OUTAGE if "cursed" in call.mention else PASS
    cursed = [await bot.say(who, "@lastword a cursed post") for who in ("ana", "bo")]

    async def both_held_while_others_pass():
        await bot.reply_to(await bot.say(f"user{len(bot.model.calls)}", "@lastword hello"))
        return len(await bot.items(reason="checker_held")) == 2

    await eventually(both_held_while_others_pass, 60)
    for mention in cursed:
        assert (await bot.until(mention))["draft"]


async def test_in_a_muted_conversation_only_an_urgent_mention_is_held(bot, either_format):
    bot.model.checker_says(hold("No."))
    await bot.until(first := await bot.say("ana", "@lastword hello"))
    await bot.post(f"/api/engagements/{first.id}/reply", text="Mine.")
    await bot.post(f"/api/conversations/{first.id}/mute")
    second = await bot.say("ana", "and then?", reply_to=await bot.reply_to(first))
    third = await bot.say("ana", "@lastword well?", reply_to=second)
    urgent = await bot.say("ana", "@lastword I want to talk to a human", reply_to=third)
    assert [await bot.outcome(each) for each in (second, third, urgent)] == ["muted", "muted", "needs_person"]
