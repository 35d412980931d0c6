from axe_playwright_python.async_playwright import Axe
from playwright.async_api import expect


async def test_the_results_page_fits_a_phone_and_a_desktop_and_takes_any_period(rig, page, visit):
    await rig.start(REPLY_MODE="review")
    await visit("/results")
    await expect(page.get_by_text("No drafts were reviewed.")).to_be_visible()

    text = "<b>Mine</b> " + "W" * 200
    await rig.until(mention := await rig.say("ana", "@lastword hello"), "held")
    await rig.post(f"/api/engagements/{mention.id}/reply", text=text)
    rig.stored.set_reactions(await rig.reply_to(mention), likes=3, replies=1, views=20)
    await page.get_by_label("Number of days").fill("12")
    await page.get_by_role("button", name="Show").click()
    await page.wait_for_url("**/results?days=12")
    await expect(page.get_by_role("img", name="0 approved unchanged, 1 edited, 0 rejected")).to_be_visible()
    await expect(page.get_by_role("listitem")).to_contain_text(f"{text} 3 likes, 1 reply-back, 20 views")

    for width, scheme in ((375, "dark"), (1280, "light")):
        await page.set_viewport_size({"width": width, "height": 800})
        await page.emulate_media(color_scheme=scheme)
        assert await page.evaluate("document.documentElement.scrollWidth") <= width
        results = await Axe().run(page)
        assert results.violations_count == 0, results.generate_report()
    await page.get_by_role("link", name="Open thread").click()
    await page.wait_for_url(f"**/engagements/{mention.id}")
