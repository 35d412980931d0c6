from axe_playwright_python.async_playwright import Axe
from playwright.async_api import expect
from starlette.responses import HTMLResponse

from lastword.runtime.http_server import bind, listening
from lastword.sandbox.model.server import verdict
from tests.web.browser.pages import DESKTOP, PHONE, button, row, settled


async def assert_fits_and_is_accessible(page):
    for size, scheme in ((DESKTOP, "light"), (PHONE, "dark")):
        await page.set_viewport_size(size)
        await page.emulate_media(color_scheme=scheme)
        assert await page.evaluate("document.documentElement.scrollWidth") <= size["width"]
        results = await Axe().run(page)
        assert results.violations_count == 0, results.generate_report()


async def test_the_operator_writes_the_answer_to_a_gap(rig, page, visit):
    await rig.start()
    topic = '<b>"it\'s"</b> ' + "W" * 25
    rig.model.says(verdict("skip") | {"kind": "question", "topic": topic, "missing_fact": True})
    await rig.until(await rig.say("ana", "@lastword do you ship?"))
    await visit("/results")
    await assert_fits_and_is_accessible(page)
    await expect(page.get_by_role("link", name="Knowledge")).to_be_hidden()
    await button(page, "Menu").press("Enter")
    await assert_fits_and_is_accessible(page)
    for key in ["Tab"] * 4 + ["Enter"]:
        await page.keyboard.press(key)
    await page.get_by_role("link", name="Gaps 1").click()
    await expect(page.get_by_role("heading", name=topic)).to_be_visible()
    await button(page, "Write the answer").click()
    await page.get_by_label("The question").fill("Do you ship?")
    await page.get_by_label("The answer").fill("Yes, in a week.")
    await page.reload()
    await assert_fits_and_is_accessible(page)
    await button(page, "Save as a fact").click()
    await expect(page.get_by_text("There are no gaps")).to_be_visible()
    assert "Yes, in a week." in (await rig.get("/api/facts/search", q="ship"))[0]["text"]


async def test_a_typed_reply_is_kept_only_on_approval_and_without_the_authors_name(rig, page, visit):
    await rig.start(REPLY_MODE="review")
    labels = {"kind": "question", "topic": "shipping", "language": "es", "translation": "Do you <i>ship</i>?"}
    rig.model.says(verdict("reply", "No lo sé.") | labels | {"missing_fact": True})
    await rig.until(mention := await rig.say("marisol", "@lastword ¿hacéis envíos?"), "held")
    await visit("/?view=needs_you&kind=question&topic=Shipping")
    await expect(row(page, mention)).to_contain_text("Translated from es: Do you <i>ship</i>?")
    await assert_fits_and_is_accessible(page)
    await button(page, "Edit").click()
    await page.get_by_label("Your reply").fill("We ship in a week.")
    await button(page, "Send").click()
    await rig.reply_to(mention)
    await page.get_by_role("link", name="Keep your reply as a fact").click()
    await page.wait_for_url("**/engagements/**")
    await settled(page)
    await button(page, "Keep as a fact").click()

    for question, why in (("Do you ship to Marisol?", "names someone"), ("Ship to @other?", "cannot hold a handle")):
        await page.get_by_label("The question").fill(question)
        await button(page, "Save as a fact").click()
        await expect(page.locator(".problem")).to_contain_text(why)
        await settled(page)
    assert await rig.get("/api/facts/search", q="ship") == []
    await page.get_by_label("The question").fill("Do you ship?")
    await button(page, "Save as a fact").click()
    await expect(page.get_by_text("Saved as a fact.")).to_be_visible()
    await expect(button(page, "Keep as a fact")).to_have_count(0)
    assert "We ship in a week." in (await rig.get("/api/facts/search", q="ship"))[0]["text"]
    assert await rig.get("/api/gaps") == {"items": []}


async def test_answers_and_documents_are_looked_after_from_the_page(rig, page, visit, tmp_path):
    for number in range(120):
        (tmp_path / f"note{number:03}.txt").write_text(f"Note {number}.")
    (tmp_path / "logo.png").write_bytes(b"")
    page.on("dialog", lambda dialog: dialog.accept())
    home = HTMLResponse("<p>Refunds take nine days.</p>")

    async def website(scope, receive, send):
        if scope["type"] == "http":
            await (home if scope["path"] == "/" else HTMLResponse("", 404))(scope, receive, send)

    async with listening(website, bind("127.0.0.1", 0)) as url:
        await rig.start(FACTS_DIR=str(tmp_path), FACTS_URLS=url)
        theirs = await rig.post("/api/facts/answers", question="Do you ship?", answer="In a week.")
        await visit("/knowledge")
        await button(page, "Edit").click()
        await page.get_by_label("The answer").fill("In a <b>day</b>.")
        await rig.post("/api/facts/answers", question="Do you ship?", answer="Never.", version=theirs["version"])
        await button(page, "Save the answer").click()
        await expect(page.locator("#answer .problem")).to_contain_text("another answer to this question: Never.")
        await assert_fits_and_is_accessible(page)
        await button(page, "Save the answer").click()
        await expect(page.locator("#answers")).to_contain_text("In a <b>day</b>.")
        await settled(page)
        await button(page, "Remove").click()
        await page.get_by_role("link", name="Answers 0").wait_for()

        await page.get_by_role("link", name="Documents").click()
        name, documents = "<img src=x>" + "W" * 60 + ".txt", page.locator("#documents")
        for content, said in (b"a" * 6_000_000, "over 5 MB"), (b"Gift cards <i>never</i> expire.", "Uploaded."):
            await page.get_by_label("Upload a document").set_input_files(
                {"name": name, "mimeType": "text/plain", "buffer": content}
            )
            await button(page, "Upload").click()
            await expect(page.get_by_text(said)).to_be_visible()
        await page.get_by_label("Ask a question").fill("do gift cards expire?")
        await button(page, "Ask").click()
        await expect(page.locator("#passages")).to_have_text(f"upload: {name}Gift cards <i>never</i> expire.")
        await assert_fits_and_is_accessible(page)
        await button(page, "Remove").click()
        await expect(documents).not_to_contain_text(name)

        home = HTMLResponse("<h2>Refunds</h2><p>Two days.</p><h2>Returns</h2><p>They are free.</p>")
        await button(page, "Read the site again").click()
        await expect(documents.get_by_role("listitem").filter(has_text=url)).to_contain_text("2 passages, read")
        await page.get_by_role("link", name="Next").click()
        await expect(documents).to_contain_text("51 to 100 of 122")
        await page.get_by_label("Only those left out").check()
        await button(page, "Find").click()
        await expect(documents.get_by_role("listitem")).to_contain_text("logo.png Left out. Only Markdown")
