from datetime import timedelta

import pytest

from lastword.sandbox.model.server import verdict


async def test_a_handle_that_x_carried_over_is_not_an_invitation(bot):
    bot.sandbox.format = "legacy"
    ann = bot.world.post("ann", "@lastword hi")
    for text in ("same here", "stop"):
        assert await bot.outcome(await bot.say("bo", text, reply_to=ann)) == "not_addressed"
    assert await bot.outcome(await bot.say("bo", "@lastword same here", reply_to=ann)) == "replied"


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, ["replied", "not_addressed"]),
        ({"REPLY_TO_UNTAGGED": "off", "REPLY_TO_QUOTES": "on"}, ["not_addressed", "replied"]),
    ],
)
async def test_untagged_replies_and_quotes_each_have_a_setting(rig, either_format, settings, expected):
    await rig.start(**settings)
    own = rig.world.post("lastword", "an opinion")
    posts = [await rig.say("ana", "hm", reply_to=own), await rig.say("bo", "look at this", quote=own)]
    assert [await rig.outcome(post) for post in posts] == expected


async def test_an_automated_author_is_not_answered_even_when_the_event_leaves_out_the_label(bot):
    for handle in ("newsbot", "replybot"):
        bot.world.account(handle).automated = True
    assert await bot.outcome(await bot.say("newsbot", "@lastword news")) == "automated_author"
    own = bot.world.post("lastword", "an opinion")
    assert await bot.outcome(await bot.say("replybot", "so true", reply_to=own)) == "automated_author"
    assert not bot.model.calls


async def test_an_old_mention_is_not_answered(bot, either_format):
    old = await bot.sandbox.deliver(bot.world.post("ana", "@lastword hello", age=timedelta(hours=25)))
    assert await bot.outcome(old) == "too_old"


async def test_an_author_whom_the_event_marks_as_blocked_is_not_answered(bot):
    bot.sandbox.format = "legacy"
    bot.world.blocked.add(bot.world.account("troll"))
    assert await bot.outcome(await bot.say("troll", "@lastword oi")) == "blocked"


@pytest.mark.parametrize(("action", "reason"), [("block", "blocked"), ("mute", "muted")])
async def test_blocks_and_mutes_made_on_x_count_until_undone(bot, either_format, action, reason):
    await bot.post("/api/pause")
    waiting = await bot.say("troll", "@lastword one")
    await bot.sandbox.restrict(action, "troll")
    assert [await bot.outcome(waiting), await bot.outcome(await bot.say("troll", "@lastword two"))] == [reason] * 2
    await bot.post("/api/resume")
    await bot.sandbox.restrict(f"un{action}", "troll")
    await bot.reply_to(await bot.say("troll", "@lastword three"))


async def test_one_authors_backlog_is_bounded_and_stop_is_heard_past_it(bot):
    await bot.post("/api/pause")
    for number in range(23):
        await bot.say("ana", f"@lastword number {number}")
    assert [len(await bot.items(status="queued")), len(await bot.items(reason="author_limit"))] == [20, 3]
    await bot.say("ana", "@lastword stop")
    assert [len(await bot.items(status="queued")), len(await bot.items(reason="opted_out"))] == [0, 21]


@pytest.mark.parametrize("phrase", ["stop", "unsubscribe", "don't reply to me again"])
async def test_opting_out_takes_effect_at_once_and_lasts_until_start(bot, phrase):
    texts = [phrase, "are you there?", "start", "how do I stop a container?"]
    outcomes = [await bot.outcome(await bot.say("ana", f"@lastword {text}")) for text in texts]
    assert outcomes == ["opted_out", "opted_out", "opted_in", "replied"]
    assert len(bot.model.calls) == 1


@pytest.mark.parametrize(("order", "outcome"), [(["stop", "start"], "replied"), (["start", "stop"], "opted_out")])
async def test_the_highest_post_id_wins_whatever_the_order_of_delivery(bot, order, outcome):
    earlier, later = (bot.world.post("ana", f"@lastword {word}") for word in order)
    for post in (later, earlier):
        await bot.sandbox.deliver(post)
    assert await bot.outcome(await bot.say("ana", "@lastword hello")) == outcome
    assert (await bot.outcome(later) == "replied") == (outcome == "replied")


async def test_the_writer_can_opt_someone_out(bot):
    bot.model.says(verdict("opt_out", "Adiós."))
    for text in ("preferiría no saber más de ti", "hola"):
        assert await bot.outcome(await bot.say("ana", f"@lastword {text}")) == "opted_out"
    assert len(bot.model.calls) == 1


async def test_an_opt_out_during_drafting_stops_the_send(bot):
    with bot.sandbox.llm.stalled():
        mention = await bot.say("ana", "@lastword hello")
        await bot.until(mention, "drafting")
        await bot.say("ana", "@lastword stop")
    await bot.reply_to(await bot.say("bo", "@lastword hello"))
    assert await bot.outcome(mention) == "opted_out"
    assert len(bot.world.bot_posts) == 1


async def test_being_tagged_first_does_not_hide_the_automated_label(bot):
    bot.world.account("otherbot").automated = True
    reply = await bot.reply_to(await bot.say("ann", "@lastword @otherbot fight"))
    assert await bot.outcome(await bot.say("otherbot", "gladly", reply_to=reply)) == "automated_author"


async def test_one_author_cannot_spend_the_budget_on_mentions_that_get_no_reply(bot):
    await bot.start(AUTHOR_DAILY_LIMIT="1")
    bot.model.improvise = lambda call: verdict("skip")
    outcomes = []
    for _ in range(6):
        parent = None
        for depth in range(20):
            parent = bot.world.post(f"user{depth}", "so true", reply_to=parent)
        outcomes.append(await bot.outcome(await bot.say("eve", "@lastword look", reply_to=parent)))
    assert outcomes == ["writer_declined"] * 4 + ["author_limit"] * 2
