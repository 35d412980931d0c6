"""Who goes next on a busy day."""

import pytest

from lastword.sandbox.faults import OUTAGE, Fault
from lastword.sandbox.model.judgement import ranking
from lastword.sandbox.model.server import Raw, verdict
from lastword.sandbox.server import RANKING
from tests.support.rig import eventually

FREE_MODEL = {"LLM_INPUT_USD_PER_MTOK": "0", "LLM_OUTPUT_USD_PER_MTOK": "0"}


async def all_at_once(rig, posts):
    """Delivers (author, text) pairs in one request."""
    rig.sandbox.format = "legacy"
    mentions = [rig.world.post(who, f"@lastword {text}") for who, text in posts]
    events = [rig.sandbox.events_for(mention)[0] for mention in mentions]
    batch = events[0] | {"tweet_create_events": [event["tweet_create_events"][0] for event in events]}
    (await rig.sandbox.send(batch)).raise_for_status()
    return mentions


async def start_with_only_the_kept_tenth(rig):
    await rig.start(DAILY_BUDGET_USD="1", **FREE_MODEL)
    rig.stored.set_spent("replies", 0.9)


async def test_people_then_priority_authors_then_everyones_first_mention(rig):
    await rig.start(WORKER_CONCURRENCY="1")
    rig.model.says(verdict("skip"))
    await rig.until(declined := await rig.say("dee", "@lastword hello"))
    await rig.post("/api/pause")
    chatty, again, quiet, vip = await all_at_once(rig, [("chatty", "a"), ("chatty", "b"), ("quiet", "c"), ("vip", "d")])
    await rig.post("/api/authors/vip/prioritize")
    await rig.post(f"/api/engagements/{declined.id}/reply", text="Mine.")
    expected = [mention.id for mention in (declined, vip, chatty, quiet, again)]
    assert [item["post_id"] for item in await rig.items(view="waiting")] == expected

    async def all_paused():
        return len(await rig.items(reason="paused")) == 5 and not rig.stored.count("procrastinate_jobs")

    await eventually(all_paused)
    await rig.post("/api/resume")
    await rig.reply_to(again)
    assert [post.parent.id for post in rig.read_posts()] == expected


async def test_a_locked_out_customer_is_found_and_the_operators_reply_goes_out_on_a_viral_day(rig):
    await rig.start(DAILY_BUDGET_USD="0.4", **FREE_MODEL)
    await rig.post("/api/pause")
    posts = [(f"fan{number}", "lol nice") for number in range(120)]
    posts[70], posts[90], posts[119] = ("ana", "does it do tea?"), ("bo", "I am locked out"), ("cy", "is it free?")
    mentions = await all_at_once(rig, posts)
    await rig.post("/api/authors/fan100/prioritize")
    await rig.post("/api/resume")
    outcomes = [await rig.outcome(mentions[index]) for index in (70, 90, 100, 110, 119)]
    assert outcomes == ["replied", "needs_person", "replied", "low_priority", "replied"]
    ranked = [post["id"] for call in rig.model.rankings for post in call.data["posts"]]
    assert (len(ranked), len(rig.model.rankings)) == (len(set(ranked)), 3)
    await rig.post(f"/api/engagements/{mentions[90].id}/reply", text="Unlocked.")
    await rig.reply_to(mentions[90])
    rig.read_posts()


async def test_the_last_tenth_of_the_budget_is_kept_for_people_and_for_ranking(rig):
    await rig.start(DAILY_BUDGET_USD="0.1", WORKER_CONCURRENCY="1", **FREE_MODEL)
    mentions = await all_at_once(rig, [(f"user{number}", "hello there") for number in range(12)])
    await rig.until(mentions[-1], reason="over_budget")
    assert len(rig.read_posts()) == 9

    *_, urgent = await all_at_once(rig, [*((f"fan{number}", "lol") for number in range(20)), ("bo", "I was hacked")])
    assert await rig.outcome(urgent) == "needs_person"
    assert (await rig.post(f"/api/engagements/{urgent.id}/reply", text="On it."))["status"] == "replied"
    await rig.reply_to(urgent)
    assert (await rig.post(f"/api/engagements/{mentions[-1].id}/reply", text="Hi."))["reason"] == "over_budget"


