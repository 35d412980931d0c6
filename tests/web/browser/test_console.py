import re

from axe_playwright_python.async_playwright import Axe
from playwright.async_api import expect

from lastword.sandbox.faults import NO_CREDITS
from lastword.sandbox.model.server import verdict
from lastword.sandbox.server import POST
from tests.web.browser.pages import button, hold, refresh, row, settled


async def test_signing_in_and_out(bot, page, visit):
    await page.goto(f"{bot.url}/overview")
    await page.get_by_label("Operator token").fill("wrong")
    await button(page, "Sign in").click()
    await expect(page.get_by_role("alert")).to_have_text("That is not the token.")
    await visit("/overview")
    await expect(page.get_by_role("heading", name="@lastword")).to_be_visible()
    await button(page, "Sign out").click()
    await page.goto(bot.url)
    await expect(page.get_by_label("Operator token")).to_be_visible()


async def test_finding_a_capped_mention_and_answering_it(bot, page, visit):
    fourth = (await bot.converse("ana", 4))[-1]
    bot.model.says(verdict("skip"))
    await bot.until(await bot.say("spammer", "@lastword buy"))
    await visit()
    await page.get_by_role("link", name="Skipped 2").click()
    await page.get_by_text("Filter", exact=True).click()
    await page.get_by_label("Reason").select_option("thread_cap")
    await button(page, "Apply").click()
    await expect(page).to_have_url(re.compile("reason=thread_cap"))
    await page.get_by_role("link", name="Open thread").click()
    await expect(page.locator(".turn.ours")).to_have_count(3)
    await expect(page.locator("aside")).to_contain_text("Reply 4 of 3, over the cap")

    await button(page, "Draft anyway").click()
    await button(page, "Approve").click()
    await expect(page.get_by_role("alert")).to_contain_text("past the three replies")
    assert len(bot.world.bot_posts) == 3
    await button(page, "Send anyway").click()
    await expect(page.get_by_role("link", name="View the reply on X")).to_be_visible()
    await bot.reply_to(fourth)


async def test_editing_a_held_draft_keeps_an_overlong_text_and_sends_the_fixed_one(rig, page, visit):
    await rig.start(REPLY_MODE="review")
    (mention,) = await hold(rig, "ana")
    await visit()
    await button(page, "Edit").click()
    await page.get_by_label("Your reply").fill("漢" * 141)
    await page.keyboard.press("Escape")
    await expect(button(page, "Approve")).to_be_hidden()
    await expect(page.locator(".count")).to_have_text("282 / 280")
    await button(page, "Send").click()
    await expect(page.get_by_role("alert")).to_contain_text("282 characters")
    await expect(page.get_by_label("Your reply")).to_have_value("漢" * 141)
    await page.get_by_label("Your reply").fill("Shorter.")
    await button(page, "Send").dblclick()
    await expect(page.get_by_text("Nothing needs you")).to_be_visible()
    assert (await rig.reply_to(mention)).body == "Shorter."


async def test_the_keyboard_and_bulk_actions_clear_an_inbox(rig, page, visit):
    await rig.start(REPLY_MODE="review")
    *rest, edited, dismissed, approved = await hold(rig, "ana", "bo", "cy", "dee", "eli")
    await visit()
    for keys, mention in (("jjka", approved), ("d", dismissed)):
        await page.keyboard.type(keys)
        await expect(row(page, mention)).to_have_count(0)
        await settled(page)
    await page.keyboard.type("e and jade")
    await page.keyboard.press("Control+Enter")
    assert (await rig.reply_to(edited)).body.endswith(". and jade")
    await expect(row(page, edited)).to_have_count(0)
    await page.get_by_label("Select all").check()
    await button(page.locator("#bulk"), "Reject").click()
    await expect(page.get_by_text("Nothing needs you")).to_be_visible()
    assert [await rig.outcome(m) for m in (approved, dismissed, *rest)] == ["replied"] + ["rejected"] * 3


async def test_the_second_half_of_a_double_click_does_not_approve_the_next_draft(rig, page, visit):
    await rig.start(REPLY_MODE="review")
    second, first = await hold(rig, "ana", "bo")
    await visit()
    await button(row(page, first), "Approve").click()
    await expect(row(page, first)).to_have_count(0)
    await page.mouse.down(click_count=2)
    await page.mouse.up(click_count=2)
    await settled(page)
    assert [await rig.outcome(mention) for mention in (first, second)] == ["replied", "review"]


