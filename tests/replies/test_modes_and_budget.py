import asyncio

import pytest

from lastword.sandbox.faults import OUTAGE
from lastword.sandbox.server import POST, TIMELINE
from tests.support.rig import assert_has, eventually


@pytest.mark.parametrize(
    ("mode", "status", "reason"), [("review", "held", "review"), ("dry-run", "skipped", "dry_run")]
)
async def test_review_and_dry_run_store_the_draft_and_post_nothing(rig, mode, status, reason):
    await rig.start(REPLY_MODE=mode)
    rig.model.says("Noted.")
    item = await rig.until(await rig.say("ana", "@lastword hello"))
    assert_has(item, status=status, reason=reason, draft="Noted.")
    assert rig.x.requests[POST] == 0


async def test_the_mode_is_checked_again_before_a_resend(bot):
    bot.x.fail_next(POST, OUTAGE)
    bot.x.fail_all(TIMELINE, OUTAGE)
    mention = await bot.say("ana", "@lastword hello")
    await bot.until(mention, reason="unconfirmed")
    await bot.start(REPLY_MODE="dry-run")
    bot.x.mend()
    assert (await bot.outcome(mention), bot.x.requests[POST]) == ("dry_run", 1)


async def test_a_pause_during_drafting_keeps_the_draft_and_outlives_a_restart(bot):
    with bot.sandbox.llm.stalled():
        mention = await bot.say("ana", "@lastword hello")
        await bot.until(mention, "drafting")
        await bot.post("/api/pause")
    draft = (await bot.until(mention, "queued", "paused"))["draft"]
    await bot.start()
    await bot.until(later := await bot.say("bo", "@lastword hello"), "queued", "paused")
    assert (bot.x.requests[POST], len(bot.model.calls)) == (0, 1)
    await bot.post("/api/resume")
    await bot.reply_to(later)
    assert (await bot.reply_to(mention)).body == draft


async def test_a_mention_that_waits_too_long_ends_as_too_old(rig):
    await rig.start(MAX_MENTION_AGE_HOURS="0.0006")
    await rig.post("/api/pause")
    assert await rig.outcome(await rig.say("ana", "@lastword hello")) == "too_old"


async def test_at_the_budget_mentions_wait_and_the_overshoot_is_the_work_in_flight(rig):
    free_model = {"LLM_INPUT_USD_PER_MTOK": "0", "LLM_OUTPUT_USD_PER_MTOK": "0", "WORKER_CONCURRENCY": "3"}
    await rig.start(DAILY_BUDGET_USD="0.05", **free_model)
    mentions = await asyncio.gather(*(rig.say(f"user{n}", "@lastword hello") for n in range(20)))

    async def settled():
        return all(item["status"] == "replied" or item["reason"] == "over_budget" for item in await rig.items())

    await eventually(settled)
    assert 5 <= len(rig.world.bot_posts) <= 7
    spent = (await rig.get("/api/status"))["spent_today_usd"]
    assert (spent["replies"], spent["overhead"]) == pytest.approx((len(rig.world.bot_posts) * 0.01, 20 * 0.005))

    rig.stored.start_new_budget_day()
    await eventually(lambda: len(rig.world.bot_posts) >= 10)
    await rig.start(**free_model)
    for mention in mentions:
        await rig.reply_to(mention)
    assert len(rig.model.calls) == 20


async def test_the_models_tokens_are_charged_at_the_operators_prices(rig):
    await rig.start(LLM_INPUT_USD_PER_MTOK="100", LLM_OUTPUT_USD_PER_MTOK="1000")
    await rig.reply_to(mention := await rig.say("ana", "@lastword hello"))
    item = await rig.until(mention)
    units = {cost["item"]: cost["units"] for cost in item["costs"]}
    assert item["cost_usd"] == pytest.approx(0.015 + units["model_input"] / 10_000 + units["model_output"] / 1000)


async def test_model_calls_that_time_out_count_against_the_budget(rig):
    await rig.start(LLM_TIMEOUT_SECONDS="0.5", DAILY_BUDGET_USD="0.001")
    with rig.sandbox.llm.stalled():
        item = await rig.until(await rig.say("ana", "@lastword hello"), reason="over_budget")
    assert [cost["item"] for cost in item["costs"] if cost["item"].startswith("model")] == ["model_timeout"]


@pytest.mark.parametrize("mode", ["review", "dry-run"])
async def test_drafts_that_are_not_sent_cannot_let_one_person_spend_the_budget(rig, mode):
    await rig.start(REPLY_MODE=mode, AUTHOR_DAILY_LIMIT="1", LLM_INPUT_USD_PER_MTOK="1000")
    assert await rig.outcome(await rig.say("eve", "@lastword hello")) == mode.replace("-", "_")
    assert await rig.outcome(await rig.say("eve", "@lastword again")) == "author_limit"


async def test_one_person_cannot_fill_the_inbox_with_held_drafts(rig):
    await rig.start(REPLY_MODE="review")
    outcomes = [await rig.outcome(await rig.say("eve", f"@lastword {number}")) for number in range(21)]
    assert outcomes == ["review"] * 20 + ["author_limit"]
