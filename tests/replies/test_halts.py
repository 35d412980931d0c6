"""A fault of the account's keeps the queue, whatever its wording, and lifts only when the failed thing works again."""

import asyncio
import json
import random

import pytest

from lastword.sandbox.faults import NO_CREDITS, OUTAGE, Fault, problem
from lastword.sandbox.model.server import Raw, verdict
from lastword.sandbox.server import CHAT, POST
from tests.support.rig import assert_has, eventually


def refusal(status, message):
    return Fault(status, {"error": {"message": message}})


def completion(finish_reason="stop", **message):
    return Fault(200, {"choices": [{"message": message, "finish_reason": finish_reason}]})


async def from_strangers(rig, count):
    return await asyncio.gather(*(rig.say(f"user{number}", "@lastword hello") for number in range(count)))


async def all_halted(rig, count):
    async def halted():
        return len(await rig.items(status="queued", reason="halted")) == count

    await eventually(halted)
    return (await rig.get("/api/status"))["barriers"][0]["detail"]


async def probe_once(rig, traffic, endpoint):
    before = traffic.requests[endpoint]
    await rig.post("/api/check")
    await eventually(lambda: traffic.requests[endpoint] > before)


@pytest.mark.parametrize(
    ("answer", "quoted"),
    [
        (refusal(400, "Unsupported parameter: max_tokens"), "Unsupported parameter"),
        (refusal(400, "Your credit balance is too low"), "credit balance"),
        (refusal(403, "The moon is in the wrong house"), "wrong house"),
        (Raw("", "length"), "LLM_MAX_TOKENS"),
    ],
    ids=["parameter", "balance", "never seen", "unusable answers"],
)
async def test_a_model_that_refuses_everyone_halts_and_keeps_the_queue(bot, answer, quoted):
    bot.model.improvise = lambda call: answer if "response_format" in call.body else "A probe that is too simple."
    early = await bot.say("early", "@lastword hello")
    assert await bot.outcome(early) == "writer_failed"
    mentions = [early, *await from_strangers(bot, 5)]
    assert quoted in await all_halted(bot, 6)
    await probe_once(bot, bot.sandbox.llm, CHAT)
    await all_halted(bot, 6)

    bot.model.improvise = bot.model.filler
    await bot.post("/api/check")
    for mention in mentions:
        await bot.reply_to(mention)


async def test_a_few_mentions_that_the_model_refuses_fail_without_stopping_the_others(bot):
    bot.model.improvise = lambda c: refusal(400, "Too long") if "poison" in c.mention else bot.model.filler(c)
    poisons = await asyncio.gather(*(bot.say(f"eve{number}", "@lastword poison") for number in range(3)))

    async def all_failed():
        return len(await bot.items(status="failed")) == len(poisons) and not (await bot.get("/api/status"))["halted"]

    await eventually(all_failed)
    await bot.reply_to(await bot.say("ana", "@lastword hello"))


async def test_x_refusing_every_post_gives_none_up_and_halts_until_a_post_goes_through(bot):
    numbers = iter(range(1000))
    bot.x.fail_next(POST, *(problem(403, "Forbidden", f"Case A{next(numbers)}: no posts today.") for _ in range(99)))
    mentions = await from_strangers(bot, 8)
    assert "no posts today" in await all_halted(bot, 8)
    for _ in range(2):
        await probe_once(bot, bot.x, POST)
        await all_halted(bot, 8)
    assert (await bot.get("/api/status"))["halted"]

    bot.x.mend()
    await bot.post("/api/check")
    for mention in mentions:
        await bot.reply_to(mention)
    assert len(bot.model.calls) == 8


async def test_refusals_that_differ_are_each_mentions_own(bot):
    bot.x.fail_next(POST, *(problem(403, "Forbidden", word) for word in ("One", "Two", "Three", "Four", "Five", "Six")))
    assert [await bot.outcome(mention) for mention in await from_strangers(bot, 6)] == ["x_refused"] * 6


async def test_mentions_that_x_keeps_refusing_halt_the_bot_only_once(bot):
    refused = problem(403, "Forbidden", "Odd.")
    bot.x.fail_all(POST, refused)
    unwanted = await from_strangers(bot, 5)
    await all_halted(bot, 5)
    bot.x.fail_next(POST, Fault())
    await bot.until(wanted := await bot.say("ana", "@lastword hello"), reason="halted")
    await bot.post("/api/check")
    await bot.reply_to(wanted)
    assert [await bot.outcome(mention) for mention in unwanted] == ["x_refused"] * 5
    assert not (await bot.get("/api/status"))["halted"]


async def test_the_mention_that_tests_a_halt_is_drafted_once_however_slow_the_model_is(bot):
    bot.x.fail_all(POST, problem(403, "Forbidden", "Odd."))
    await from_strangers(bot, 5)
    await all_halted(bot, 5)
    await bot.until(mention := await bot.say("ana", "@lastword my turn"), reason="halted")
    bot.x.mend()
    bot.sandbox.llm.latency = 0.5
    await bot.post("/api/check")
    await bot.reply_to(mention)
    await eventually(lambda: len(bot.read_posts()) == 6)
    assert [call.mention for call in bot.model.calls].count("@lastword my turn") == 1


async def test_a_halt_that_a_post_met_is_not_lifted_by_a_read(bot):
    bot.x.fail_all(POST, NO_CREDITS)
    mentions = [await bot.say("ana", "@lastword hello")]
    await all_halted(bot, 1)
    mentions.append(await bot.say("bo", "@lastword hello"))
    await probe_once(bot, bot.x, POST)
    await all_halted(bot, 2)
    assert (bot.x.requests[POST], len(bot.model.calls)) == (2, 1)
    bot.x.mend()
    await bot.post("/api/check")
    for mention in mentions:
        await bot.reply_to(mention)


async def test_no_mention_fails_while_most_model_calls_meet_an_outage(bot):
    dice = random.Random(1)
    bot.model.improvise = lambda call: OUTAGE if dice.random() < 0.8 else bot.model.filler(call)
    assert {await bot.outcome(mention) for mention in await from_strangers(bot, 24)} == {"replied"}


async def test_the_text_parts_of_a_list_are_the_answer(bot):
    answer = json.dumps(verdict("reply", "In parts."))
    thinking = {"type": "thinking", "thinking": [{"type": "text", "text": '{"action": "skip"}'}]}
    bot.model.says(completion(content=[thinking, *({"type": "text", "text": t} for t in (answer[:9], answer[9:]))]))
    assert (await bot.reply_to(await bot.say("ana", "@lastword hello"))).body == "In parts."


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (completion(content=None, refusal="I cannot help."), "I cannot help."),
        (completion("content_filter", content=json.dumps(verdict("reply", "Half a"))), "content filter"),
    ],
    ids=["refusal", "filter"],
)
async def test_a_model_that_declines_is_asked_once_and_the_mention_is_held(bot, answer, cause):
    bot.model.says(answer)
    item = await bot.until(await bot.say("ana", "@lastword hello"))
    assert_has(item, reason="writer_held", draft=None)
    assert cause in item["detail"]
    assert len(bot.model.calls) == 1
