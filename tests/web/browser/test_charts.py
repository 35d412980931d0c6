import asyncio

from playwright.async_api import expect


async def test_the_overview_counts_a_reply_on_the_day_that_it_was_sent(bot, page, visit):
    async def mentions(numbers):
        return await asyncio.gather(*(bot.say(f"user{number}", "@lastword hello") for number in numbers))

    for mention in await mentions(range(22)):
        await bot.reply_to(mention)
    await bot.post("/api/pause")
    waiting = await mentions(range(22, 26))
    # Nothing can move the clock, so midnight passes by making everything that has happened a day older.
    for column in ("received_at", "sent_at"):
        bot.stored.move_back("engagements", column, days=1)
    await bot.post("/api/resume")
    for mention in waiting:
        await bot.reply_to(mention)

    for width in (375, 1280):
        await page.set_viewport_size({"width": width, "height": 800})
        await visit("/overview")
        columns = page.get_by_role("img", name="26 replies").locator("rect.first title")
        await expect(columns.nth(-2)).to_contain_text(": 22 replied")
        await expect(columns.last).to_contain_text(": 4 replied")
