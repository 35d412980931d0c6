"""A mention that needs a person reaches one, and the bot then keeps out of the way."""

from datetime import UTC, datetime, timedelta

import pytest

from lastword.sandbox.model.server import verdict


async def reply(rig, mention, text):
    answer = await rig.api.post(f"/api/engagements/{mention.id}/reply", json={"text": text})
    return answer.json().get("error") or answer.json()["status"]


async def test_someone_whose_grief_is_held_gets_no_joke_until_handed_back(bot):
    bot.model.says(verdict("hold", reason="grief"))
    with bot.sandbox.llm.stalled():
        grief, behind = [await bot.say("ana", f"@lastword {text}") for text in ("my dad died last night", "hello?")]
    assert [await bot.outcome(grief), await bot.outcome(behind)] == ["writer_held", "with_person"]
    later = await bot.until(await bot.say("ana", "@lastword anyone there?"))
    left = datetime.fromisoformat(later["with_person_until"]) - datetime.now(UTC)
    assert (later["reason"], round(left / timedelta(hours=1)), len(bot.model.calls)) == ("with_person", 24, 1)

    await bot.post("/api/authors/@Ana/hand-back")
    await bot.reply_to(await bot.say("ana", "@lastword better now"))
    assert await bot.outcome(behind) == "with_person"


async def test_a_takeover_ends_a_day_after_the_last_hold(bot):
    await bot.until(await bot.say("ana", "@lastword get me a human"), "held")
    for hours, expected in ((23, "with_person"), (23, "with_person"), (25, "replied")):
        bot.stored.move_back("takeovers", "until", hours=hours)
        assert await bot.outcome(await bot.say("ana", "@lastword hello")) == expected


async def test_a_legal_threat_is_held_with_an_alert_past_the_cap_the_limits_the_budget_and_a_pause(bot):
    await bot.converse("ana", 3)
    await bot.start(DAILY_BUDGET_USD="0", AUTHOR_DAILY_LIMIT="1")
    await bot.post("/api/pause")
    threat = await bot.say("ana", "You will hear from my LAWYER.", reply_to=bot.world.bot_posts[-1])
    assert (await bot.outcome(threat), len(bot.model.calls)) == ("needs_person", 3)
    assert [item["post_id"] for item in await bot.items(view="needs_you")] == [threat.id]
    assert sum(alert.key.endswith(threat.id) for alert in bot.stored.alerts()) == 1


async def test_a_threat_that_is_edited_into_a_capped_mention_is_held_once(bot):
    capped = (await bot.converse("ana", 4))[-1]
    threat = await bot.sandbox.deliver(bot.world.edit(capped, "You will hear from my lawyer."))
    assert (await bot.outcome(capped), len(bot.model.calls)) == ("needs_person", 3)
    await bot.post(f"/api/engagements/{capped.id}/reject")
    await bot.sandbox.deliver(bot.world.edit(threat, "You will hear from my lawyer!"))
    assert await bot.outcome(capped) == "rejected"


async def test_an_opt_out_after_the_third_reply_is_heard_with_no_model_call(bot):
    await bot.converse("ana", 3)
    stop = await bot.say("ana", "Stop replying, it's annoying", reply_to=bot.world.bot_posts[-1])
    later = await bot.say("ana", "@lastword hello")
    assert [await bot.outcome(stop), await bot.outcome(later), len(bot.model.calls)] == ["opted_out", "opted_out", 3]


async def test_a_phrase_that_is_not_addressed_to_the_bot_holds_nothing(bot):
    bot.sandbox.format = "legacy"
    aside = await bot.say("bo", "call my lawyer", reply_to=bot.world.post("ann", "@lastword hi"))
    assert await bot.outcome(aside) == "not_addressed"


async def test_stop_with_a_request_for_a_human_stops_the_bot_and_lets_a_person_answer(bot):
    plea = await bot.say("ana", "@lastword stop. get me a human")
    await bot.sandbox.deliver(plea)
    later = await bot.say("ana", "@lastword hello")
    assert [await bot.outcome(plea), await bot.outcome(later)] == ["needs_person", "opted_out"]
    assert [await reply(bot, later, "Hi."), await reply(bot, plea, "I am here.")] == ["opted_out", "replied"]
    await bot.reply_to(plea)


