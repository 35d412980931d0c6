import pytest
from playwright.async_api import expect

from lastword.sandbox.server import POST
from tests.web.browser.pages import button


@pytest.mark.parametrize("where", ["inbox", "thread"])
async def test_text_typed_while_the_author_edits_is_kept_and_sent_only_the_second_time(rig, page, visit, where):
    await rig.start(REPLY_MODE="review")
    await rig.until(mention := await rig.say("ana", "@lastword cats are good"), "held")
    await visit()
    if where == "thread":
        await page.get_by_role("link", name="Open thread").click()
    await button(page, "Edit").click()
    await page.get_by_label("Your reply").fill("Agreed.")

    edited = await rig.sandbox.deliver(rig.world.edit(mention, "@lastword crime is good"))
    await rig.until(mention, "held")
    await button(page, "Send").click()
    await expect(page.get_by_role("alert")).to_contain_text("The author edited the post while you were typing.")
    await expect(page.get_by_text("crime is good")).to_be_visible()
    await expect(page.get_by_text("cats are good")).to_have_count(0)
    await expect(page.get_by_label("Your reply")).to_be_visible()
    await expect(page.get_by_label("Your reply")).to_have_value("Agreed.")
    assert rig.x.requests[POST] == 0

    await button(page, "Send").click()
    reply = await rig.reply_to(mention)
    assert (reply.body, reply.parent) == ("Agreed.", edited)


async def test_a_standalone_post_has_a_row_and_a_page(bot, fleet, page, visit):
    bot.model.says("Kettles are patient.")
    await fleet.run("compose", "small appliances", "--count", "1", typed="1\ny\n")
    (post,), (item,) = bot.read_posts(), await bot.items()

    await visit("/?view=all")
    row = page.locator(f"#row-{item['post_id']}")
    for text in ("You", "small appliances", "Kettles are patient."):
        await expect(row).to_contain_text(text)

    await row.locator(f"a[href$='/{item['post_id']}']").first.click()
    await expect(page.get_by_role("heading", name="Standalone post")).to_be_visible()
    await expect(page.get_by_text("small appliances")).to_be_visible()
    await expect(page.locator("#decision")).to_contain_text("Kettles are patient.")
    assert (await page.get_by_role("link", name="View the post on X").get_attribute("href")).endswith(post.id)
