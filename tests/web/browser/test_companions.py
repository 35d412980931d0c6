import asyncio

from axe_playwright_python.async_playwright import Axe
from playwright.async_api import expect

from lastword.core.formatting import dollars
from lastword.sandbox.faults import Fault
from lastword.sandbox.model.server import Raw
from lastword.sandbox.server import CHAT, MENTIONS


async def assert_accessible(page):
    for scheme in ("light", "dark"):
        await page.emulate_media(color_scheme=scheme)
        results = await Axe().run(page)
        assert results.violations_count == 0, results.generate_report()


async def test_the_briefing_shows_a_held_standalone_post_as_yours(bot, page, visit):
    await bot.post("/api/posts/drafts", topic="spring", count=1)
    await visit("/assistant")
    await expect(page.locator("section", has_text="Needs you").locator("li .words")).to_have_text("You New spring")


async def test_the_assistant_briefs_once_and_keeps_a_conversation_about_it(rig, page, visit):
    await rig.start(REPLY_MODE="review")
    for number in range(5):
        await rig.until(mention := await rig.say(f"eve{number}", "@lastword <img src=x> hello"))
    await visit("/assistant")
    await expect(page.locator("#briefing")).to_contain_text("<img src=x> hello")
    await expect(page.locator("#briefing")).to_contain_text("lastword auth login")
    needs_you = page.locator("section", has_text="Needs you")
    await expect(needs_you.get_by_role("link", name="and 2 more")).to_have_attribute("href", "/?view=needs_you")
    await expect(needs_you.get_by_text("Open thread").first).to_have_attribute("href", f"/engagements/{mention.id}")

    await page.get_by_label("Question").fill(" ")
    await page.keyboard.press("Enter")
    await expect(page.locator("#ask .problem")).to_have_text("Type a question first.")
    address = f"https://x.com/eve4/status/{mention.id}"
    rig.model.says(Raw(f"**Eve** wrote <img src=x>: {address}"), Raw("Yes."))
    await page.get_by_label("Question").fill("who is the first one under Needs you?")
    await page.keyboard.press("Enter")
    await expect(page.locator(".answer strong")).to_have_text("Eve")
    assert '"title": "Needs you", "items": [{"author": "eve4"' in rig.model.calls[-1].body["messages"][1]["content"]

    await page.get_by_text("Companions", exact=True).click()
    await page.get_by_role("link", name="Scout").click()
    await page.go_back()
    await page.reload()
    await expect(page.get_by_role("link", name="View on X")).to_have_attribute("href", address)
    await page.get_by_label("Question").fill("really?")
    await page.keyboard.press("Enter")
    await expect(page.locator(".answer").last).to_have_text("Yes.")
    assert "**Eve**" in rig.model.calls[-1].body["messages"][2]["content"]
    await expect(page.locator("main img")).to_have_count(0)
    await assert_accessible(page)

    await expect(needs_you.get_by_role("listitem").first).to_contain_text("@eve4 New")
    assert rig.x.requests[MENTIONS] == 1
    await page.get_by_role("button", name="Refresh (about $0.06)").click()
    await expect(needs_you.get_by_role("listitem").first).to_contain_text("@eve1 New")
    await page.get_by_role("button", name="Start over").click()
    await expect(page.locator(".turn")).to_have_count(0)


