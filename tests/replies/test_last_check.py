"""Whoever sends, the same checks come first."""

import asyncio
from dataclasses import replace
from datetime import timedelta

import pytest

from lastword.core.outcomes import Outcome
from lastword.core.states import LEGAL_CHANGES, Status
from lastword.operator import controls
from lastword.replies.moving import IllegalChange, move
from lastword.sandbox.faults import OUTAGE, Fault
from lastword.sandbox.server import CHAT, LOOKUP, POST, TIMELINE
from lastword.store import engagements
from tests.support.postgres import everything_in
from tests.support.rig import assert_has, eventually


async def reply(rig, mention, **body):
    answer = await rig.api.post(f"/api/engagements/{mention.id}/reply", json=body)
    return answer.status_code, answer.json().get("error") or answer.json()["status"]


@pytest.mark.parametrize("body", [{}, {"text": "Mine."}], ids=["approved", "typed"])
@pytest.mark.parametrize("days", [0, 9])
async def test_the_operator_cannot_answer_what_the_owner_answered_in_the_x_app(rig, body, days):
    await rig.start(REPLY_MODE="review")
    await rig.until(mention := await rig.say("ana", "@lastword hello"), "held")
    rig.stored.age_mentions(days=days)
    by_hand = rig.world.post("lastword", "typed in the app", reply_to=mention, age=timedelta(days=days))
    assert await reply(rig, mention, **body) == (409, "already_answered")
    assert await rig.reply_to(mention) is by_hand


async def test_an_approval_waits_while_the_timeline_cannot_be_read(rig):
    await rig.start(REPLY_MODE="review")
    await rig.until(mention := await rig.say("ana", "@lastword hello"), "held")
    rig.x.fail_all(TIMELINE, OUTAGE)
    assert (await reply(rig, mention, text="Mine."), rig.x.requests[POST]) == ((202, "queued"), 0)
    rig.x.mend()
    assert (await rig.reply_to(mention)).body == "Mine."


@pytest.mark.parametrize("where", ["parent", "grandparent", "quoted"])
@pytest.mark.parametrize("how", ["deleted", "forgotten"])
async def test_a_draft_is_written_again_if_a_post_that_it_may_quote_is_erased_meanwhile(bot, where, how):
    claim = bot.world.post("cy", "marmalade")
    between = bot.world.post("dee", "indeed", reply_to=claim)
    place = {"parent": {"reply_to": claim}, "grandparent": {"reply_to": between}, "quoted": {"quote": claim}}[where]
    bot.model.improvise = lambda call: "So, marmalade." if "marmalade" in call.prompt else "No idea."
    with bot.sandbox.llm.stalled():
        mention = await bot.say("ana", "@lastword your take?", **place)
        await eventually(lambda: bot.sandbox.llm.requests[CHAT])
        await (bot.sandbox.delete(claim) if how == "deleted" else controls.forget(bot.site.db, "cy"))
    assert (await bot.reply_to(mention)).body == "No idea."
    assert "marmalade" not in everything_in(bot.database_url)


async def test_a_draft_that_awaits_approval_is_written_again_if_its_parent_is_deleted(rig):
    await rig.start(REPLY_MODE="review")
    rig.model.says("So, marmalade.", "No idea.")
    claim = rig.world.post("cy", "marmalade")
    await rig.until(mention := await rig.say("ana", "@lastword your take?", reply_to=claim), "held")
    await rig.sandbox.delete(claim)
    assert (await rig.until(mention, "held"))["draft"] == "No idea."


async def test_an_unconfirmed_draft_is_not_resent_after_its_parent_is_deleted(bot):
    bot.model.says("So, marmalade.", "No idea.")
    bot.x.fail_next(POST, OUTAGE)
    bot.x.fail_all(TIMELINE, OUTAGE)
    claim = bot.world.post("cy", "marmalade")
    await bot.until(mention := await bot.say("ana", "@lastword your take?", reply_to=claim), reason="unconfirmed")
    await bot.sandbox.delete(claim)
    bot.x.mend()
    assert (await bot.reply_to(mention)).body == "No idea."


