import asyncio
from datetime import timedelta

import pytest

from lastword.sandbox.faults import OUTAGE, Fault, problem
from lastword.sandbox.server import LOOKUP
from tests.support.rig import eventually


def history(world, *handles):
    """A thread from before the install. Returns its posts."""
    posts = []
    for handle in handles:
        parent = posts[-1] if posts else None
        posts.append(world.post(handle, f"@lastword line {len(posts)}", reply_to=parent, age=timedelta(hours=1)))
    return posts


async def test_eight_turns_get_three_replies_and_the_third_asks_nothing(bot, either_format):
    bot.model.improvise = lambda call: f"{bot.model.filler(call)} And you?"
    said = await bot.converse("ana", 8)

    assert [reply.body.endswith("?") for reply in bot.world.bot_posts] == [True, True, False]
    assert (await bot.until(said[2]))["stance"] == "close"
    assert ["final reply" in call.prompt for call in bot.model.calls] == [False, False, True, True]
    skipped = [(item["post_id"], item["reason"]) for item in await bot.items(status="skipped")]
    assert skipped == [(post.id, "thread_cap") for post in reversed(said[3:])]
    assert bot.x_reads == 0


async def test_a_closer_that_is_only_a_question_is_skipped(bot):
    await bot.converse("ana", 2)
    bot.model.says("Why?", "But why?")
    assert await bot.outcome(await bot.say("ana", "more", reply_to=bot.world.bot_posts[-1])) == "unsafe_draft"


async def test_a_newcomer_reopens_the_thread(bot, either_format):
    await bot.converse("ana", 4)
    reply = await bot.reply_to(await bot.say("bo", "my turn", reply_to=bot.world.bot_posts[-1]))
    bot.model.says("Back so soon?", "Back so soon.")
    assert (await bot.reply_to(await bot.say("ana", "and me", reply_to=reply))).body == "Back so soon."


async def test_history_from_before_the_install_counts_and_is_read_once(bot, either_format):
    last = history(bot.world, "ana", "lastword", "ana", "lastword", "ana", "lastword")[-1]
    for text in ("again", "and again"):
        assert await bot.outcome(await bot.say("ana", text, reply_to=last)) == "thread_cap"
    assert bot.x.requests[LOOKUP] == 3
    assert not bot.model.calls


async def test_branches_posted_all_at_once_share_the_count(bot, either_format):
    first = await bot.reply_to(await bot.say("ana", "@lastword hello"))
    branches = await asyncio.gather(*(bot.say("ana", f"branch {n}", reply_to=first) for n in range(6)))
    assert sorted([await bot.outcome(branch) for branch in branches]) == ["replied"] * 2 + ["thread_cap"] * 4


async def test_deleting_posts_or_renaming_does_not_reset_the_count(bot, either_format):
    said = await bot.converse("ana", 3)
    for tweet in (said[1], bot.world.bot_posts[1]):
        await bot.sandbox.delete(tweet)
    bot.world.rename("ana", "ana_two")
    assert await bot.outcome(await bot.say("ana_two", "new me", reply_to=bot.world.bot_posts[-1])) == "thread_cap"


async def test_the_bots_own_thread_is_not_counted_as_replies(bot, either_format):
    opening = history(bot.world, "lastword", "lastword", "lastword")[-1]
    said = await bot.converse("ana", 4, opening)
    assert [await bot.outcome(post) for post in said] == ["replied"] * 3 + ["thread_cap"]


async def test_a_deleted_ancestor_is_a_gap_whose_author_still_counts(bot, either_format):
    posts = history(bot.world, "ana", "lastword", "ana", "lastword", "ana", "lastword")
    posts[1].deleted = True
    assert await bot.outcome(await bot.say("ana", "again", reply_to=posts[-1])) == "thread_cap"