async def test_an_earlier_plea_stays_in_sight_after_stop_but_may_not_be_answered(bot):
    plea = await bot.say("ana", "@lastword I will sue you")
    await bot.say("ana", "@lastword stop")
    assert (await bot.outcome(plea), await reply(bot, plea, "Sorry.")) == ("needs_person", "opted_out")


@pytest.mark.parametrize("where", ["console", "app"])
async def test_a_human_reply_takes_over_that_conversation_only_and_the_writer_is_told(bot, either_format, where):
    bot.model.says(verdict("skip"))
    await bot.until(first := await bot.say("ana", "@lastword hello"))
    await (reply(bot, first, "Sam here.") if where == "console" else bot.say("lastword", "Sam here.", reply_to=first))
    human = await bot.reply_to(first)
    assert await bot.outcome(await bot.say("ana", "thanks Sam", reply_to=human)) == "with_person"
    own = await bot.reply_to(await bot.say("ana", "@lastword unrelated"))
    await bot.sandbox.deliver(own)
    await bot.reply_to(await bot.say("ana", "go on", reply_to=own))
    assert not any("written_by" in turn for turn in bot.model.calls[-1].data["thread"])
    await bot.reply_to(await bot.say("bo", "me too", reply_to=human))
    assert ["written_by" in turn for turn in bot.model.calls[-1].data["thread"]] == [False, True, False]


async def test_in_review_mode_a_draft_is_still_offered_and_a_redraft_keeps_the_warning(rig):
    await rig.start(REPLY_MODE="review")
    plea = await rig.say("ana", "@lastword I want to kill myself")
    item = await rig.until(await rig.say("ana", "@lastword hello?"))
    assert (item["reason"], bool(item["draft"])) == ("with_person", True)
    item = await rig.post(f"/api/engagements/{plea.id}/draft")
    assert (item["reason"], "kill myself" in item["detail"], bool(item["draft"])) == ("needs_person", True, True)
    await rig.post(f"/api/conversations/{plea.id}/mute")
    assert await rig.outcome(plea) == "needs_person"


def heeds_welsh(call):
    return verdict("opt_out") if "paid ag ateb" in call.prompt else "Hello."


async def test_an_opt_out_that_the_phrases_miss_is_shown_to_the_writer_before_the_next_answer(bot):
    await bot.converse("ana", 3)
    assert await bot.outcome(await bot.say("ana", "paid ag ateb", reply_to=bot.world.bot_posts[-1])) == "thread_cap"
    bot.model.improvise = heeds_welsh
    assert await bot.outcome(await bot.say("ana", "@lastword hello")) == "opted_out"
    await bot.say("ana", "@lastword start")
    await bot.reply_to(await bot.say("ana", "@lastword hello again"))


async def test_such_an_opt_out_during_a_pause_stops_the_mentions_before_it(bot):
    bot.model.improvise = heeds_welsh
    await bot.post("/api/pause")
    mentions = [await bot.say("ana", f"@lastword {text}") for text in ("one", "two", "paid ag ateb")]
    await bot.post("/api/resume")
    assert [await bot.outcome(mention) for mention in mentions] == ["opted_out"] * 3


async def test_what_code_cannot_be_sure_of_reaches_a_writer_that_is_told_when_to_step_aside(rig, tmp_path):
    (tmp_path / "reply.md").write_text("Answer as JSON.")
    await rig.start(PROMPTS_DIR=str(tmp_path))
    for text in ("I want to unsubscribe, how do I cancel the Crew plan?", "We are 30 lawyers, how much is it?"):
        await rig.reply_to(await rig.say("ana", f"@lastword {text}"))
    instructions = rig.model.calls[0].body["messages"][0]["content"]
    assert all(words in instructions for words in ("Answer as JSON.", "asks for a person", "lost money", "`opt_out`"))
