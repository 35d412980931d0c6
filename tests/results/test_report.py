import json
from datetime import UTC, datetime, timedelta

import pytest

from lastword.results.readiness import Readiness
from lastword.sandbox.faults import rate_limit
from lastword.sandbox.model.judgement import hold
from lastword.sandbox.model.server import verdict
from lastword.sandbox.server import POST

COUNTS = ("replies", "likes", "reply_backs", "approved_unchanged", "edited", "rejected", "checker_held", "retracted")


def midnight_passes(rig):
    """Nothing can move the clock, so all that has happened so far is put late on yesterday's evening."""
    moment = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0) - timedelta(hours=2)
    for mention in rig.stored.rows("engagements"):
        times = {"received_at": moment, "changed_at": moment, "sent_at": moment if mention.sent_at else None}
        history = json.dumps([entry | {"at": moment.isoformat()} for entry in mention.history])
        rig.stored.change("engagements", {"post_id": mention.post_id}, history=history, **times)
    rig.stored.start_new_budget_day()


async def held(rig, who):
    await rig.until(mention := await rig.say(who, "@lastword hello"), "held")
    return mention


async def send(rig, mention, **body):
    await rig.post(f"/api/engagements/{mention.id}/reply", **body)
    return await rig.reply_to(mention)


def counts(figures):
    return {name: figures[name] for name in COUNTS if figures[name]}


async def test_a_worked_example_that_crosses_midnight(rig):
    await rig.start(REPLY_MODE="review")
    ana, bo, cy, di, ed, flo = [await held(rig, who) for who in ("ana", "bo", "cy", "di", "ed", "flo")]
    rig.model.checker_says(hold("It mocks them."))
    gil = await held(rig, "gil")
    # Yesterday: Ana's and Ed's drafts are approved, Bo's is edited, Cy's is rejected and the checker holds Gil's.
    to_ana, to_bo, _ = await send(rig, ana), await send(rig, bo, text="My own words."), await send(rig, ed)
    await rig.post(f"/api/engagements/{cy.id}/reject")
    midnight_passes(rig)

    # Today: Di's draft goes from the editor untouched, Gil's is approved, Flo's is rejected and Ed's is replaced.
    await send(rig, di, text=(await rig.until(di))["draft"])
    await send(rig, gil)
    await rig.post(f"/api/engagements/{flo.id}/reject")
    await rig.post(f"/api/engagements/{ed.id}/retract", text="What I meant.")
    await rig.until(ed, "replied")
    rig.read_posts()
    # Ana answers yesterday's reply. Her mention gets no draft, so rejecting it says nothing about the writer.
    await rig.post("/api/pause")
    answer = await rig.say("ana", "ha, true", reply_to=to_ana)
    await rig.until(answer, reason="paused")
    await rig.post(f"/api/engagements/{answer.id}/reject")
    to_ana.likes, to_bo.likes = 7, 1
    await rig.site.bot.reactions.read_if_due()
    rig.stored.clear("spending")
    rig.stored.set_spent("replies", 9, days_ago=2)
    rig.stored.set_spent("replies", 0.05, days_ago=1)
    rig.stored.set_spent("overhead", 0.03, days_ago=1)
    rig.stored.set_spent("replies", 0.06)
    rig.stored.set_spent("companions", 1)

    report = await rig.get("/api/report", days=2)
    yesterday, today = report["by_day"]
    expected = {
        "replies": {"yesterday": 2, "today": 3, "total": 5},
        "likes": {"yesterday": 8, "today": 0, "total": 8},
        "reply_backs": {"yesterday": 1, "today": 0, "total": 1},
        "approved_unchanged": {"yesterday": 1, "today": 2, "total": 3},
        "edited": {"yesterday": 1, "today": 0, "total": 1},
        "rejected": {"yesterday": 1, "today": 1, "total": 2},
        "checker_held": {"yesterday": 1, "today": 0, "total": 1},
        "retracted": {"yesterday": 0, "today": 1, "total": 1},
        "spent_usd": {"yesterday": 0.08, "today": 0.06, "total": 0.14},
        "cost_per_reply_usd": {"yesterday": 0.04, "today": 0.02, "total": 0.028},
    }
    for name, figures in expected.items():
        assert {"yesterday": yesterday[name], "today": today[name], "total": report[name]} == figures, name
    assert [(reply["text"], reply["likes"], reply["reply_backs"]) for reply in report["best"]] == [(to_ana.body, 7, 1)]
    assert [reply["post_id"] for reply in report["worst"]] == [bo.id]
    # Auto mode would have posted five of the drafts that still stand or were rejected, and two of those were right.
    assert (report["reviewed"], report["right_first_time"], report["supports_auto"]) == (5, 2, False)
    assert counts(await rig.get("/api/report", days=1)) == counts(today)


