from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

from lastword.config.load import build_settings
from lastword.core.costs import Budget
from lastword.core.spending import Spending
from lastword.sandbox.server import POST
from tests.support.rig import eventually


async def in_use(rig):
    """The mode and the daily budget, each with where it comes from."""
    status = await rig.get("/api/status")
    return {
        "mode": (status["mode"], status["mode_source"]),
        "budget": (status["daily_budget_usd"], status["daily_budget_source"]),
    }


async def test_a_choice_applies_at_once_and_sends_nothing_that_was_held(rig, channel):
    messages = await channel(REPLY_MODE="review", DAILY_BUDGET_USD="0")
    await rig.until(first := await rig.say("ana", "@lastword hello"), reason="over_budget")
    await rig.post("/api/controls", daily_budget_usd=2.5)
    await rig.until(first, "held")

    await rig.post("/api/controls", mode="Dry run")
    assert await rig.outcome(await rig.say("bo", "@lastword hello")) == "dry_run"
    assert (await rig.api.post(f"/api/engagements/{first.id}/reply", json={})).json()["error"] == "dry_run"

    await rig.post("/api/controls", mode="auto")
    await rig.reply_to(await rig.say("cy", "@lastword hello"))
    assert (await rig.outcome(first), rig.x.requests[POST]) == ("review", 1)
    await eventually(lambda: "The operator set the mode to auto. It was dry-run." in str(messages))


async def test_the_command_stops_a_draft_that_is_being_written_and_asks_before_auto(rig, fleet):
    await rig.start(DAILY_BUDGET_USD="3")
    with rig.sandbox.llm.stalled():
        await rig.until(mention := await rig.say("ana", "@lastword hello"), "drafting")
        said = (await fleet.run("set", "mode", "review", USER="ana")).out
    assert "in place of REPLY_MODE=auto" in " ".join(said.split())
    assert "of $3.00" in said
    assert (await rig.outcome(mention), rig.x.requests[POST]) == ("review", 0)
    assert "ana, at the command line, set the mode to review" in (await rig.api.get("/controls")).text

    assert "does not support auto" in (await fleet.run("set", "mode", "auto", typed="n\n")).err
    assert "number of dollars" in (await fleet.run("set", "budget", "-5")).err
    assert await in_use(rig) == {"mode": ("review", "console"), "budget": (3, "settings")}
    assert "The mode in use is review" in (await fleet.run("doctor")).out


async def test_a_choice_holds_until_its_setting_changes_and_never_lifts_a_brake(rig):
    await rig.start(REPLY_MODE="review")
    await rig.post("/api/controls", mode="auto", daily_budget_usd="$9")
    await rig.start(REPLY_MODE="review", DAILY_BUDGET_USD="5.00")
    assert await in_use(rig) == {"mode": ("auto", "console"), "budget": (9, "console")}
    await rig.start(REPLY_MODE="review", DAILY_BUDGET_USD="2")
    assert await in_use(rig) == {"mode": ("auto", "console"), "budget": (2, "settings")}

    for brake in ("off", "dry-run"):
        await rig.start(REPLY_MODE=brake)
        refused = await rig.api.post("/api/controls", json={"mode": "auto", "daily_budget_usd": 7})
        assert refused.status_code == 409
        assert await in_use(rig) == {"mode": (brake, "settings"), "budget": (5, "settings")}
        await rig.start(REPLY_MODE="review")
        assert await in_use(rig) == {"mode": ("review", "settings"), "budget": (5, "settings")}
        await rig.post("/api/controls", mode="auto")


async def test_a_bad_value_gets_a_sentence_and_changes_nothing(bot):
    amounts = ["-1", "NaN", "1e999", "1e12", '"nan"', '"1,5"', '""']
    bodies = {f'{{"mode": "review", "daily_budget_usd": {each}}}': "number of dollars" for each in amounts}
    bodies |= {'{"mode": "fast"}': "auto, review or dry-run", '{"mode": "off"}': "pause it", "{}": "Give mode"}
    for body, words in bodies.items():
        answer = await bot.api.post("/api/controls", content=body, headers={"content-type": "application/json"})
        assert (answer.status_code, words in answer.json()["message"]) == (400, True), body
    assert await in_use(bot) == {"mode": ("auto", "settings"), "budget": (5, "settings")}


async def test_the_monthly_budget_counts_every_cost_and_stops_only_the_bot(rig, channel):
    messages = await channel(MONTHLY_BUDGET_USD="10")
    rig.stored.set_spent("overhead", 6)
    rig.stored.set_spent("companions", 4)
    await rig.until(mention := await rig.say("ana", "@lastword hello"), reason="over_budget")
    await eventually(lambda: messages)
    sent = await rig.post(f"/api/engagements/{mention.id}/reply", text="Hello from a person.")
    assert (sent["status"], len(rig.model.calls)) == ("replied", 0)
    await rig.reply_to(mention)
    assert (await rig.get("/api/status"))["spent_this_month_usd"] == pytest.approx(10.015)
    assert ["X bills inbound events" in message for message in messages] == [True]

    waiting = await rig.say("bo", "@lastword hello")
    await rig.until(waiting, reason="over_budget")
    rig.stored.start_new_budget_month()
    await rig.reply_to(waiting)


async def test_the_budget_banner_says_what_is_left_and_shows_all_spending(rig):
    await rig.start(DAILY_BUDGET_USD="1")
    rig.stored.set_spent("overhead", 2)
    rig.stored.set_spent("replies", 0.93)
    page = (await rig.api.get("/overview")).text
    assert ("The last $0.07 is kept" in page, "today comes to $2.93" in page) == (True, True)
    rig.stored.set_spent("replies", 1)
    page = (await rig.api.get("/overview")).text
    assert ("is kept" in page, "Your own replies and posts wait too" in page) == (False, True)


@pytest.mark.parametrize(("days", "heading_for"), [(range(1, 21), 60), (range(19, 21), 24), ([1], 2), ([], 0)])
def test_the_month_is_forecast_from_the_last_week(days, heading_for):
    totals = {(date(2026, 6, day), Budget.OVERHEAD): Decimal(2) for day in days}
    totals[date(2026, 5, 31), Budget.REPLIES] = Decimal(50)
    spending = Spending(datetime(2026, 6, 21, tzinfo=UTC), build_settings({}).policy, totals)
    assert round(spending.heading_for, 2) == heading_for
