import csv
import re
from datetime import datetime

import pytest
from axe_playwright_python.async_playwright import Axe
from playwright.async_api import expect

from lastword.sandbox.model.server import verdict


@pytest.mark.parametrize("width", [375, 1280])
async def test_filtering_finds_what_a_row_shows_and_explains_a_bad_value(bot, page, visit, width):
    async def apply(**fields):
        for label, value in fields.items():
            await page.locator(".filters").get_by_label(re.compile(rf"^{label}\b")).fill(value)
        async with page.expect_navigation():
            await page.get_by_role("button", name="Apply").click()

    bot.model.says(verdict("hold", "Sorry about the kettle.", "grief"))
    await bot.until(late := await bot.say("ana", "@lastword it’s a bad day"), "held")
    await bot.reply_to(await bot.say("bo", "@lastword a day, bad or not"))
    bot.stored.change_mentions(only=late, posted_at="2026-03-01 23:30Z")
    await page.set_viewport_size({"width": width, "height": 800})
    rows, matches = page.locator(".row"), page.locator("#matches")

    await visit("/?status=held")
    await expect(page.get_by_label("Status")).to_have_value("held")
    await expect(matches).to_have_text("1 match in All")
    await page.get_by_role("link", name="Replied").click()
    await expect(rows).to_contain_text(["@bo"])

    await visit("/?view=all&words=bad+day&limit=1")
    await expect(matches).to_have_text("2 matches in All")
    for words in ("it's", '"bad day"', "kettle"):
        await apply(Words=words)
        await expect(rows).to_have_count(1)
        await expect(rows).to_contain_text(["@ana"])

    shown = await rows.locator("header time").inner_text()
    day = datetime.strptime(f"{shown} +0000", "%d %b %Y, %H:%M UTC %z").date().isoformat()
    await apply(Words="", From=day, To=day)
    await expect(matches).to_have_text("1 match in All")
    async with page.expect_download() as download:
        await page.get_by_role("link", name="Export CSV").click()
    exported = csv.DictReader((await (await download.value).path()).read_text("utf-8-sig").splitlines())
    assert [(row["author"], row["posted_at"]) for row in exported] == [("ana", "2026-03-01T23:30:00+00:00")]

    await apply(Words="kettle", Author="Ana Smith")
    author = page.get_by_label("Author")
    await expect(author).to_have_value("Ana Smith")
    await expect(author).to_have_accessible_description(
        "That is not an X handle: use 1 to 15 letters, digits or underscores, or a profile URL."
    )
    await expect(page.get_by_label("Words")).to_have_value("kettle")
    await expect(rows).to_have_count(0)
    results = await Axe().run(page)
    assert results.violations_count == 0, results.generate_report()
    await apply(Author="@Ana")
    await expect(rows).to_contain_text(["@ana"])


async def test_any_bad_value_in_the_address_keeps_the_page(bot):
    for name in ("since", "until", "status", "reason", "view", "cursor", "limit", "changed_since", "wrods"):
        answer = await bot.api.get("/", params={name: '"><b>', "words": "kept"})
        assert (answer.status_code, 'value="kept"' in answer.text, f"<p>{name}: " in answer.text) == (400, True, True)
        assert "<b>" not in answer.text
