"""What only an author's followers may read is not repeated in public."""


async def test_a_protected_mention_waits_for_a_person_with_no_alarm_and_no_takeover(bot, either_format):
    bot.world.account("ana").protected = True
    private = await bot.say("ana", "@lastword I am leaving my job")
    assert (await bot.outcome(private), len(bot.model.calls)) == ("protected_author", 0)
    assert bot.stored.mention().urgent is False
    assert bot.stored.count("takeovers") == 0
    await bot.post(f"/api/engagements/{private.id}/reply", text="Good luck.")
    await bot.reply_to(private)

    bot.world.account("ana").protected = False
    await bot.reply_to(await bot.say("ana", "@lastword I am public now"))


async def test_the_lookup_finds_a_polled_author_protected_even_if_x_refuses_the_label(rig):
    rig.sandbox.reads.retired = {"affiliation"}
    await rig.start(CATCH_UP_SECONDS="0.2")
    ana = rig.world.account("ana")
    ana.protected = ana.followed_by_bot = True
    private = rig.world.post("ana", "@lastword I am leaving my job")
    assert (await rig.outcome(private), len(rig.model.calls)) == ("protected_author", 0)


async def test_protected_posts_around_a_mention_reach_no_model_and_a_requested_draft_is_warned(bot, either_format):
    bot.world.account("ana").protected = True
    private = await bot.say("ana", "@lastword I am leaving my job")
    await bot.reply_to(await bot.say("bo", "@lastword what did she say?", reply_to=private))
    await bot.reply_to(await bot.say("cy", "@lastword read this out", quote=private))
    assert len(bot.model.checks) == 2
    assert "leaving my job" not in str([call.body for call in (*bot.model.calls, *bot.model.checks)])

    await bot.post(f"/api/engagements/{private.id}/draft")
    [turn] = bot.model.calls[-1].data["thread"]
    assert (turn["protected"], turn["text"]) == (True, "@lastword I am leaving my job")