async def test_a_protected_parent_does_not_stop_the_reply(bot):
    hidden = bot.world.post("cy", "private")
    hidden.author.protected = True
    await bot.reply_to(await bot.say("ana", "@lastword look", reply_to=hidden))
    assert [turn["text"] for turn in bot.model.calls[0].data["thread"]] == [None, "@cy @lastword look"]


async def test_a_failed_read_is_waited_out_and_never_replied_to_blind(bot):
    last = history(bot.world, "ana", "lastword", "ana", "lastword", "ana", "lastword")[-1]
    half_answer = Fault(200, {"errors": [{"title": "Internal Server Error"}]})
    bot.x.fail_next(LOOKUP, problem(403, "Forbidden"), half_answer)
    bot.x.fail_all(LOOKUP, OUTAGE)
    mention = await bot.say("ana", "again", reply_to=last)
    await eventually(lambda: bot.x.requests[LOOKUP] > 8)
    assert (await bot.until(mention, reason="retrying"))["status"] == "queued"
    bot.x.mend()
    assert await bot.outcome(mention) == "thread_cap"


@pytest.mark.parametrize(("speakers", "read"), [(["cy", "bo"], 6), (["ana", "ana"], 20)])
async def test_the_nearest_ancestors_are_read_and_more_only_while_the_cap_depends_on_them(bot, speakers, read):
    last = history(bot.world, *speakers * 20)[-1]
    await bot.reply_to(await bot.say("ana", "@lastword well?", reply_to=last))
    assert (bot.sandbox.reads.posts_read, bot.sandbox.reads.users_read) == (read, 0)


async def test_half_a_dollar_answers_eight_mentions_under_long_unseen_threads(rig):
    await rig.start(DAILY_BUDGET_USD="0.50")
    threads = [history(rig.world, *["cy", "bo"] * 30) for _ in range(8)]
    mentions = [await rig.say(f"user{n}", "@lastword well?", reply_to=posts[-1]) for n, posts in enumerate(threads)]
    for mention in mentions:
        await rig.reply_to(mention)


@pytest.mark.parametrize(("budget", "read"), [("0.02", 4), ("0.03", 6)])
async def test_reading_stops_at_the_budget_and_what_was_read_is_kept(rig, budget, read):
    await rig.start(DAILY_BUDGET_USD=budget)
    mention = await rig.say("ana", "@lastword well?", reply_to=history(rig.world, *["cy", "bo"] * 30)[-1])
    await rig.until(mention, "queued", "over_budget")
    assert (rig.sandbox.reads.posts_read, len(rig.model.calls)) == (read, 0)
    await rig.start()
    await rig.reply_to(mention)
    assert rig.sandbox.reads.posts_read == 6


async def test_two_bots_in_one_thread_end_at_the_author_limit(rig):
    await rig.start(AUTHOR_DAILY_LIMIT="4")
    latest, outcomes = None, []
    for who in ["bot_a", "bot_b"] * 6:
        mention = await rig.say(who, "@lastword @bot_a @bot_b indeed", reply_to=latest)
        outcomes.append(await rig.outcome(mention))
        latest = rig.world.bot_posts[-1]
    assert outcomes == ["replied"] * 8 + ["author_limit"] * 4


async def test_a_proxys_404_is_not_a_deleted_ancestor(bot):
    bot.sandbox.format = "legacy"
    last = history(bot.world, *["ana", "lastword"] * 3)[-1]
    bot.x.fail_next(LOOKUP, Fault(404, "<html>Not Found</html>"))
    assert await bot.outcome(await bot.say("ana", "again", reply_to=last)) == "thread_cap"


async def test_a_mention_that_x_cannot_find_the_moment_it_arrives_is_not_taken_for_deleted(bot):
    bot.sandbox.format = "legacy"
    parent = bot.world.post("cy", "an opinion")
    parent.deleted = True
    bot.x.fail_next(LOOKUP, Fault(), problem(404, "Not Found Error", kind="resource-not-found"))
    await bot.reply_to(await bot.say("ana", "@lastword is that so", reply_to=parent))
    assert bot.x.requests[LOOKUP] == 3
