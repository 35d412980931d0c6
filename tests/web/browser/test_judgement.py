import pytest
from playwright.async_api import expect

from lastword.sandbox.faults import OUTAGE
from lastword.sandbox.model.judgement import hold
from lastword.sandbox.server import DELETE
from tests.web.browser.pages import button, refresh


def live_replies(rig):
    return [post.body for post in rig.read_posts() if not post.deleted]


@pytest.mark.parametrize("path", ["/?view=all", "/engagements/{id}"])
async def test_a_reply_is_replaced_and_then_retracted_only_once_confirmed(bot, page, visit, path):
    original = await bot.reply_to(mention := await bot.say("ana", "@lastword hello"))
    await visit(path.format(id=mention.id))
    await button(page, "Retract").click()
    await page.keyboard.press("Enter")
    await button(page, "Replace").click()
    assert live_replies(bot) == [original.body]
    await page.get_by_label("Replacement").fill("Sorry.")
    await button(page, "Delete and send").click()
    await expect(page.locator(".draft.sent")).to_contain_text("Sorry.")
    assert live_replies(bot) == ["Sorry."]

    await button(page, "Retract").click()
    await button(page, "Delete on X").click()
    await expect(page.locator(".outcome")).to_contain_text("The reply was deleted.")
    assert live_replies(bot) == []


async def test_a_reply_that_was_not_seen_is_not_deleted_and_an_unfinished_deletion_says_so(bot, page, visit):
    await bot.reply_to(mention := await bot.say("ana", "@lastword hello"))
    await visit("/?view=replied")
    await button(page, "Retract").click()
    await bot.post(f"/api/engagements/{mention.id}/retract", text="A colleague's.")
    await button(page, "Delete on X").click()
    await expect(page.get_by_role("alert")).not_to_be_empty()
    await expect(page.locator(".draft.sent")).to_contain_text("A colleague's.")
    assert live_replies(bot) == ["A colleague's."]

    bot.x.fail_all(DELETE, OUTAGE)
    await button(page, "Delete on X").click()
    await expect(page.locator("#toast")).to_contain_text("Not deleted yet.")
    await expect(page.locator(".outcome")).to_contain_text("The reply is being deleted.")
    await expect(button(page, "Retract")).to_have_count(0)


async def test_holds_say_why_and_an_author_is_handed_back(bot, page, visit):
    bot.model.checker_says(hold("It <b>mocks</b> them."))
    await bot.until(await bot.say("bo", "@lastword hello"))
    plea = await bot.say("ana", "@lastword get me a human")
    await visit()
    await expect(page.locator(".draft")).to_contain_text("Checker: It <b>mocks</b> them.")
    await expect(page.locator(".row", has_text="Urgent")).to_contain_text("With a person, 23 h left")

    await bot.post(f"/api/engagements/{plea.id}/reply", text="Sam here.")
    thanks = await bot.say("ana", "thanks", reply_to=await bot.reply_to(plea))
    await visit(f"/engagements/{thanks.id}")
    await expect(page.locator(".turn", has_text="Sam here.")).to_contain_text("By a person")
    await button(page, "Prioritize").click()
    await expect(page.locator(".outcome")).to_contain_text("Priority")
    await button(page, "Hand back").click()
    await expect(page.locator(".takeover")).to_have_count(0)
    await bot.reply_to(await bot.say("ana", "@lastword all good now"))


async def test_waiting_keeps_the_queues_order_through_refreshes_and_pages(bot, page, visit):
    await bot.post("/api/pause")
    for who in ("ana", "ana", "bo", "cy"):
        await bot.until(await bot.say(who, "@lastword hello"), reason="paused")
    await visit("/?view=waiting&limit=3")
    authors = page.locator(".row header strong")
    await expect(authors).to_have_text(["@ana", "@bo", "@cy"])
    await button(page.locator(".row", has_text="@cy"), "Prioritize").click()
    await expect(authors).to_have_text(["@cy", "@ana", "@bo"])

    await button(page.locator(".row", has_text="@bo"), "Reply").click()
    await page.keyboard.type("Half a")
    await bot.post("/api/authors/bo/prioritize")
    await refresh(page)
    await expect(authors).to_have_text(["@cy", "@ana", "@bo"])
    await page.keyboard.type(" thought")
    await button(page, "1 changed").click()
    await expect(authors).to_have_text(["@bo", "@cy", "@ana"])
    await expect(page.locator("textarea:visible")).to_have_value("Half a thought")

    await page.get_by_role("link", name="Later").click()
    await expect(authors).to_have_text(["@ana"])
    await bot.say("dee", "@lastword hello")
    await refresh(page)
    await button(page, "1 new").click()
    await expect(authors).to_have_text(["@dee", "@ana"])
