"""A bad reply can be taken back."""

import asyncio

import pytest

from lastword.sandbox.faults import OUTAGE, Fault, problem
from lastword.sandbox.server import DELETE, POST
from tests.support.rig import eventually


async def retract(rig, mention, **body):
    answer = await rig.api.post(f"/api/engagements/{mention.id}/retract", json=body)
    return answer.status_code, answer.json().get("error") or answer.json()["reason"] or answer.json()["status"]


async def replied(rig):
    await rig.reply_to(mention := await rig.say("ana", "@lastword hello"))
    return mention


async def live_replies(rig, mention):
    """Once the mention has settled, X's live replies must be what its record says."""

    async def settled():
        item = await rig.until(mention)
        return not item["retracting"] and item

    item = await eventually(settled)
    rig.read_posts()
    live = [reply for reply in rig.world.answers_to(mention) if not reply.deleted]
    assert [reply.id for reply in live] == ([item["reply_id"]] if item["reply_id"] else [])
    return [reply.body for reply in live]


@pytest.mark.parametrize("text", [None, "Sorry about that."])
async def test_it_works_during_a_pause_and_past_the_budget(bot, text):
    mention = await replied(bot)
    await bot.start(DAILY_BUDGET_USD="0")
    await bot.post("/api/pause")
    assert await retract(bot, mention, text=text) == (200, "replied" if text else "retracted")
    for post in bot.world.bot_posts:
        await (bot.sandbox.delete(post) if post.deleted else bot.sandbox.deliver(post))
    assert await live_replies(bot, mention) == ([text] if text else [])


@pytest.mark.parametrize("how", ["api", "app"])
async def test_a_deleted_reply_still_counts_and_its_mention_is_not_answered_again(bot, either_format, how):
    said = await bot.converse("ana", 3)
    gone = bot.world.bot_posts[-1]
    await (retract(bot, said[-1]) if how == "api" else bot.sandbox.delete(gone))
    for again in (said[-1], bot.world.edit(said[-1], "edited"), gone):
        await bot.sandbox.deliver(again)
    assert await bot.outcome(said[-1]) == "retracted"
    assert await bot.outcome(await bot.say("ana", "more", reply_to=bot.world.bot_posts[1])) == "thread_cap"
    await bot.post(f"/api/engagements/{said[-1].id}/reply", text="A person may.")
    assert await live_replies(bot, said[-1]) == ["A person may."]


@pytest.mark.parametrize(
    ("endpoint", "fault"),
    [(DELETE, OUTAGE), (DELETE, Fault(503, after=True)), (POST, OUTAGE), (POST, Fault(503, after=True))],
    ids=["not deleted", "deleted unannounced", "not posted", "posted unannounced"],
)
async def test_a_failure_at_any_step_is_finished_after_a_restart(bot, endpoint, fault):
    bot.sandbox.posting.refuses_duplicates = False
    mention = await replied(bot)
    bot.x.fail_next(endpoint, fault)
    assert (await retract(bot, mention, text="Better."))[0] == 202
    await bot.stop()
    bot.stored.make_mentions_due(retracting=True)
    await bot.start()
    assert await live_replies(bot, mention) == ["Better."]


async def test_nothing_changes_if_x_refuses_or_the_replacement_could_not_be_sent(bot):
    mention = await replied(bot)
    original = await live_replies(bot, mention)
    bot.x.fail_next(DELETE, problem(403, "Forbidden"))
    assert await retract(bot, mention, text="Better.") == (409, "x_refused")
    assert await retract(bot, mention, text="漢" * 141) == (400, "too_long")
    await bot.say("ana", "@lastword stop")
    assert await retract(bot, mention, text="Better.") == (409, "opted_out")
    assert await live_replies(bot, mention) == original
    assert [await retract(bot, mention), await retract(bot, mention)] == [(200, "retracted"), (409, "not_replied")]


async def test_two_operators_at_once_leave_one_live_reply(bot):
    bot.sandbox.posting.refuses_duplicates = False
    version = (await bot.until(mention := await replied(bot)))["version"]
    answers = await asyncio.gather(*(retract(bot, mention, text="Better.", version=version) for _ in range(4)))
    assert sum(status == 409 for status, _ in answers) == 3
    assert await live_replies(bot, mention) == ["Better."]


async def test_a_reply_that_the_owner_rewrote_in_the_app_is_the_one_on_record(bot):
    mention = await replied(bot)
    await bot.say("lastword", "Rewritten.", reply_to=mention)
    await bot.sandbox.delete(bot.world.bot_posts[0])
    assert await live_replies(bot, mention) == ["Rewritten."]