async def test_a_scout_run_streams_stops_rests_and_outlives_a_restart(rig, page, visit):
    await rig.start(**rig.scout_only())
    for number, text in enumerate(["postgres later?"] * 20 + ["postgres giveaway", "postgres <img src=x>?"] * 10):
        rig.world.post(f"user{number}", text)
    rig.sandbox.llm.fail_next(CHAT, Fault(), Fault(), Fault(delay=30))
    await visit("/scout")
    await page.get_by_label("Agenda").fill(" ")
    await page.get_by_role("button", name="Start").click()
    await expect(page.locator("#problem")).to_have_text("Write an agenda first.")
    await page.get_by_label("Agenda").fill("postgres")
    await page.get_by_text("Settings").click()
    await page.get_by_label("Cool threads wanted").fill("15")
    await page.get_by_role("button", name="Start").click()
    cool = page.locator(".lead:not(.dimmed)")
    await expect(cool).to_have_count(10)
    await expect(page.locator(".meters")).to_contain_text("Candidates 20/20 Cool 10/15 $")
    await expect(page.locator(".lead.dimmed")).to_have_count(10)
    await page.get_by_role("button", name="Stop").click()
    await expect(page.locator("#progress")).to_have_text("Stopped.")
    await expect(page.get_by_role("button", name="Start in")).to_be_disabled()

    await cool.first.get_by_role("button", name="Mark interacted").click()
    await cool.first.get_by_label("Your reply").fill("Try ANALYZE.")
    await page.keyboard.press("Enter")
    await expect(cool).to_have_count(9)
    first = await cool.first.get_attribute("id")
    # In a slow double click the card has already gone, and the second click lands on its neighbour.
    await cool.first.get_by_role("button", name="Not interested").click()
    await expect(cool).to_have_count(8)
    await cool.first.get_by_role("button", name="Not interested").dispatch_event("click", {"detail": 2})
    await page.get_by_role("button", name="Undo").click()
    await expect(cool.first).to_have_id(first)
    await expect(cool).to_have_count(9)
    await cool.first.get_by_role("button", name="Not interested").dblclick()
    await expect(cool).to_have_count(8)
    await assert_accessible(page)

    await rig.start(**rig.scout_only())
    await visit("/scout")
    await expect(cool).to_have_count(8)
    await expect(page.get_by_label("Agenda")).to_have_value("postgres")
    await expect(page.locator("#progress")).to_have_text("Stopped.")
    await expect(page.locator("#cost")).to_contain_text("for 40 posts")
    await expect(page.locator("main img")).to_have_count(0)
    await page.get_by_text("Log", exact=True).click()
    await expect(page.locator("#log li").first).to_contain_text("Stopped.")


async def test_with_replies_off_the_console_opens_on_scout_and_any_tab_can_stop_its_run(rig, page, visit):
    await rig.start(**rig.scout_only())
    for number, text in enumerate(["postgres question?"] * 3 + ["sqlite question?"]):
        rig.world.post(f"user{number}", text)
    await rig.api.post("/api/scout/run", json={"agenda": "postgres", "targetCool": 2})
    spent = (await rig.get("/api/status"))["spent_today_usd"]["companions"]
    for path in ("/overview", "/"):
        await visit(path)
        await expect(page.locator(".figures")).to_contain_text(f"Spent today{dollars(spent)} of $5.00")
        await expect(page.get_by_role("switch")).to_have_count(0)
    await expect(page.get_by_label("Pages").get_by_role("link")).to_have_text(["Overview", "Assistant", "Scout"])
    await assert_accessible(page)
    await page.get_by_role("link", name="See the threads").click()
    await expect(page.locator("#cool")).to_have_text("Cool 3 (2 wanted)")

    rig.stored.change("scout_last_run", ended_at=None)
    rig.sandbox.llm.fail_next(CHAT, Fault(delay=30))
    elsewhere = asyncio.create_task(rig.api.post("/api/scout/run", json={"agenda": "other", "queries": ["sqlite"]}))
    await expect(page.locator("#progress")).to_have_text("Scoring 1 post.")
    await expect(page.get_by_role("button", name="Start")).to_be_disabled()
    await page.get_by_role("button", name="Stop").click()
    await expect(page.locator("#progress")).to_have_text("Stopped.")
    await expect(page.get_by_role("button", name="Stop")).to_be_disabled()
    assert "aborted" in (await elsewhere).text
    await expect(page.locator("#lists h2")).to_have_text(["Found for postgres"])
    await expect(page.locator(".lead")).to_have_count(3)
