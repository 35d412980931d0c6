"""A row sends what the operator sees, and says what is true now."""

from dataclasses import replace

from playwright.async_api import expect

from lastword.sandbox.faults import problem
from lastword.sandbox.model.server import verdict
from lastword.sandbox.server import POST
from tests.support.launcher import QUICK
from tests.web.browser.pages import PHONE, button, hold, row, settled


async def test_send_anyway_sends_what_is_in_the_editor(bot, page, visit):
    fourth = (await bot.converse("ana", 4))[-1]
    await visit(f"/engagements/{fourth.id}")
    for name in ("Draft anyway", "Approve", "Edit"):
        await button(page, name).click()
        await settled(page)
    await page.get_by_label("Your reply").fill("My own words.")
    await button(page, "Send anyway").click()
    assert (await bot.reply_to(fourth)).body == "My own words."
    await expect(page.locator("textarea:visible")).to_have_count(0)


async def test_a_replacement_waits_for_an_edit_to_be_seen_and_a_refused_one_says_what_is_gone(bot, page, visit):
    # With no tick, a worker cannot send the replacement before the request that asked for it does.
    await bot.start(timing=replace(QUICK, tick=600))
    await page.set_viewport_size(PHONE)
    old = await bot.reply_to(mention := await bot.say("ana", "@lastword cats are good"))
    await visit("/?view=replied")
    await button(page, "Replace").click()
    await page.get_by_label("Replacement").fill("Agreed.")
    edited = await bot.sandbox.deliver(bot.world.edit(mention, "@lastword dogs are good"))
    await button(page, "Delete and send").click()
    await expect(page.get_by_role("alert")).to_contain_text("The author has edited the post")
    await expect(row(page, mention)).to_contain_text("dogs are good")
    assert not old.deleted

    bot.x.fail_next(POST, problem(403, "Forbidden", "Not today."))
    await settled(page)
    await button(page, "Delete and send").click()
    await expect(page.locator(".outcome")).to_contain_text("The old reply is gone from X.")
    await expect(page.get_by_role("alert")).not_to_contain_text("Nothing was posted")
    assert old.deleted

    await visit()
    await button(page, "Approve").click()
    await bot.until(mention, "replied")
    assert (bot.read_posts()[-1].body, bot.read_posts()[-1].parent) == ("Agreed.", edited)
    await visit("/?view=replied")
    await expect(page.locator(".caption")).to_have_text("Sent · reply 1 of 3")
    await expect(page.locator("textarea:visible, .unsent")).to_have_count(0)


async def test_a_warning_outlasts_an_edit_a_rejection_and_a_redraft_but_not_erasure(rig, page, visit):
    await rig.start(REPLY_MODE="review")
    rig.model.says(verdict("hold", "Sorry.", "They mention self-harm."))
    await rig.until(plea := await rig.say("ana", "@lastword I give up"), "held")
    await hold(rig, "bo")
    await rig.sandbox.deliver(rig.world.edit(plea, "@lastword I give up."))
    await rig.post(f"/api/engagements/{plea.id}/reject")
    rig.model.says("Please call someone.")
    await visit("/?view=all")
    await page.keyboard.type("jjrkinder\n")
    await expect(row(page, plea).locator(".draft")).to_contain_text("Please call someone.")
    await expect(row(page, plea).locator(".detail")).to_have_text("They mention self-harm.")
    await expect(row(page, plea)).to_be_focused()
    assert await rig.outcome(plea) == "needs_person"

    await rig.sandbox.delete(plea)
    assert (await rig.until(plea, "skipped"))["detail"] is None


async def test_rows_follow_a_mute_a_block_and_a_hand_back(rig, page, visit):
    await rig.start(REPLY_MODE="review")
    (first,) = await hold(rig, "ana")
    await rig.post("/api/pause")
    await rig.post(f"/api/engagements/{first.id}/reply", text="On it now.")
    await visit(f"/engagements/{first.id}")
    await button(page, "Mute conversation").click()
    await expect(page.locator("#mute")).to_contain_text("1 waiting reply that you typed or approved will still be sent")
    await button(page, "Mute").click()
    await expect(button(page, "Unmute conversation")).to_be_visible()
    await rig.post("/api/resume")
    reply = await rig.reply_to(first)
    assert reply.body == "On it now."

    await rig.until(muted := await rig.say("ana", "thanks", reply_to=reply), reason="muted")
    await button(page, "Unmute conversation").click()
    await expect(button(page, "Mute conversation")).to_be_visible()
    await rig.until(held := await rig.say("ana", "and another thing", reply_to=reply), reason="with_person")
    await rig.post("/api/authors/ana/block")
    await rig.until(blocked := await rig.say("ana", "@lastword hello?"), reason="blocked")
    await rig.post("/api/authors/ana/unblock")
    await visit("/?view=all")
    await button(row(page, first), "Hand back").click()
    await expect(page.locator(".takeover")).to_have_count(0)
    for mention, words in ((held, "The bot may answer"), (muted, "mute that has since"), (blocked, "block that has")):
        await expect(row(page, mention).locator(".outcome")).to_contain_text(words)

    await page.get_by_text("Filter", exact=True).click()
    for reason in ("muted", "blocked"):
        await page.get_by_label("Reason").select_option(reason)
        await button(page, "Apply").click()
        await page.wait_for_url(f"**reason={reason}*")
    await page.go_back()
    await expect(row(page, muted)).to_be_visible()
    await expect(page.get_by_label("Reason")).to_have_value("muted")


async def test_typed_text_outlasts_a_colleagues_decision_and_an_unchanged_draft_is_an_approval(rig, page, visit):
    await page.set_viewport_size(PHONE)
    await rig.start(REPLY_MODE="review")
    unchanged, answered, rejected = await hold(rig, "ana", "bo", "cy")
    await visit()
    for mention in (answered, rejected):
        await button(row(page, mention), "Edit").click()
        await row(page, mention).get_by_label("Your reply").fill("Mine.")
    await rig.post(f"/api/engagements/{rejected.id}/reject")
    await rig.post(f"/api/engagements/{answered.id}/reply", text="A colleague's.")
    await button(row(page, rejected), "Send").click()
    await expect(row(page, rejected).get_by_role("alert")).to_contain_text("Nothing was posted. Someone else")
    await page.locator("#news").click()
    await expect(row(page, answered).get_by_role("alert")).to_contain_text("You wrote: Mine.")
    assert [post.body for post in rig.read_posts()] == ["A colleague's."]

    await settled(page)
    await button(row(page, rejected), "Send").click()
    assert (await rig.reply_to(rejected)).body == "Mine."
    await expect(row(page, rejected)).to_have_count(0)
    await settled(page)
    await button(row(page, unchanged), "Edit").click()
    await button(row(page, unchanged), "Send").click()
    await rig.reply_to(unchanged)
    assert (await rig.until(unchanged))["with_person_until"] is None
