import asyncio

import pytest

from lastword.assistant import briefing
from lastword.sandbox.faults import NO_CREDITS, OUTAGE, Fault, problem
from lastword.sandbox.model.server import verdict
from lastword.sandbox.server import MENTIONS, POST
from tests.support.rig import eventually


def texts(posts):
    return [post["text"] for post in posts]


async def test_the_briefing_survives_its_sources_and_puts_the_new_first(app, monkeypatch):
    await app.restart(X_CLIENT_ID="")
    app.model.says(verdict("hold"))
    await app.until(await app.say("ana", "@lastword help"))
    mentions, bookmarks, notable, needs = (await app.tool("briefing"))["sections"]
    assert (texts(mentions["items"]), texts(needs["items"])) == (["@lastword help"], ["@lastword help"])
    assert ("lastword auth login" in bookmarks["note"], "lastword track" in notable["note"]) == (True, True)

    monkeypatch.setattr(briefing, "SOURCE_TIMEOUT_SECONDS", 1)
    app.x.fail_next(MENTIONS, Fault(delay=2))
    assert "took too long" in await app.ask("What's new?")
    monkeypatch.undo()
    app.world.post("bo", "@lastword later")
    items = (await app.tool("briefing"))["sections"][0]["items"]
    assert [(item["author"], item["new"]) for item in items] == [("bo", True), ("ana", False)]
    assert len(app.model.calls) == 1


async def test_the_briefing_says_when_mentions_wait_and_no_worker_runs(app):
    await app.post("/api/pause")
    await app.until(await app.say("ana", "@lastword hello"), reason="paused")
    await app.restart(REPLY_MODE="off")
    app.stored.last_worked_ago("worker", minutes=1)
    assert "Failing: worker." in (await app.tool("briefing"))["sections"][-1]["note"]


@pytest.mark.parametrize(
    ("settings", "fault", "note"),
    [
        ({"DAILY_BUDGET_USD": "0"}, None, "1 mention is waiting because the budget is spent."),
        ({}, NO_CREDITS, "Halted: posting."),
        ({}, OUTAGE, "Failing: posting."),
    ],
)
async def test_the_briefing_says_what_keeps_the_bot_from_answering(app, settings, fault, note):
    async def needs_you():
        return (await app.tool("briefing"))["sections"][-1]["note"]

    async def is_told():
        return note in await needs_you()

    await app.restart(**settings)
    assert await needs_you() == "Nothing needs you."
    if fault:
        app.x.fail_all(POST, fault)
    await app.say("ana", "@lastword hello")
    await eventually(is_told)


async def test_every_hold_is_counted_urgent_ones_lead_and_the_others_are_new_until_they_are_shown(app):
    await app.restart(REPLY_MODE="review")
    await app.until(await app.say("ana", "@lastword get me a human"))
    await app.tool("briefing")
    for draft in [await app.say(f"user{number}", "@lastword hello") for number in range(11)]:
        await app.until(draft)
    new = []
    for _ in range(7):
        mentions, *_, needs = (await app.tool("briefing"))["sections"]
        assert (needs["items"][0]["author"], needs["more"], needs["moreIsExact"]) == ("ana", 9, True)
        new += [item["author"] for item in needs["items"] if item["new"]]
    assert new == [f"user{number}" for number in reversed(range(11))]
    assert {item["note"] for item in mentions["items"]} == {"The draft is waiting for approval."}
    assert "and at least 7 more" in await app.ask("what's new?")


async def test_a_fresh_briefing_is_reused_for_nothing_and_only_what_failed_or_is_free_is_read_again(app):
    async def load(reuse="true"):
        return (await app.api.post("/api/assistant/briefing", params={"reuse": reuse})).json()

    async def spent():
        return (await app.get("/api/status"))["spent_today_usd"]["companions"]

    await app.restart(REPLY_MODE="review")
    await app.until(mention := await app.say("ana", "@lastword hello"))
    app.sandbox.feeds.bookmarks.append(app.world.post("bo", "worth keeping"))
    app.x.fail_next(MENTIONS, problem(403, "Forbidden"))
    first, second, third = await asyncio.gather(load(), load(), load())
    assert sorted(len(each["sections"][0]["items"]) for each in (first, second, third)) == [0, 1, 1]
    price = await spent()

    await app.post(f"/api/engagements/{mention.id}/reject")
    mentions, bookmarks, _, needs = (again := await load())["sections"]
    assert (mentions["items"][0]["note"], needs["items"]) == ("The operator rejected it.", [])
    assert (bookmarks["items"][0]["new"], again["refreshUsd"], await spent()) == (True, price, price)
    assert (await load("false"))["sections"][1]["items"][0]["new"] is False
    assert await spent() == pytest.approx(2 * price)

    await app.restart(FEED_FRESH_MINUTES="0.000001")
    await load(), await load()
    assert await spent() == pytest.approx(4 * price)


async def test_a_held_standalone_post_is_shown_as_yours_and_not_as_someone_called_operator(app):
    await app.post("/api/posts/drafts", topic="spring", count=1)
    await app.restart(REPLY_MODE="review")
    await app.until(await app.say("operator", "@lastword hello"), "held")
    items = (await app.tool("briefing"))["sections"][-1]["items"]
    assert [(item["author"], item["text"]) for item in items] == [("operator", "@lastword hello"), (None, "spring")]
    said = await app.ask("What's new?")
    assert "- You: spring" in said
    assert "- @operator: @lastword hello" in said
