"""The console never acts on something that the operator did not see."""

import pytest
from playwright.async_api import expect

from lastword.sandbox.faults import problem
from lastword.sandbox.model.server import verdict
from lastword.sandbox.server import POST
from tests.web.browser.pages import DESKTOP, PHONE, button, hold, refresh, row, settled


@pytest.fixture
async def reviewing(rig):
    await rig.start(REPLY_MODE="review")
    return rig


@pytest.fixture(params=[PHONE, DESKTOP], ids=["phone", "desktop"])
async def either_size(request, page):
    await page.set_viewport_size(request.param)


def authors(page):
    return page.locator(".row header strong")


async def outcomes(rig, *mentions):
    return [await rig.outcome(mention) for mention in mentions]


async def test_text_and_ticks_stay_with_their_rows(reviewing, page, visit, either_size):
    ticked, typed = await hold(reviewing, "ana", "bo")
    await visit()
    await row(page, ticked).get_by_role("checkbox").check()
    await button(row(page, typed), "Edit").click()
    await row(page, typed).get_by_label("Your reply").fill("For Bo.")
    await row(page, typed).get_by_role("link", name="Open thread").click()
    await expect(page.get_by_label("Your reply")).to_have_value("For Bo.")
    (late,) = await hold(reviewing, "cy")

    async def show_an_arrival():
        await hold(reviewing, "dee")
        await refresh(page)
        await button(page, "1 new").click()
        await expect(authors(page)).to_have_count(4)

    for step in (page.go_back, page.reload, show_an_arrival):
        await step()
        await expect(row(page, typed).get_by_label("Your reply")).to_have_value("For Bo.")
        await expect(row(page, late).get_by_label("Your reply")).to_have_value((await reviewing.until(late))["draft"])
        await expect(page.locator(".row:has(.pick:checked) strong")).to_have_text(["@ana"])

    # Text that was typed before an edit is refused once, even though a reload has shown the edit.
    await reviewing.sandbox.deliver(reviewing.world.edit(typed, "@lastword goodbye"))
    await reviewing.until(typed, "held")
    await page.reload()
    await button(page, "Send").click()
    await expect(row(page, typed).get_by_role("alert")).to_contain_text("Nothing was posted. The author edited")
    await button(page, "Send").click()
    assert (await reviewing.reply_to(typed)).body == "For Bo."
    await expect(row(page, typed)).to_have_count(0)
    await visit("/?view=all")
    await expect(page.locator("textarea:visible")).to_have_count(0)


async def test_nothing_moves_or_changes_under_a_press(reviewing, page, visit, either_size):
    redrafted, aimed, answered = await hold(reviewing, "ana", "bo", "cy")
    await visit()
    approve = button(row(page, aimed), "Approve")
    await approve.scroll_into_view_if_needed()
    place = await approve.bounding_box()
    await row(page, aimed).get_by_role("checkbox").check()
    assert await approve.bounding_box() == place
    target = await row(page, aimed).locator(".tick").bounding_box()
    assert page.viewport_size == DESKTOP or min(target["width"], target["height"]) >= 44

    late = await hold(reviewing, "dee", "eli", "fay")
    await reviewing.post(f"/api/engagements/{answered.id}/reject")
    reviewing.model.says("Unread.")
    await reviewing.post(f"/api/engagements/{redrafted.id}/draft")
    await refresh(page)
    await expect(button(page, "3 new")).to_be_in_viewport(ratio=1)
    await expect(page.locator(".outdated strong")).to_have_text(["@cy", "@ana"])
    assert await approve.bounding_box() == place
    await page.mouse.click(place["x"] + 5, place["y"] + 5)
    await reviewing.reply_to(aimed)
    await expect(authors(page)).to_have_text(["@cy", "@ana"])

    await button(row(page, redrafted), "Approve").click()
    await expect(row(page, redrafted).get_by_role("alert")).to_contain_text("Nothing was posted.")
    await expect(row(page, redrafted).locator(".draft")).to_contain_text("Unread.")
    await page.keyboard.press("n")
    await expect(authors(page)).to_have_text(["@fay", "@eli", "@dee", "@ana"])
    assert await outcomes(reviewing, redrafted, *late) == ["review"] * 4

    await visit(f"/engagements/{redrafted.id}")
    reviewing.model.says("Also unread.")
    await reviewing.post(f"/api/engagements/{redrafted.id}/draft")
    await refresh(page)
    await expect(page.locator(".draft .words")).to_have_text("Unread.")
    await button(page, "Show what changed").click()
    await expect(page.locator(".draft .words")).to_have_text("Also unread.")

    await reviewing.post("/api/pause")
    await reviewing.post(f"/api/engagements/{redrafted.id}/reply", text="A colleague's.")
    await page.keyboard.type("rshorter\n")
    await expect(page.get_by_role("alert")).to_contain_text("This mention changed meanwhile")
    await expect(page.locator(".draft .words")).to_have_text("A colleague's.")
    await expect(page.get_by_label("Hint for the writer")).to_have_value("shorter")