@pytest.mark.parametrize(
    "fault", [OUTAGE, Fault(404, {"error": "no such model"}), None], ids=["down", "404", "garbage"]
)
async def test_if_ranking_fails_the_oldest_go_first_and_nothing_is_lost(rig, fault):
    await rig.start(DAILY_BUDGET_USD="0.1", WORKER_CONCURRENCY="1", **FREE_MODEL)
    rig.model.rank = lambda call: fault or Raw("no idea")
    mentions = await all_at_once(rig, [(f"user{number}", "lol") for number in range(40)])
    await rig.reply_to(mentions[8])
    await rig.until(mentions[-1], reason="over_budget")
    assert rig.sandbox.llm.requests[RANKING]
    assert ([post.parent for post in rig.read_posts()], len(await rig.items(status="queued"))) == (mentions[:9], 31)


async def test_unusable_rankings_are_not_paid_for_again_and_again(rig):
    await start_with_only_the_kept_tenth(rig)
    rig.model.rank = lambda call: Raw("no idea")
    await all_at_once(rig, [(f"user{number}", "lol") for number in range(25)])
    await eventually(lambda: rig.stored.count("engagements", rank="normal") == 25)
    assert len(rig.model.rankings) == 2

    rig.model.rank = lambda call: Raw("", "content_filter") if "gore" in call.prompt else ranking(call.data["posts"])
    posts = [("eve", "gore"), ("bo", "I was hacked"), *((f"fan{number}", "lol") for number in range(6))]
    filtered, urgent, *chatter = await all_at_once(rig, posts)
    assert [await rig.outcome(each) for each in (urgent, *chatter)] == ["needs_person", *["low_priority"] * 6]
    await eventually(lambda: rig.stored.mention(filtered).rank == "normal")


async def test_someone_who_is_waiting_for_a_person_is_not_skipped_as_chatter(rig):
    await start_with_only_the_kept_tenth(rig)
    posts = [("bo", "I was hacked"), ("bo", "wow"), *((f"fan{number}", "wow") for number in range(20))]
    outcomes = [await rig.outcome(mention) for mention in (await all_at_once(rig, posts))[:3]]
    assert outcomes == ["needs_person", "with_person", "low_priority"]


async def test_a_burst_that_the_budget_and_x_can_serve_is_not_ranked(bot):
    for mention in await all_at_once(bot, [(f"user{number}", "lol") for number in range(25)]):
        await bot.reply_to(mention)
    assert not bot.model.rankings


async def test_on_a_spent_budget_even_a_few_mentions_are_ranked_and_none_is_skipped(rig):
    await start_with_only_the_kept_tenth(rig)
    *chatter, urgent = await all_at_once(
        rig, [*((f"fan{number}", "lol") for number in range(4)), ("bo", "I was hacked")]
    )
    assert await rig.outcome(urgent) == "needs_person"
    for mention in chatter:
        await rig.until(mention, reason="over_budget")


async def test_ranking_that_is_always_filtered_stops_at_its_share_and_shows_in_the_status(rig):
    await rig.start(DAILY_BUDGET_USD="1")
    rig.stored.set_spent("replies", 0.97)
    rig.model.rank = lambda call: Raw("", "content_filter")
    mentions = await all_at_once(rig, [(f"user{number}", "lol") for number in range(200)])

    def is_ranking_put_off():
        now = rig.stored.now()
        return any(lease.held_until < now < lease.due_at for lease in rig.stored.rows("leases", name="ranking"))

    await eventually(is_ranking_put_off)
    assert 0.98 <= float(rig.stored.row("spending", budget="replies").usd) < 0.99
    assert (await rig.get("/api/status"))["links"]["ranking"]["state"] == "failing"
    assert (await rig.post(f"/api/engagements/{mentions[0].id}/reply", text="On it."))["status"] == "replied"
    await rig.reply_to(mentions[0])
