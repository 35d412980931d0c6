"""Someone who cannot touch the server runs the account from a phone."""

import asyncio
from datetime import UTC, datetime, timedelta

from playwright.async_api import expect

from tests.support.rig import eventually
from tests.web.browser.pages import PHONE, button
from tests.web.browser.test_sign_in import continue_with

VOICE, ANSWER, POST = "Talk like a pirate.", "Parcels reach Iceland in nine days.", "Doors open at five."


async def test_a_colleagues_changes_hold_after_a_restart_with_an_empty_disk_and_two_processes(fleet, page, tmp_path):
    async def open_page(name):
        await button(page, "Menu").click()
        await page.get_by_label("Pages").get_by_role("link", name=name).click()
        await page.wait_for_url(f"**/{name.lower()}")
        assert await page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]

    # With no budget in the settings, nothing is answered unless the console's budget is in use.
    settings = fleet.sandbox.openid.settings() | {"OPERATORS": "kim@example.com", "DAILY_BUDGET_USD": "0"}
    first = await fleet.serve(**settings)
    await page.set_viewport_size(PHONE)
    await page.goto(first.url)
    await continue_with(page, "127.0.0.1", "kim@example.com")

    await open_page("Controls")
    await page.get_by_label("New daily budget").fill("7.5")
    await button(page, "Set budget").click()
    await expect(page.locator("#budget")).to_contain_text("Daily budget: $7.50")

    await open_page("Voice")
    await page.locator("#text").fill(VOICE)
    fleet.model.says("Arr.")
    await page.get_by_label("Your message").fill("hello")
    await button(page, "Try").click()
    await expect(page.locator(".turn.ours")).to_have_text("Arr.")
    assert VOICE in str(fleet.model.calls[-1].body)
    await button(page, "Save").click()
    await expect(page.locator("#in-use")).to_contain_text("The console's edit is in use")

    await open_page("Knowledge")
    await page.get_by_label("The question").fill("Do you ship to Iceland?")
    await page.get_by_label("The answer").fill(ANSWER)
    await button(page, "Save the answer").click()
    await expect(page.locator("#answers")).to_contain_text(ANSWER)

    await open_page("Posts")
    await page.locator("#new").get_by_label("Text").fill(POST)
    await page.locator("#new").get_by_label("Time").fill(f"{datetime.now(UTC) + timedelta(days=2):%Y-%m-%d}T09:00")
    await button(page, "Schedule").click()
    await expect(page.locator("#waiting form")).to_contain_text("at 09:00")

    await page.goto("about:blank")
    await first.stop()
    fleet.folder = tmp_path / "empty disk"
    fleet.folder.mkdir()
    processes = await asyncio.gather(fleet.serve(**settings), fleet.serve(**settings))

    for process in processes:
        for path, shown in (
            ("/voice", "The console's edit is in use"),
            ("/knowledge", ANSWER),
            ("/controls", "kim@example.com set the daily budget to $7.50"),
            ("/posts", "at 09:00"),
        ):
            await page.goto(process.url + path)
            await expect(page.locator("main")).to_contain_text(shown)
        fleet.point_at(process.url)
        assert (await fleet.get("/api/files/voice.md"))["text"] == VOICE
        assert [each["text"] for each in await fleet.get("/api/facts/search", q="ship to Iceland?")] == [ANSWER]

    reply = await fleet.reply_to(await fleet.say("ana", "@lastword do you ship to Iceland?"))
    assert VOICE in (prompt := str(fleet.model.calls[-1].body))
    assert ANSWER in prompt

    async def is_posted():
        return not (await fleet.get("/api/posts"))["items"]

    assert fleet.read_posts() == [reply]
    fleet.sandbox.posting.refuses_duplicates = False
    now = fleet.stored.now()
    fleet.stored.change("engagements", {"source": "operator"}, due_at=now, not_before=now)
    await eventually(is_posted)
    assert [post.body for post in fleet.read_posts()[1:]] == [POST]
