from axe_playwright_python.async_playwright import Axe
from playwright.async_api import expect

from tests.web.browser.pages import PHONE, button, refresh, row, settled


async def test_answering_for_two_accounts_on_a_phone(rig, page, visit):
    support = rig.add_account("support", REPLY_MODE="review")
    await rig.start(REPLY_MODE="review")
    await support.until(question := await rig.say("ana", "@support where is my order?"), "held")
    await page.set_viewport_size(PHONE)

    async def switch_to(name):
        await page.get_by_role("button", name="Switch account").click()
        await page.get_by_role("link", name=name).click()

    await visit("/a/Support/posts")
    await expect(page).to_have_title("Posts · @support · Lastword")
    await page.goto(support.url)
    await button(page, "Edit").click()
    await page.get_by_label("Your reply").fill("It left this morning.")
    await rig.until(greeting := await rig.say("ben", "@lastword hello"), "held")
    await refresh(page)
    await expect(page.get_by_role("navigation", name="Accounts")).to_contain_text("1 for you elsewhere")
    await expect(row(page, greeting)).to_have_count(0)
    assert (await Axe().run(page)).violations_count == 0
    assert await page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]

    await switch_to("@lastword Needs you: 1")
    await button(row(page, greeting), "Approve as @lastword").click()
    await rig.reply_to(greeting)

    await page.goto(f"{rig.url}/engagements/1")
    assert (await Axe().run(page)).violations_count == 0
    await switch_to("@support Needs you: 1")
    await expect(page.get_by_label("Your reply")).to_have_value("It left this morning.")
    await settled(page)
    await button(page, "Send as @support").click()
    assert (await support.reply_to(question)).body.endswith("It left this morning.")

    # Each account's assistant has a conversation of its own.
    conversations = set()
    for account in rig, support:
        async with page.expect_response(f"{account.url}/api/assistant/briefing*"):
            await page.goto(f"{account.url}/assistant")
        conversations.add(
            await page.evaluate("import('/static/account.js').then((a) => a.storage.get('conversation'))")
        )
    assert len(conversations - {None}) == 2

    await button(page, "Sign out").click()
    await page.goto(rig.url)
    await expect(page.get_by_label("Operator token")).to_be_visible()