async def test_only_a_first_draft_that_auto_would_have_posted_speaks_for_auto(rig):
    await rig.start(REPLY_MODE="review")
    redrafted = await held(rig, "ana")
    await rig.post(f"/api/engagements/{redrafted.id}/draft", hint="Kinder.")
    await send(rig, redrafted)
    rig.model.says(verdict("skip"))
    await rig.until(without_a_draft := await rig.say("bo", "@lastword hello"), "skipped")
    await send(rig, without_a_draft, text="From me.")
    in_the_app = await held(rig, "cy")
    await rig.sandbox.deliver(rig.world.post("lastword", "From my phone.", reply_to=in_the_app))
    await rig.reply_to(in_the_app)
    erased = await held(rig, "di")
    await rig.post(f"/api/engagements/{erased.id}/reject")
    await rig.sandbox.delete(erased)
    assert (await rig.until(erased))["draft"] is None
    report = await rig.get("/api/report")
    assert counts(report) == {"replies": 3, "approved_unchanged": 1, "edited": 1, "rejected": 1}
    assert (report["reviewed"], report["right_first_time"]) == (3, 0)


@pytest.mark.parametrize(
    ("reviewed", "right", "retracted", "obstacle"),
    [
        (50, 48, 0, None),
        (100, 95, 0, None),
        (0, 0, 0, "No drafts were reviewed. It takes at least 50"),
        (49, 49, 0, "at least 50"),
        (1000, 949, 0, "(94%) as first written. At least 95%"),
        (100, 100, 1, "1 reply was retracted"),
    ],
)
def test_what_it_takes_to_move_to_auto(reviewed, right, retracted, obstacle):
    readiness = Readiness(reviewed, right, retracted)
    assert readiness.supports_auto == (obstacle is None)
    assert (obstacle or "as first written.") in readiness.explanation


async def test_the_number_of_days_is_checked(bot):
    for days in ("0", "-1", "1.5", "week", "3651", "9" * 5000):
        answer = await bot.api.get("/api/report", params={"days": days})
        assert (answer.status_code, "from 1 to 3650" in answer.json()["message"]) == (400, True)
    for days, length in (("", 7), (" 1 ", 1), ("3650", 3650)):
        report = await bot.get("/api/report", days=days)
        assert (len(report["by_day"]), report["replies"], report["cost_per_reply_usd"]) == (length, 0, None)


async def test_the_command_prints_the_same_report(fleet):
    await fleet.serve(REPLY_MODE="review")
    reply = await send(fleet, await held(fleet, "ana"), text="[red]Mine[/red] \x1b[2J")
    fleet.stored.set_reactions(reply, likes=3, replies=0, views=20)
    printed = (await fleet.run("report", X_API_KEY="", LLM_MODEL="")).out
    assert "[red]Mine[/red] \\x1b[2J (3 likes," in printed
    assert "The record does not support auto mode yet." in printed
    as_json = json.loads((await fleet.run("report", "--days", "2", "--json")).out)
    assert as_json == await fleet.get("/api/report", days=2)


async def test_calling_off_a_replacement_is_not_the_rejection_of_a_draft(rig):
    await rig.start(REPLY_MODE="review")
    await send(rig, mention := await held(rig, "ana"))
    rig.x.fail_all(POST, rate_limit(3600))
    await rig.post(f"/api/engagements/{mention.id}/retract", text="Better.")
    await rig.until(mention, reason="rate_limited")
    await rig.post(f"/api/engagements/{mention.id}/reject")
    assert (await rig.outcome(mention), counts(await rig.get("/api/report"))) == ("rejected", {"retracted": 1})


async def test_in_auto_no_move_is_advised_and_a_standalone_post_is_nowhere_a_reply(bot):
    await bot.reply_to(await bot.say("ana", "@lastword hello"))
    now = bot.stored.now()
    bot.stored.add(
        "engagements",
        post_id="1",
        source="compose",
        status="replied",
        posted_at=now,
        sent_at=now,
        history="[]",
        topic="kettles",
    )
    report, overview = await bot.get("/api/report"), await bot.get("/api/overview")
    assert report["verdict"].startswith("The bot is in auto mode.")
    assert (report["replies"], overview["days"][-1]["replied"]) == (1, 1)