@pytest.mark.parametrize("mode", ["review", "auto"])
async def test_typed_text_is_kept_and_not_sent_if_the_post_was_edited_meanwhile(rig, mode):
    await rig.start(REPLY_MODE=mode)
    rig.model.says(*[{"action": "skip"}] * (mode == "auto"))
    seen = await rig.until(mention := await rig.say("ana", "@lastword cats are good"))
    edited = await rig.sandbox.deliver(rig.world.edit(mention, "@lastword crime is good"))
    await rig.until(mention)
    assert await reply(rig, mention, text="Agreed.", version=seen["version"]) == (409, "changed")
    now = await rig.until(mention)
    assert_has(now, reason="edited", draft="Agreed.", text=edited.text)
    assert rig.x.requests[POST] == 0
    assert await reply(rig, mention, text="No.", version=now["version"]) == (200, "replied")
    assert (await rig.reply_to(mention)).parent is edited


async def test_typed_text_is_sent_if_only_the_draft_changed_meanwhile(rig):
    await rig.start(REPLY_MODE="review")
    seen = await rig.until(mention := await rig.say("ana", "@lastword hello"))
    await rig.post(f"/api/engagements/{mention.id}/draft")
    await reply(rig, mention, text="Mine.", version=seen["version"])
    assert (await rig.reply_to(mention)).body == "Mine."


@pytest.mark.parametrize("minutes", [3, 90])
async def test_an_unconfirmed_reply_is_found_when_our_clock_is_ahead_of_xs(bot, minutes):
    behind = timedelta(minutes=minutes)
    bot.sandbox.posting.refuses_duplicates = False
    bot.sandbox.posting.listeners.append(lambda post: setattr(post, "created_at", post.created_at - behind))
    for who in ("ana", "bo"):
        bot.x.fail_next(POST, Fault(503, after=True))
        await bot.reply_to(await bot.sandbox.deliver(bot.world.post(who, "@lastword hello", age=behind)))
    assert bot.x.requests[POST] == 2


async def test_an_author_who_drops_the_automated_label_is_answered(bot):
    account = bot.world.account("reformed")
    account.automated = True
    assert await bot.outcome(await bot.say("reformed", "@lastword beep")) == "automated_author"
    await bot.sandbox.restrict("unmute", "reformed")
    await bot.reply_to(await bot.say("ana", "@lastword look at @reformed"))
    assert await bot.outcome(await bot.say("reformed", "beep", reply_to=bot.world.bot_posts[0])) == "automated_author"
    account.automated = False
    await bot.reply_to(await bot.say("reformed", "@lastword hello"))


async def far_below_a_third_reply(bot, depth, *, stored):
    """Ana has had three replies, and has then answered herself `depth` times."""
    bot.sandbox.format = "legacy"
    await bot.converse("ana", 3)
    posts = [bot.world.bot_posts[-1]]
    for _ in range(depth):
        posts.append(bot.world.post("ana", "and another thing", reply_to=posts[-1]))
    if stored:
        events = [bot.sandbox.events_for(post)[0] for post in posts[2:]]
        batch = events[0] | {"tweet_create_events": [event["tweet_create_events"][0] for event in events]}
        (await bot.sandbox.send(batch)).raise_for_status()
        await bot.sandbox.deliver(posts[1])
    return posts[-1]


@pytest.mark.parametrize(("depth", "stored"), [(520, True), (70, False)])
async def test_the_cap_holds_however_far_below_the_third_reply(bot, depth, stored):
    last = await far_below_a_third_reply(bot, depth, stored=stored)
    assert await bot.outcome(await bot.say("ana", "@lastword well?", reply_to=last)) == "thread_cap"


