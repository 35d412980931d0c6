from axe_playwright_python.async_playwright import Axe
from playwright.async_api import expect

from lastword.sandbox.faults import Fault
from lastword.sandbox.server import CHAT


async def assert_accessible(page):
    for scheme in ("light", "dark"):
        await page.emulate_media(color_scheme=scheme)
        results = await Axe().run(page)
        assert results.violations_count == 0, results.generate_report()


async def test_the_assistant_briefs_and_answers(bot, page, visit):
    mention = await bot.say("eve", "@lastword <img src=x> hello")
    await visit("/assistant")
    await expect(page.locator("#briefing")).to_contain_text("<img src=x> hello")
    await expect(page.locator("#briefing")).to_contain_text("lastword auth login")
    await bot.reply_to(mention)
    await page.get_by_label("Question").fill("any mentions?")
    await page.keyboard.press("Enter")
    await expect(page.get_by_role("link", name="View on X")).to_have_attribute(
        "href", f"https://x.com/eve/status/{mention.id}"
    )
    await expect(page.locator("main img")).to_have_count(0)
    await assert_accessible(page)


async def test_a_scout_run_streams_stops_rests_and_outlives_a_restart(rig, page, visit):
    await rig.start(**rig.scout_only())
    for number, text in enumerate(["postgres later?"] * 20 + ["postgres giveaway", "postgres <img src=x>?"] * 10):
        rig.world.post(f"user{number}", text)
    rig.sandbox.llm.fail_next(CHAT, Fault(), Fault(), Fault(delay=30))
    await visit("/scout")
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
    await cool.first.get_by_role("button", name="Not interested").click()
    await expect(cool).to_have_count(8)
    await assert_accessible(page)

    await rig.start(**rig.scout_only())
    await visit("/scout")
    await expect(cool).to_have_count(8)
    await expect(page.get_by_label("Agenda")).to_have_value("postgres")
    await expect(page.locator("main img")).to_have_count(0)
    await page.get_by_text("Log", exact=True).click()
    await expect(page.locator("#log li").first).to_contain_text("Stopped.")
