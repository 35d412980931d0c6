import pytest
from axe_playwright_python.async_playwright import Axe
from playwright.async_api import expect

PHONE, DESKTOP = {"width": 375, "height": 667}, {"width": 1280, "height": 800}


async def continue_with(page, provider, account):
    await page.get_by_role("link", name=f"Continue with {provider}").click()
    await page.get_by_role("textbox").fill(account)
    await page.get_by_role("button", name="Authorize").click()


@pytest.mark.parametrize(
    ("provider", "account", "size"), [("X", "@ana", PHONE), ("127.0.0.1", "kim@example.com", DESKTOP)]
)
async def test_signing_in_as_yourself(rig, page, provider, account, size):
    await rig.start(**rig.sandbox.app_settings(), **rig.sandbox.openid.settings(), OPERATORS="@ana, kim@example.com")
    await rig.post("/api/pause")
    await rig.until(mention := await rig.say("bo", "@lastword hello"), "queued")
    await page.set_viewport_size(size)
    await page.goto(wanted := f"{rig.url}/engagements/{mention.id}")

    await continue_with(page, provider, stranger := account.replace("@", "@not"))
    await expect(page.get_by_role("alert")).to_have_text(f"{stranger} is not listed in OPERATORS.")
    for scheme in ("light", "dark"):
        await page.emulate_media(color_scheme=scheme)
        results = await Axe().run(page)
        assert results.violations_count == 0, results.generate_report()

    await continue_with(page, provider, account)
    await page.wait_for_url(wanted)
    await page.get_by_role("button", name="Reject").click()
    await expect(page.locator("main")).to_contain_text(f"by {account}")

    rig.stored.end_sign_ins()
    await page.get_by_role("button", name="Sign out").click()
    await expect(page.get_by_role("link", name=f"Continue with {provider}")).to_be_visible()
