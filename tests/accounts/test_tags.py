"""A post that speaks to several of our accounts gets one reply, and they never answer each other."""

import asyncio
from datetime import timedelta

import pytest

from lastword.sandbox.model.server import verdict


async def deliver_to(operator, tweet):
    """Delivers only this account's events."""
    for event in operator.sandbox.events_for(tweet):
        if event["data"]["filter"]["user_id"] == operator.world.bot.id:
            (await operator.sandbox.send(event, operator.sandbox.webhook_url)).raise_for_status()


async def test_the_first_account_that_was_typed_and_is_answering_takes_the_post(rig):
    support = rig.add_account("support")
    await rig.start()

    async def outcomes(tweet):
        return await rig.outcome(tweet), await support.outcome(tweet)

    first_takes, support_takes = ("replied", "other_account"), ("other_account", "replied")
    assert await outcomes(await rig.say("ana", "@lastword and @support, hello")) == first_takes
    both = await rig.say("bo", "hello @Support and @lastword")
    assert await outcomes(both) == support_takes
    assert (await rig.until(both))["detail"] == "@support takes it."

    # In a reply to one account, a typed handle comes before the one that X carried over.
    below = await rig.say("cy", "what does @lastword say?", reply_to=await support.reply_to(both))
    assert await outcomes(below) == first_takes

    ours = await rig.say("support", "@lastword I want to talk to a human")
    assert await rig.outcome(ours) == "own_account"
    assert await outcomes(await rig.say("di", "@support @lastword I want to talk to a human")) == ("needs_person",) * 2

    await rig.sandbox.restrict("block", "ana", by="support")
    assert await outcomes(await rig.say("ana", "@support @lastword again")) == ("replied", "blocked")
    await support.post("/api/pause")
    assert await outcomes(await rig.say("ed", "@support @lastword hello")) == first_takes
    await support.post("/api/resume")
    support.stored.change("controls", chosen_mode="dry-run")
    assert await outcomes(await rig.say("flo", "@support @lastword hello")) == first_takes

    await rig.post(f"/api/engagements/{both.id}/reply", text="And hello from me.")
    assert (await rig.reply_to(both)).body == "And hello from me."


async def test_a_change_between_the_two_events_neither_doubles_nor_loses_the_reply(rig):
    support = rig.add_account("support")
    await rig.start()

    # Each account would now choose the other, but the first decision stands.
    await support.post("/api/pause")
    await deliver_to(support, tweet := rig.world.post("ana", "@support @lastword hello"))
    await support.post("/api/resume")
    await deliver_to(rig, tweet)
    assert (await rig.outcome(tweet), await support.outcome(tweet)) == ("replied", "other_account")

    # A skip that comes back to the queue meets the same rule.
    support.stored.change_mentions(only=tweet, status="failed", reason="writer_failed")
    await support.post(f"/api/engagements/{tweet.id}/retry")
    assert await support.outcome(tweet) == "other_account"

    await rig.reply_to(original := await rig.say("bo", "@lastword hello"))
    await rig.sandbox.deliver(rig.world.edit(original, "@support @lastword hello"))
    assert await support.outcome(original) == "other_account"

    burst = [rig.world.post(f"user{n}", "@support @lastword hello") for n in range(6)]
    await asyncio.gather(*(deliver_to(each, tweet) for tweet in burst for each in (rig, support)))
    for tweet in burst:
        assert (await rig.outcome(tweet), await support.outcome(tweet)) == ("other_account", "replied")


@pytest.mark.parametrize("first_words", ["@lastword hello", "@lastword @support hello"])
async def test_an_edit_that_removes_the_takers_tag_hands_the_post_over_unless_it_is_answered(rig, first_words):
    support = rig.add_account("support")
    await rig.start()
    await rig.reply_to(answered := await rig.say("ana", first_words))
    await rig.post("/api/pause")
    await support.post("/api/pause")
    await rig.until(waiting := await rig.say("bo", first_words), reason="paused")
    await support.post("/api/resume")

    for original in (answered, waiting):
        await deliver_to(support, rig.world.edit(original, "@support hello"))
    await rig.post("/api/resume")
    await support.reply_to(waiting)
    assert (await rig.outcome(waiting), await support.outcome(answered)) == ("other_account", "other_account")


@pytest.mark.parametrize(
    ("mode", "first_status", "edited"),
    [("review", "held", "@support hello"), ("dry-run", "skipped", "@lastword @support hello")],
)
async def test_an_edit_takes_a_post_from_an_account_that_only_drafted_a_reply(rig, mode, first_status, edited):
    support = rig.add_account("support", REPLY_MODE="auto")
    await rig.start(REPLY_MODE=mode)
    await rig.until(original := await rig.say("ana", "@lastword hello"), first_status)
    await rig.sandbox.deliver(rig.world.edit(original, edited))
    await support.reply_to(original)
    assert (await rig.until(original))["status"] == "skipped"


async def test_an_older_edit_that_arrives_late_does_not_move_the_post(rig):
    support = rig.add_account("support")
    await rig.start()
    await rig.post("/api/pause")
    original = await rig.say("ana", "@lastword hello")
    older = rig.world.edit(original, "@support hello")
    await rig.sandbox.deliver(rig.world.edit(older, "@lastword hello again"))
    await rig.sandbox.deliver(older)
    await rig.post("/api/resume")
    assert (await rig.outcome(original), await support.outcome(original)) == ("replied", "other_account")