async def test_a_reply_that_was_not_posted_says_so_and_stays(reviewing, page, visit, either_size):
    taken, refused, repeated, sent = await hold(reviewing, "ana", "bo", "cy", "dee")
    await visit()

    async def send(mention, text):
        await button(row(page, mention), "Edit").click()
        await row(page, mention).get_by_label("Your reply").fill(text)
        await button(row(page, mention), "Send").click()

    await send(sent, "Thank you.")
    await expect(page.locator("#toast")).to_have_text("Sent.")
    reviewing.x.fail_next(POST, problem(403, "Forbidden", "Mercury is in retrograde."))
    await button(row(page, refused), "Approve").click()
    await expect(row(page, refused).get_by_role("alert")).to_contain_text("Nothing was posted. X refused the reply.")
    assert await page.locator("#toast").text_content() == ""
    await send(repeated, "Thank you.")
    await settled(page)
    await reviewing.post(f"/api/engagements/{taken.id}/reply", text="A colleague's.")
    await send(taken, "Mine.")
    await settled(page)

    await refresh(page)
    for mention, words in (
        (refused, "Mercury"),
        (repeated, "X refused it as a duplicate"),
        (taken, "You wrote: Mine."),
    ):
        await expect(row(page, mention).get_by_role("alert")).to_contain_text("Nothing was posted.")
        await expect(row(page, mention).get_by_role("alert")).to_contain_text(words)
    await expect(row(page, taken).locator(".draft.sent")).to_contain_text("A colleague's.")
    await page.reload()
    await expect(authors(page)).to_have_text(["@cy", "@bo"])
    await expect(row(page, repeated).get_by_label("Your reply")).to_have_value("Thank you.")
    assert [post.body for post in reviewing.read_posts()] == ["Thank you.", "A colleague's."]


async def test_decisions_act_on_the_ticked_rows_and_can_be_undone(reviewing, page, visit, either_size):
    mentions = await hold(reviewing, "ana", "bo", "cy")
    await visit()
    await page.keyboard.type("jxjxjd")
    await expect(authors(page)).to_have_text(["@ana"])
    assert await outcomes(reviewing, *mentions) == ["review", "rejected", "rejected"]
    await button(page, "Undo").click()
    await expect(authors(page)).to_have_text(["@cy", "@bo", "@ana"])

    await page.get_by_label("Select all").check()
    await reviewing.sandbox.deliver(reviewing.world.edit(mentions[0], "@lastword get me a human"))
    await button(page.locator("#bulk"), "Reject").dblclick()
    await expect(page.locator("#toast")).to_contain_text("2 rejected. 1 left as it was.")
    await expect(page.locator(".row")).to_contain_text(["get me a human"])

    reviewing.model.says(verdict("skip"))
    await reviewing.until(spam := await reviewing.say("spammer", "@lastword buy"))
    await visit("/?view=skipped")
    await button(row(page, spam), "Mark reviewed").click()
    await expect(page.get_by_text("All caught up")).to_be_visible()
    await settled(page)
    await page.keyboard.press("u")
    await expect(authors(page)).to_have_text(["@spammer"])

    await visit(f"/engagements/{mentions[1].id}")
    await button(page, "Bring back").click()
    await expect(page.locator(".outcome")).to_contain_text("Held")


async def test_a_full_page_loses_and_repeats_no_row(reviewing, page, visit):
    await hold(reviewing, "ana", "bo")
    last, *_ = await hold(reviewing, "cy", "dee", "eli")
    await visit("/?limit=3")
    await hold(reviewing, "fay")
    await refresh(page)
    await button(row(page, last), "Approve").click()
    await expect(authors(page)).to_have_text(["@eli", "@dee"])
    await expect(button(page, "1 new")).to_be_visible()
    await reviewing.reply_to(last)

    await page.get_by_role("link", name="Older").click()
    await expect(authors(page)).to_have_text(["@bo", "@ana"])
    cleared = page.url
    await page.get_by_label("Select all").check()
    await button(page.locator("#bulk"), "Reject").click()
    await expect(authors(page)).to_have_text(["@fay", "@eli", "@dee"])
    await expect(page.get_by_text("Nothing needs you")).to_be_hidden()
    await page.goto(cleared)
    await expect(authors(page)).to_have_text(["@fay", "@eli", "@dee"])
    await expect(page).not_to_have_url(cleared)


async def test_a_self_harm_hold_outlasts_a_redraft_a_mute_and_a_block(reviewing, page, visit):
    await page.set_viewport_size(PHONE)
    first, _ = await hold(reviewing, "ana", "ana")
    reviewing.model.says(verdict("hold", "Sorry.", "They mention self-harm."), "Please call someone.")
    await reviewing.until(urgent := await reviewing.say("ana", "@lastword I give up", reply_to=first))
    await visit()
    await page.keyboard.type("jrkinder")
    await page.keyboard.press("Enter")
    await expect(row(page, urgent).locator(".draft")).to_contain_text("Please call someone.")
    await expect(row(page, urgent).locator(".outcome")).to_contain_text("Urgent")
    await expect(row(page, urgent).locator(".detail")).to_have_text("They mention self-harm.")

    for ask, confirm, count, undo in (
        ("Mute conversation", "Mute", 1, "Unmute conversation"),
        ("Block author", "Block", 2, "Unblock author"),
    ):
        await visit(f"/engagements/{first.id}")
        await button(page, ask).click()
        await expect(page.locator(".editor:visible")).to_contain_text(f"{count} held draft")
        await expect(page.locator(".editor:visible")).to_contain_text("1 urgent hold stays")
        assert await reviewing.outcome(first) == "review"
        await button(page, confirm).click()
        await expect(page.locator("#toast")).to_contain_text(f"set aside: {count}.")
        assert await outcomes(reviewing, first, urgent) == ["muted" if count == 1 else "blocked", "writer_held"]
        if confirm == "Block":
            await visit("/?view=all")
            await expect(page.locator(".row [data-opens], .row [data-key=a]")).to_have_count(0)
            await expect(row(page, urgent)).to_contain_text("This author is blocked.")
            await page.go_back()
        await button(page, undo).click()
        await expect(button(page, "Approve")).to_be_visible()
        assert len(await reviewing.items(view="needs_you")) == 3