async def test_the_cap_holds_below_a_deleted_post_that_we_never_saw(bot):
    last = await far_below_a_third_reply(bot, 2, stored=False)
    last.deleted = True
    assert await bot.outcome(await bot.say("ana", "@lastword well?", reply_to=last)) == "thread_cap"


async def test_a_mention_is_held_if_x_does_not_say_which_conversation_it_is_in(bot):
    last = await far_below_a_third_reply(bot, 2, stored=False)
    last.deleted = True
    mention = bot.world.post("ana", "@lastword well?", reply_to=last)
    bare = {"id": mention.id, "text": mention.text, "author_id": mention.author.id, "in_reply_to_tweet_id": last.id}
    bot.x.fail_next(LOOKUP, Fault(), Fault(200, {"data": bare}))
    assert await bot.outcome(await bot.sandbox.deliver(mention)) == "cap_unknown"


async def test_a_note_that_is_stored_after_its_text_has_expired_is_erased_too(rig):
    await rig.start(TEXT_RETENTION_HOURS="0.0003")
    rig.model.says({"action": "skip", "reason": "they said marmalade"})
    with rig.sandbox.llm.stalled():
        mention = await rig.say("ana", "@lastword marmalade")
        await eventually(lambda: rig.sandbox.llm.requests[CHAT] and "marmalade" not in everything_in(rig.database_url))
    assert await rig.outcome(mention) == "writer_declined"
    await eventually(lambda: "marmalade" not in everything_in(rig.database_url))


async def test_no_code_can_make_a_change_of_status_that_the_table_forbids(bot):
    await bot.reply_to(mention := await bot.say("ana", "@lastword hello"))
    db = bot.site.db
    for before, allowed in LEGAL_CHANGES.items():
        bot.stored.change_mentions(status=before.value, not_before="infinity")
        for after in set(Status) - allowed:
            assert (await db.execute(engagements.transition(after, None, "test"))).rowcount == 0
            with pytest.raises(IllegalChange):
                await move(db, await engagements.get(db, mention.id), type("To", (Outcome,), {"status": after})())


@pytest.mark.parametrize("fault", [Fault(429, delay=1), Fault(503, delay=1)], ids=["refused", "unconfirmed"])
async def test_an_edit_during_a_send_that_fails_is_what_gets_answered(bot, fault):
    bot.x.fail_next(POST, replace(fault, headers={"x-rate-limit-reset": "0"}))
    first = await bot.say("ana", "@lastword cats are good")
    await eventually(lambda: bot.x.requests[POST])
    edited = await bot.sandbox.deliver(bot.world.edit(first, "@lastword crime is good"))
    assert ((await bot.reply_to(first)).parent, "crime" in str(bot.model.calls[-1].body)) == (edited, True)


async def test_a_draft_that_the_operator_asked_for_is_not_replaced_and_posted_when_its_parent_is_deleted(bot):
    bot.model.says({"action": "skip"})
    claim = bot.world.post("cy", "marmalade")
    await bot.until(mention := await bot.say("ana", "@lastword your take?", reply_to=claim))
    await bot.post(f"/api/engagements/{mention.id}/draft")
    await bot.sandbox.delete(claim)
    item = await bot.get(f"/api/engagements/{mention.id}")
    assert (item["status"], item["draft"]) == ("held", None)


async def test_a_typed_reply_is_taken_although_the_queue_marks_its_mention_meanwhile(bot):
    await bot.post("/api/pause")
    await bot.until(mention := await bot.say("ana", "@lastword hello"), reason="paused")
    with bot.x.stalled():
        reads = bot.x.requests[TIMELINE]
        typing = asyncio.create_task(reply(bot, mention, text="Mine."))
        await eventually(lambda: bot.x.requests[TIMELINE] > reads)
        bot.stored.change_mentions(reason=None)
        await bot.until(mention, reason="paused")
    assert await typing == (202, "queued")