async def test_a_page_that_can_no_longer_update_says_so(bot, page, visit):
    await visit()
    bot.stored.end_sign_ins()
    await expect(page.get_by_text("Not updating.")).to_be_visible()


async def test_an_arrival_and_a_banner_leave_the_readers_place_and_half_typed_reply_alone(rig, page, visit):
    await rig.start(REPLY_MODE="review")
    reading = row(page, (await hold(rig, *(f"user{n}" for n in range(10))))[3])
    await visit()
    await button(reading, "Edit").click()
    await reading.get_by_label("Your reply").fill("Half a th")
    top = (await reading.bounding_box())["y"]
    await hold(rig, "late")
    await rig.post("/api/pause")
    await refresh(page)
    await expect(button(page, "1 new")).to_be_in_viewport()
    await expect(page.locator("#banners")).to_contain_text("Paused.")
    await page.keyboard.type("ought")
    await expect(reading.get_by_label("Your reply")).to_have_value("Half a thought")
    assert abs((await reading.bounding_box())["y"] - top) < 2


async def test_pausing_and_the_banners(bot, page, visit):
    await visit("/overview")
    await page.get_by_role("switch").click()
    await expect(page.get_by_role("switch")).to_be_checked()
    await bot.until(mention := await bot.say("ana", "@lastword hello"), reason="paused")
    bot.x.fail_next(POST, NO_CREDITS)
    await button(page, "Resume").click()
    await expect(page.locator("#banners")).to_contain_text("out of credits. Buy more")
    await button(page, "Check again").click()
    await bot.reply_to(mention)


async def test_in_a_dry_run_reply_posts_nothing_and_the_page_says_why(rig, page, visit):
    await rig.start(REPLY_MODE="dry-run")
    await rig.until(await rig.say("ana", "@lastword hello"))
    await visit("/?view=skipped")
    await button(page, "Edit").click()
    await button(page, "Send").click()
    await expect(page.get_by_role("alert")).to_have_text("Dry run is on, so nothing is posted.")
    assert rig.x.requests[POST] == 0


async def test_hostile_text_stays_text(bot, page, visit):
    attack = '</textarea><img src=x onerror="document.title=1"><script>document.title=1</script>{{7*7}}' + "W" * 400
    bot.model.says(verdict("hold", attack, attack))
    await bot.until(mention := await bot.say("eve", f"@lastword {attack}"))
    await page.set_viewport_size({"width": 375, "height": 700})
    for path in ("/", f"/engagements/{mention.id}", '/?words="><img src=x>'):
        await visit(path)
        await expect(page.locator("main img, main script")).to_have_count(0)
        assert await page.evaluate("document.documentElement.scrollWidth") == 375
        if "words" not in path:
            await expect(page.locator(".words").first).to_have_text(f"@lastword {attack}")


async def test_a_bad_filter_or_id_gets_a_page_that_names_it(bot, page, visit):
    await visit()
    for path, status, words in (("/?since=soon", 400, "since:"), ("/engagements/12", 404, "no mention '12'")):
        assert (await page.goto(bot.url + path)).status == status
        await expect(page.locator("main")).to_contain_text(words)


async def test_every_page_passes_an_accessibility_check(bot, page, visit):
    capped = (await bot.converse("ana", 4))[-1]
    bot.model.says(verdict("hold", "Sorry.", "grief"))
    await hold(bot, "bo")
    await bot.post("/api/pause")
    for path in (
        "/sign-in",
        "/?view=all&words=o",
        "/?author=nobody",
        f"/engagements/{capped.id}",
        "/overview",
        "/nope",
    ):
        await (page.goto(bot.url + path) if path == "/sign-in" else visit(path))
        if await button(page, "Edit").count():
            await button(page, "Edit").click()
        for scheme in ("light", "dark"):
            await page.emulate_media(color_scheme=scheme)
            results = await Axe().run(page)
            assert results.violations_count == 0, f"{path} {scheme}\n{results.generate_report()}"
