"""What the operator sets aside can come back, and what X refuses stays with them."""

import json

import pytest

from lastword.sandbox.faults import Fault, problem
from lastword.sandbox.model.server import Raw, verdict
from lastword.sandbox.server import POST

DUPLICATE = problem(403, "Forbidden", "You are not allowed to create a Tweet with duplicate content.")


@pytest.fixture
async def reviewing(rig):
    await rig.start(REPLY_MODE="review")
    return rig


async def settled(rig, who, text="@lastword hello", **where):
    await rig.until(tweet := await rig.say(who, text, **where))
    return tweet


async def decide(rig, action, *tweets, **body):
    answer = await rig.post(f"/api/engagements/{action}", post_ids=[tweet.id for tweet in tweets], **body)
    return [tweet.id in answer["changed"] for tweet in tweets]


async def outcomes(rig, *tweets):
    return [await rig.outcome(tweet) for tweet in tweets]


async def test_undoing_a_rejection_puts_each_mention_back_and_sends_no_draft(bot):
    bot.model.says(verdict("hold", "Sorry.", "grief"), *[Raw("?")] * 3, *[verdict("hold")] * 2)
    grief, failed, approved, deleted = [await settled(bot, who) for who in ("ana", "bo", "cy", "dee")]
    for mention in (grief, failed, approved, deleted):
        history = bot.stored.mention(mention).history
        bot.stored.change_mentions(only=mention, history=json.dumps([history[0]] * 99 + [history[-1]]))
    await bot.post("/api/pause")
    await bot.post(f"/api/engagements/{approved.id}/reply", text="Mine.")
    await bot.until(waiting := await bot.say("eli", "@lastword hello"), reason="paused")
    mentions = grief, failed, approved, waiting, deleted
    assert await decide(bot, "reject", *mentions) == [True] * 5
    await bot.sandbox.delete(deleted)
    await bot.post("/api/resume")

    assert await decide(bot, "unreject", *mentions) == [True] * 4 + [False]
    assert await outcomes(bot, *mentions) == ["writer_held", "writer_failed", "needs_person", "replied", "rejected"]
    item = await bot.until(grief)
    assert (item["draft"], item["detail"], len(item["history"])) == ("Sorry.", "grief", 100)
    assert await decide(bot, "unreject", *mentions) == [False] * 5

    await decide(bot, "review", failed)
    assert (await bot.post(f"/api/engagements/{failed.id}/unreview"))["reviewed_at"] is None
    assert len(await bot.items(view="needs_you")) == 3


async def test_a_mention_that_changed_since_it_was_seen_is_not_rejected(reviewing):
    mentions = edited, _ = [await settled(reviewing, who) for who in ("ana", "bo")]
    versions = {item["post_id"]: item["version"] for item in await reviewing.items()}
    await reviewing.sandbox.deliver(reviewing.world.edit(edited, "@lastword get me a human"))
    assert await decide(reviewing, "reject", *mentions, versions=versions) == [False, True]


async def test_a_draft_that_came_back_and_was_approved_counts_as_right_first_time(reviewing):
    mention = await settled(reviewing, "ana")
    for action in ("reject", "unreject", "reply"):
        await reviewing.post(f"/api/engagements/{mention.id}/{action}")
    await reviewing.reply_to(mention)
    totals = await reviewing.get("/api/report")
    assert (totals["right_first_time"], totals["rejected"]) == (1, 0)


async def test_held_drafts_come_back_once_neither_a_block_nor_a_mute_bars_them(reviewing):
    root, other = [await settled(reviewing, "ana") for _ in range(2)]
    assert (await reviewing.post("/api/authors/ana/block"))["held"] == 2
    during = await settled(reviewing, "ana")
    await reviewing.post(f"/api/conversations/{root.id}/mute")
    assert (await reviewing.post("/api/authors/ana/unblock"))["held"] == 1
    assert await outcomes(reviewing, root, other, during) == ["blocked", "review", "blocked"]
    assert (await reviewing.post(f"/api/conversations/{root.id}/unmute"))["held"] == 1

    for action, reason in (("block", "blocked"), ("unblock", "review"), ("mute", "muted"), ("unmute", "review")):
        await reviewing.sandbox.restrict(action, "ana")
        assert await outcomes(reviewing, root, other, during) == [reason, reason, "blocked"]
    await reviewing.post(f"/api/engagements/{root.id}/reply")
    await reviewing.reply_to(root)


@pytest.mark.parametrize("how", ["block", "block on X", "mute on X"])
async def test_an_urgent_hold_outlasts_a_block_or_a_mute(bot, how):
    bot.model.says(verdict("hold", "", "self-harm"))
    held, answered = await settled(bot, "ana"), await settled(bot, "ana", "@lastword get me a human")
    await bot.post("/api/pause")
    await bot.post(f"/api/engagements/{answered.id}/reply", text="Sam here.")
    await bot.post(f"/api/conversations/{held.id}/mute")
    await (bot.post("/api/authors/ana/block") if how == "block" else bot.sandbox.restrict(how.split()[0], "ana"))
    assert (await bot.until(held))["detail"] == "self-harm"
    await bot.sandbox.deliver(bot.world.edit(held, "@lastword it is worse"))
    await bot.post("/api/resume")
    assert await outcomes(bot, held, answered) == ["writer_held", "replied" if "mute" in how else "needs_person"]


async def test_a_persons_reply_that_x_refuses_stays_with_them(reviewing):
    first, second, queued, adopted = [await settled(reviewing, who) for who in ("ana", "bo", "cy", "dee")]
    await reviewing.post(f"/api/engagements/{first.id}/reply", text="Thank you.")
    refusal = await reviewing.api.post(f"/api/engagements/{second.id}/reply", json={"text": "Thank you."})
    assert (refusal.status_code, refusal.json()["error"]) == (409, "duplicate")

    await reviewing.post("/api/pause")
    await reviewing.post(f"/api/engagements/{queued.id}/reply", text="Thank you.")
    await reviewing.post("/api/resume")
    assert await outcomes(reviewing, first, second, queued) == ["replied", "duplicate", "duplicate"]
    assert reviewing.x.requests[POST] == 3

    reviewing.x.fail_next(POST, problem(403, "Forbidden", "Odd."), Fault(403, DUPLICATE.body, after=True))
    await reviewing.api.post(f"/api/engagements/{second.id}/reply", json={"text": "Thanks."})
    assert (await reviewing.post(f"/api/engagements/{adopted.id}/reply"))["status"] == "replied"
    await reviewing.reply_to(adopted)
    left = [(item["reason"], item["draft"]) for item in await reviewing.items(view="needs_you")]
    assert left == [("duplicate", "Thank you."), ("x_refused", "Thanks.")]
