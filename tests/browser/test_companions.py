from axe_playwright_python.async_playwright import Axe
from playwright.async_api import expect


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
    await bot.until(mention)
    await page.get_by_label("Question").fill("any mentions?")
    await page.keyboard.press("Enter")
    await expect(page.get_by_role("link", name="View on X")).to_have_attribute(
        "href", f"https://x.com/eve/status/{mention.id}"
    )
    await expect(page.locator("main img")).to_have_count(0)
    await assert_accessible(page)
