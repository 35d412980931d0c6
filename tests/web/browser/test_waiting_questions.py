from playwright.async_api import expect

from lastword.sandbox.faults import OUTAGE, Fault
from lastword.sandbox.model.server import Raw
from lastword.sandbox.server import CHAT, MENTIONS
from tests.support.rig import eventually


async def test_a_question_still_waits_after_leaving_the_page_and_then_shows_its_answer_or_error(rig, page, visit):
    async def ask_leave_and_return(question):
        asked = rig.sandbox.llm.requests[CHAT]
        with rig.sandbox.llm.stalled():
            await page.get_by_label("Question").fill(question)
            await page.keyboard.press("Enter")
            await eventually(lambda: rig.sandbox.llm.requests[CHAT] > asked)
            await page.goto("about:blank")
            await visit("/assistant")
            await expect(page.locator(".turn.ours").last).to_have_text(question)
            await expect(page.locator(".answer").last).to_have_text("Looking…")

    await rig.start(REPLY_MODE="review")
    await rig.until(mention := await rig.say("ana", "@lastword hello"))
    rig.x.fail_all(MENTIONS, OUTAGE)
    await visit("/assistant")
    await expect(page.locator("#age")).to_have_text("Nothing could be read from X.")
    rig.x.mend()
    await page.get_by_role("button", name="Refresh", exact=True).click()
    await expect(page.locator("#age")).to_have_text("Read from X just now: Mentions.")

    address = f"https://x.com/ana/status/{mention.id}"
    rig.model.says(Raw(f"Ana wrote {address}。[Decide](/engagements/{mention.id})"))
    await ask_leave_and_return("who needs me?")
    await expect(page.get_by_role("link", name="View on X")).to_have_attribute("href", address)
    rig.sandbox.llm.fail_next(CHAT, Fault(400, {"error": {"message": "Unsupported."}}))
    await ask_leave_and_return("and then?")
    await expect(page.locator(".answer").last).to_contain_text("refused the request")
    await page.get_by_role("link", name="Decide").click()
    await page.wait_for_url(f"**/engagements/{mention.id}")