async def test_an_account_whose_id_is_not_known_yet_is_not_answered_when_the_event_has_no_handle(rig):
    rig.add_account("fresh", X_USER_ID="", X_ACCESS_TOKEN="", X_ACCESS_TOKEN_SECRET="")
    await rig.start(**rig.sandbox.app_settings())
    for event in rig.sandbox.events_for(ours := rig.world.post("fresh", "@lastword hello")):
        if event["data"]["filter"]["user_id"] == rig.world.bot.id:
            del event["data"]["includes"]
            (await rig.sandbox.send(event)).raise_for_status()
    assert await rig.outcome(ours) == "own_account"
    assert [step["status"] for step in (await rig.until(ours))["history"]] == ["queued", "skipped"]


async def test_the_cap_holds_below_a_post_of_another_of_our_accounts(rig):
    support = rig.add_account("support")
    await rig.start()
    latest, outcomes = await rig.reply_to(await rig.say("ana", "@lastword hello")), []
    for turn in range(4):
        outcomes.append(await support.outcome(said := await rig.say("ana", f"@support {turn}", reply_to=latest)))
        latest = (*support.world.answers_to(said), None)[0]
    assert outcomes == ["replied", "replied", "replied", "thread_cap"]


async def test_an_account_that_was_off_honours_a_stop_that_spoke_to_it(rig):
    support = rig.add_account("support", REPLY_MODE="auto")
    await rig.start(REPLY_MODE="off")
    assert await support.outcome(await rig.say("ana", "@lastword @support stop")) == "opted_out"
    await rig.start()
    assert await rig.outcome(await rig.say("ana", "@lastword hello")) == "opted_out"


async def test_each_account_that_a_stop_speaks_to_honours_it_even_if_only_one_writer_read_it(rig):
    support, sales = rig.add_account("support"), rig.add_account("sales")
    await rig.start()
    stop = await rig.say("ana", "@lastword @support stop")
    assert [await each.outcome(stop) for each in (rig, support)] == ["opted_out"] * 2

    rig.model.says(verdict("opt_out"))
    await deliver_to(support, worded := rig.world.post("bo", "@support @lastword preferiría no saber más de ustedes"))
    assert await support.outcome(worded) == "opted_out"
    for author in ("ana", "bo"):
        later = await rig.say(author, "@lastword @support @sales hello")
        assert [await each.outcome(later) for each in (rig, support, sales)] == ["opted_out", "opted_out", "replied"]


async def test_an_account_that_is_off_halted_or_not_signed_in_is_passed_over(rig):
    rig.add_account("quiet", REPLY_MODE="off")
    rig.add_account("fresh", X_ACCESS_TOKEN="", X_ACCESS_TOKEN_SECRET="")
    broken = rig.add_account("broken", X_ACCESS_TOKEN_SECRET="wrong")
    await rig.start(**rig.sandbox.app_settings())
    await broken.until(await rig.say("ana", "@broken hello"), reason="halted")
    await rig.reply_to(await rig.say("bo", "@quiet @fresh @broken @lastword hello"))

    # A fault of the whole app stops every account alike, so an account's own fault still decides.
    until = rig.stored.now() + timedelta(hours=1)
    halt = {"side": "replies", "scope": "x", "link": "posting", "halt": "credits", "detail": "No credits."}
    rig.stored.add("suspensions", **halt, is_shared=True, until=until)
    waiting = await rig.say("cy", "@broken @lastword hello")
    assert await broken.outcome(waiting) == "other_account"
    await rig.until(waiting, reason="halted")


async def test_a_post_that_the_first_account_answered_while_alone_gets_no_second_reply(rig):
    support = rig.add_account("support")
    await rig.start(ACCOUNTS_DIR="")
    answered, edited = (rig.world.post(who, "@support @lastword hello") for who in ("ana", "bo"))
    for tweet in (answered, edited):
        await deliver_to(rig, tweet)
        await rig.reply_to(tweet)

    await rig.start()
    await deliver_to(support, answered)
    await deliver_to(support, rig.world.edit(edited, "@support hello"))
    assert [await support.outcome(tweet) for tweet in (answered, edited)] == ["other_account"] * 2


async def test_the_poll_leaves_no_post_to_an_account_whose_own_poll_cannot_find_it(rig):
    support, jobs = rig.add_account("support", REPLY_TO_QUOTES="on"), rig.add_account("jobs")
    await rig.start()
    await rig.post("/api/pause")
    await rig.stop()
    only_quotes = rig.world.post("ana", "@lastword look", quote=support.world.post("support", "news"))
    before_its_start = rig.world.post("bo", "@jobs @lastword hello")
    jobs.stored.change("account", first_started_at=jobs.stored.now() + timedelta(seconds=2))

    await rig.start(CATCH_UP_SECONDS="60")
    for tweet in (only_quotes, before_its_start):
        await rig.until(tweet, reason="paused")


async def test_a_post_waits_for_an_account_that_is_signed_out_if_no_other_would_reply(rig):
    support = rig.add_account("support", X_ACCESS_TOKEN="", X_ACCESS_TOKEN_SECRET="", REPLY_MODE="auto")
    await rig.start(**rig.sandbox.app_settings(), REPLY_MODE="dry-run")
    support.stored.change("account", user_id=support.world.bot.id, handle="support")
    await deliver_to(rig, tweet := rig.world.post("ana", "@lastword @support hello"))
    assert await rig.outcome(tweet) == "other_account"
