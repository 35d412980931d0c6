"""What the writer is shown besides the words of the thread."""

from datetime import UTC, datetime, timedelta

from lastword.operator import controls
from tests.support.postgres import everything_in
from tests.support.rig import eventually


def requests_since(rig, count):
    return str([call.body for call in (*list(rig.model.calls)[count:], *list(rig.model.checks)[count:])])


async def test_it_knows_the_date_and_the_age_of_each_post(bot):
    old = bot.world.post("cy", "see you tomorrow", age=timedelta(days=400))
    await bot.reply_to(await bot.say("ana", "@lastword what's the date?", reply_to=old))
    data = bot.model.calls[0].data
    assert data["today"].endswith(datetime.now(UTC).date().isoformat())
    assert [turn["age"] for turn in data["thread"]] == ["400 d", "under a minute"]


async def test_it_remembers_a_regulars_last_few_exchanges_at_no_cost_in_reads(bot):
    replies = [await bot.reply_to(await bot.say("ana", f"@lastword topic {number}")) for number in range(5)]
    await bot.reply_to(await bot.say("ana", "and that?", reply_to=replies[-1]))
    remembered = [(each["they_said"], each["you_said"]) for each in bot.model.calls[-1].data["your_earlier_exchanges"]]
    assert remembered == [(f"@lastword topic {number}", replies[number].body) for number in (1, 2, 3)]
    assert bot.x_reads == 0


async def test_it_is_told_that_it_cannot_see_the_rest_of_a_thread(bot):
    first = bot.world.post("cy", "1/9 a long story")
    bot.world.post("cy", "2/9 it goes on", reply_to=first)
    await bot.reply_to(await bot.say("ana", "@lastword summarize this thread", reply_to=first))
    await bot.reply_to(await bot.say("bo", "@lastword hello"))
    under_a_thread, alone = (call.data for call in bot.model.calls)
    assert ("cannot see the rest of the thread" in under_a_thread["unseen_posts"][0], "unseen_posts" in alone) == (
        True,
        False,
    )


async def test_one_persons_posts_are_never_shown_when_answering_another(bot):
    await bot.reply_to(await bot.say("ana", "@lastword marmalade"))
    shared = await bot.reply_to(await bot.say("ana", "@lastword toast"))
    await bot.reply_to(await bot.say("bo", "@lastword hello"))
    await bot.reply_to(await bot.say("bo", "me too", reply_to=shared))
    assert ("marmalade" in requests_since(bot, 2), "toast" in requests_since(bot, 2)) == (False, True)


async def test_nothing_is_remembered_after_forget_or_expiry(bot):
    for who in ("ana", "bo"):
        await bot.reply_to(await bot.say(who, "@lastword marmalade"))
    await controls.forget(bot.site.db, "ana")
    await bot.reply_to(await bot.say("ana", "@lastword hello"))
    bot.sql("UPDATE posts SET seen_at = seen_at - interval '25 hours'")
    await bot.start()
    await eventually(lambda: "marmalade" not in everything_in(bot.database_url))
    await bot.reply_to(await bot.say("bo", "@lastword hello"))
    assert "marmalade" not in requests_since(bot, 2)


async def test_a_draft_that_may_recall_a_deleted_post_is_written_again(rig):
    await rig.start(REPLY_MODE="review")
    rig.model.improvise = lambda call: "So, marmalade." if "marmalade" in call.prompt else "No idea."
    await rig.until(first := await rig.say("ana", "@lastword marmalade"))
    await rig.until(second := await rig.say("ana", "@lastword what did I say?"))
    await rig.sandbox.delete(first)
    assert (await rig.until(second, "held"))["draft"] == "No idea."
