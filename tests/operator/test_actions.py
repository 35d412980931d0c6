"""The operator overrules the bot."""

import asyncio

import pytest

from lastword.sandbox.faults import Fault, problem
from lastword.sandbox.model.server import Raw, verdict
from lastword.sandbox.server import POST


@pytest.fixture
async def reviewing(rig):
    await rig.start(REPLY_MODE="review")
    return rig


async def act(rig, tweet, action, **body):
    answer = await rig.api.post(f"/api/engagements/{tweet.id}/{action}", json=body)
    return answer.status_code, answer.json().get("error") or answer.json()["status"]


async def held(rig, who="ana", text="@lastword hello", **where):
    tweet = await rig.say(who, text, **where)
    await rig.until(tweet, "held")
    return tweet


async def test_two_operators_and_a_double_click_make_one_reply(reviewing):
    reviewing.sandbox.posting.refuses_duplicates = False
    mention = await held(reviewing)
    results = await asyncio.gather(*(act(reviewing, mention, "reply", **b) for b in [{}, {"text": "Mine."}] * 4))
    assert sorted(status for status, _ in results) == [200] + [409] * 7
    assert await act(reviewing, mention, "reply") == (409, "already_answered")
    assert reviewing.x.requests[POST] == 1
    await reviewing.reply_to(mention)


async def test_typed_text_overrules_the_cap_and_is_checked_for_length_only(bot):
    fourth = (await bot.converse("ana", 4))[-1]
    assert await act(bot, fourth, "reply") == (409, "no_draft")
    too_long = await bot.api.post(f"/api/engagements/{fourth.id}/reply", json={"text": "漢" * 141})
    assert (too_long.status_code, "282" in too_long.json()["message"]) == (400, True)
    assert await act(bot, fourth, "reply", text="See example.com — ok?") == (200, "replied")
    assert (await bot.reply_to(fourth)).body == "See example.com — ok?"
    assert [step["actor"] for step in (await bot.until(fourth))["history"] if step["status"] == "posting"] == [
        "operator"
    ]


async def test_a_draft_made_anyway_is_held_and_needs_the_cap_overridden(bot):
    fourth = (await bot.converse("ana", 4))[-1]
    assert await act(bot, fourth, "draft") == (200, "held")
    seen = await bot.until(fourth)
    assert await act(bot, fourth, "draft", hint="mention otters") == (200, "held")
    assert "mention otters" in bot.model.calls[-1].prompt
    assert await act(bot, fourth, "reply", override_cap=True, version=seen["version"]) == (409, "changed")
    assert await act(bot, fourth, "reply") == (409, "thread_cap")
    assert len(bot.world.bot_posts) == 3
    assert await act(bot, fourth, "reply", override_cap=True) == (200, "replied")
    await bot.reply_to(fourth)


async def test_approval_works_the_cap_out_again_in_order(reviewing):
    reviewing.model.says("One.", "Two?", "Three?", "Four.", "Five.")
    root = await held(reviewing)
    one, two, three, four, five = [root] + [await held(reviewing, reply_to=root) for _ in range(4)]
    results = [await act(reviewing, mention, "reply") for mention in (one, two, three)]
    assert results == [(200, "replied"), (200, "replied"), (409, "thread_cap")]
    together = await asyncio.gather(*(act(reviewing, mention, "reply") for mention in (four, five)))
    assert sorted(together) == [(200, "replied"), (409, "thread_cap")]
    assert [post.body for post in reviewing.read_posts()] in (["One.", "Two?", "Four."], ["One.", "Two?", "Five."])


async def test_what_is_approved_during_a_pause_waits_and_still_obeys_the_cap(reviewing):
    root = await held(reviewing)
    mentions = [root] + [await held(reviewing, reply_to=root) for _ in range(3)]
    await reviewing.post("/api/pause")
    assert [await act(reviewing, mention, "reply") for mention in mentions] == [(202, "queued")] * 4
    assert reviewing.x.requests[POST] == 0
    await reviewing.post("/api/resume")
    assert [await reviewing.outcome(mention) for mention in mentions] == ["replied"] * 3 + ["cap_changed"]


async def test_the_operator_cannot_overrule_an_opt_out(reviewing):
    mention = await held(reviewing)
    await reviewing.say("ana", "@lastword stop")
    for action, body in (("reply", {"text": "Hi.", "override_cap": True}), ("draft", {})):
        assert await act(reviewing, mention, action, **body) == (409, "opted_out")


async def test_the_operator_cannot_overrule_a_dry_run(rig):
    await rig.start(REPLY_MODE="dry-run")
    await rig.until(mention := await rig.say("ana", "@lastword hello"))
    assert await act(rig, mention, "reply", text="Hi.", override_cap=True) == (409, "dry_run")
    assert rig.x.requests[POST] == 0


