"""Finding things in the console, and waiting for it."""

from playwright.async_api import expect

PHONE, DESKTOP = {"width": 375, "height": 740}, {"width": 1280, "height": 800}


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def row(page, tweet):
    return page.locator(f"#row-{tweet.id}")


async def refresh(page):
    """Does now what the page does by itself every few seconds."""
    await page.evaluate("import('/static/live.js').then((live) => live.refresh())")


async def settled(page):
    """Waits for any action under way, and for the moment after it in which rows that moved ignore a press."""
    await expect(page.locator("[aria-busy=true], .moved")).to_have_count(0)


async def hold(rig, *who):
    mentions = []
    for handle in who:
        await rig.until(tweet := await rig.say(handle, "@lastword hello"), "held")
        mentions.append(tweet)
    return mentions
