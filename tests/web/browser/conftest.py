import os
import shutil

import pytest
from playwright.async_api import async_playwright, expect

from tests.support.rig import TOKEN

PROGRAMS = ("chromium-headless-shell", "chromium", "chromium-browser")
expect.set_options(timeout=20_000)


@pytest.fixture(scope="session")
async def browser():
    """A real Chromium: CHROMIUM, the one on PATH, or Playwright's own."""
    found = os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, PROGRAMS)), None)
    async with async_playwright() as playwright:
        only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        browser = await playwright.chromium.launch(executable_path=found, args=[only_loopback])
        yield browser
        await browser.close()


@pytest.fixture
async def page(browser):
    """Has cookies and storage of its own. Any script or policy error fails the test."""
    page, errors = await browser.new_page(), []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda line: "Content Security" in line.text and errors.append(line.text))
    yield page
    await page.close()
    assert errors == []


@pytest.fixture
def visit(page, rig):
    async def visit(path="/"):
        await page.goto(rig.url + path)
        if "/sign-in" in page.url:
            await page.get_by_label("Operator token").fill(TOKEN)
            await page.get_by_role("button", name="Sign in").click()
            await page.wait_for_url(lambda url: "/sign-in" not in url)

    return visit
