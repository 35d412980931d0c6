import pytest

from lastword.sandbox.model.server import verdict


async def test_lists_are_filtered_and_paged_newest_first(bot):
    bot.model.improvise = lambda call: verdict("skip") if "spam" in call.mention else bot.model.filler(call)
    said = [await bot.say(who, f"@lastword {text}") for who in ("ana", "Bo", "cy") for text in ("hello", "spam")]
    assert [await bot.outcome(post) for post in said] == ["replied", "writer_declined"] * 3

    first = await bot.get("/api/engagements", limit=4)
    await bot.reply_to(await bot.say("dee", "@lastword late"))
    second = await bot.get("/api/engagements", limit=4, cursor=first["next"])
    assert [item["post_id"] for item in first["items"] + second["items"]] == [post.id for post in reversed(said)]
    assert second["next"] is None

    (item,) = await bot.items(author="@BO", status="skipped", reason="writer_declined", cursor="")
    assert (item["post_id"], item["author"], item["text"]) == (said[3].id, "Bo", "@lastword spam")
    assert item["explanation"] == "The writer chose not to answer."


async def test_one_engagement_shows_its_thread_cap_history_and_cost(bot):
    item = await bot.until((await bot.converse("ana", 3))[-1])
    assert [turn["is_bot"] for turn in item["thread"]] == [False, True, False, True, False]
    assert item["cap"] | {"agent_replies": 2, "force_close": True, "summary": "reply 3 of 3, closing"} == item["cap"]
    steps = [(step["status"], step["actor"]) for step in item["history"]]
    assert steps == [("queued", "webhook"), ("drafting", "bot"), ("posting", "bot"), ("replied", "bot")]
    assert [cost["item"] for cost in item["costs"]] == ["post_event", "model_input", "model_output", "reply"]


@pytest.mark.parametrize(
    "query", ["status=nope", "reason=nope", "cursor=x", "cursor=" + "9" * 30, "limit=0", "author=a%00b", "statsu=held"]
)
async def test_a_bad_filter_is_a_400_that_names_it(bot, query):
    answer = await bot.api.get(f"/api/engagements?{query}")
    assert answer.status_code == 400
    assert answer.json()["message"].startswith(query.partition("=")[0])


@pytest.mark.parametrize("post_id", ["123", "a%00b", "9" * 99])
async def test_an_unknown_id_is_a_404(bot, post_id):
    answer = await bot.api.get(f"/api/engagements/{post_id}")
    assert (answer.status_code, answer.json()["error"]) == (404, "not_found")


async def test_metrics_describe_the_whole_bot(bot):
    await bot.converse("ana", 4)
    await bot.post("/api/pause")
    lines = (await bot.api.get("/metrics")).text.splitlines()
    assert 'lastword_engagements{reason="thread_cap",status="skipped"} 1.0' in lines
    assert "lastword_paused 1.0" in lines
    assert (await bot.sandbox.http.get(f"{bot.url}/metrics")).status_code == 401