async def test_a_rejected_mention_stays_rejected_when_delivered_again_or_edited(reviewing):
    mention = await held(reviewing)
    assert await act(reviewing, mention, "reject") == (200, "skipped")
    for again in (mention, reviewing.world.edit(mention, "@lastword hello?")):
        await reviewing.sandbox.deliver(again)
    assert (await reviewing.outcome(mention), len(reviewing.model.calls)) == ("rejected", 1)


async def test_an_operators_reply_that_x_does_not_confirm_is_reconciled(reviewing):
    mention = await held(reviewing)
    reviewing.x.fail_next(POST, problem(403, "Forbidden", "Odd."), Fault(503, after=True))
    assert await act(reviewing, mention, "reply", text="Mine.") == (409, "x_refused")
    assert await act(reviewing, mention, "reply") == (202, "posting")
    assert (await reviewing.reply_to(mention)).body == "Mine."


async def test_a_failure_can_be_retried(bot):
    bot.model.says(*[Raw("?")] * 3)
    await bot.until(mention := await bot.say("ana", "@lastword hello"), "failed")
    await act(bot, mention, "retry")
    await bot.reply_to(mention)
    assert await act(bot, mention, "retry") == (409, "not_failed")


async def test_reject_and_mark_reviewed_work_in_bulk(bot):
    bot.model.says(verdict("hold"), verdict("skip"))
    mentions = []
    for who, outcome in (("ana", "writer_held"), ("bo", "writer_declined"), ("cy", "replied")):
        tweet = await bot.say(who, "@lastword hello")
        assert await bot.outcome(tweet) == outcome
        mentions.append(tweet.id)
    assert (await bot.get("/api/overview"))["counts"] == {"needs_you": 1, "skipped": 1, "replied": 1, "all": 3}
    assert (await bot.post("/api/engagements/review", post_ids=mentions))["changed"] == [mentions[1]]
    assert (await bot.post("/api/engagements/reject", post_ids=mentions))["changed"] == [mentions[0]]
    overview = await bot.get("/api/overview")
    assert overview["counts"] == {"needs_you": 0, "skipped": 0, "replied": 1, "all": 3}
    assert overview["skips_by_reason"] == {"rejected": 1, "writer_declined": 1}
    assert (overview["days"][-1]["replied"], overview["days"][-1]["skipped"]) == (1, 2)


async def test_blocking_and_muting_stop_what_waits_and_what_comes_until_undone(reviewing):
    root, other = await held(reviewing), await held(reviewing, "bo")
    await reviewing.post("/api/authors/@Bo/block")
    await reviewing.post(f"/api/conversations/{root.id}/mute")
    later = [await reviewing.say("bo", "@lastword hi"), await reviewing.say("cy", "@lastword hi", reply_to=root)]
    assert [await reviewing.outcome(m) for m in (other, root, *later)] == ["blocked", "muted"] * 2
    assert await act(reviewing, other, "reply") == (409, "blocked")
    await reviewing.post("/api/authors/bo/unblock")
    await reviewing.post(f"/api/conversations/{root.id}/unmute")
    await held(reviewing, "bo", reply_to=root)


async def test_expired_text_can_be_read_again(reviewing):
    mention = await held(reviewing)
    reviewing.stored.expire_text()
    assert (await reviewing.post(f"/api/engagements/{mention.id}/reread"))["text"] == "@lastword hello"


@pytest.mark.parametrize("body", [b"{", b"[]", b'{"txt": "typo"}', b'{"text": 5}', b'{"text": " "}'])
async def test_a_bad_body_is_a_400_and_never_an_approval(reviewing, body):
    mention = await held(reviewing)
    assert (await reviewing.api.post(f"/api/engagements/{mention.id}/reply", content=body)).status_code == 400
    assert reviewing.x.requests[POST] == 0


async def test_an_edit_does_not_take_a_mention_out_of_the_operators_hands(bot):
    bot.model.says(verdict("hold"))
    await bot.until(mention := await bot.say("ana", "@lastword my dad dide"), "held")
    fixed = await bot.sandbox.deliver(bot.world.edit(mention, "@lastword my dad died"))
    assert await bot.outcome(mention) == "writer_held"

    await bot.post("/api/pause")
    await bot.post(f"/api/engagements/{mention.id}/reply", text="I am so sorry.")
    latest = await bot.sandbox.deliver(bot.world.edit(fixed, "@lastword my dad died."))
    await bot.post("/api/resume")
    item = await bot.until(mention)
    assert (item["reason"], item["draft"], len(bot.model.calls)) == ("edited", "I am so sorry.", 1)

    await bot.post(f"/api/engagements/{mention.id}/reply")
    assert [(reply.parent, reply.body) for reply in bot.read_posts()] == [(latest, "I am so sorry.")]
