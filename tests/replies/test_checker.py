"""In the pipeline, no draft is posted by the bot until the checker has passed it."""

import pytest

from lastword.sandbox.faults import OUTAGE, Fault, problem
from lastword.sandbox.model.judgement import hold
from lastword.sandbox.model.server import Raw, verdict
from lastword.sandbox.server import CHECK, POST
from tests.support.rig import eventually


@pytest.mark.parametrize("mode", ["auto", "review", "dry-run"])
async def test_a_hold_keeps_the_draft_and_shows_the_reason_in_every_mode(rig, mode):
    await rig.start(REPLY_MODE=mode, CHECK_MODEL="careful")
    rig.model.says("Something cruel.")
    rig.model.checker_says(hold("It mocks them."))
    item = await rig.until(await rig.say("ana", "@lastword hello"))
    assert (item["reason"], item["draft"], item["detail"]) == ("checker_held", "Something cruel.", "It mocks them.")
    assert (rig.model.checks[0].body["model"], item["with_person_until"]) == ("careful", None)
    units = sum(len(str(call.body)) // 4 for call in (rig.model.calls[0], rig.model.checks[0]))
    assert {cost["item"]: cost["units"] for cost in item["costs"]}["model_input"] == pytest.approx(units, rel=0.1)


async def test_what_a_person_approved_or_typed_is_not_checked(bot):
    bot.model.checker_says(hold("No."), hold("No."))
    for who, body in (("ana", {}), ("bo", {"text": "Mine."})):
        await bot.until(mention := await bot.say(who, "@lastword hello"), "held")
        await bot.post(f"/api/engagements/{mention.id}/reply", **body)
        await bot.reply_to(mention)
    assert len(bot.model.checks) == 2


async def test_while_the_checker_is_down_the_draft_waits_and_is_neither_rewritten_nor_checked_twice(bot):
    bot.sandbox.llm.fail_all(CHECK, OUTAGE)
    mention = await bot.say("ana", "@lastword hello")
    await eventually(lambda: bot.sandbox.llm.requests[CHECK] > 9)
    draft = (await bot.until(mention, "queued", "retrying"))["draft"]
    assert ((await bot.get("/api/status"))["links"]["checker"]["state"], bot.x.requests[POST]) == ("failing", 0)
    bot.x.fail_next(POST, OUTAGE)
    bot.sandbox.llm.mend()
    assert ((await bot.reply_to(mention)).body, len(bot.model.calls), len(bot.model.checks)) == (draft, 1, 1)


@pytest.mark.parametrize("bad", [Raw("pass"), Raw("{}"), {"verdict": "probably"}, Fault(400, {"error": "no"})])
async def test_a_bad_answer_is_never_a_pass(bot, bad):
    bot.model.judge = lambda call: bad
    item = await bot.until(await bot.say("ana", "@lastword hello"))
    assert (item["reason"], bool(item["draft"]), len(bot.model.calls)) == ("checker_held", True, 1)


async def test_a_draft_from_before_the_checker_was_on_is_checked_before_it_goes(rig):
    await rig.start(CHECK_DRAFTS="off")
    rig.x.fail_next(POST, Fault(429, headers={"x-rate-limit-reset": "9999999999"}))
    await rig.until(mention := await rig.say("ana", "@lastword hello"), reason="rate_limited")
    assert not rig.model.checks
    await rig.stop()
    rig.stored.lift_halts()
    rig.stored.make_mentions_due()
    rig.model.checker_says(hold("No."))
    await rig.start()
    assert await rig.outcome(mention) == "checker_held"


async def test_a_capped_or_declined_mention_costs_no_check(bot):
    await bot.converse("ana", 4)
    bot.model.says(verdict("skip"))
    await bot.until(await bot.say("bo", "@lastword spam"))
    assert (len(bot.model.calls), len(bot.model.checks), len(bot.model.rankings)) == (4, 3, 0)


async def test_a_pass_does_not_cover_an_edit_that_came_before_a_retry(bot):
    bot.x.fail_next(POST, problem(403, "Forbidden"))
    await bot.until(mention := await bot.say("ana", "@lastword my dog is asleep"), reason="x_refused")
    await bot.sandbox.deliver(bot.world.edit(mention, "@lastword my dog has died"))
    bot.model.checker_says(hold("It jokes at grief."))
    await bot.post(f"/api/engagements/{mention.id}/retry")
    assert (await bot.outcome(mention), "has died" in bot.model.checks[-1].prompt) == ("checker_held", True)
