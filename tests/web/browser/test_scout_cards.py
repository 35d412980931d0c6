from playwright.async_api import expect


async def test_a_card_that_is_being_typed_into_outlasts_the_run_that_replaces_its_list(rig, page, visit):
    async def run_elsewhere(agenda, *queries):
        rig.stored.end_scout_cooldown()
        await rig.api.post("/api/scout/run", json={"agenda": agenda, "queries": queries, "targetCool": 1})
        await page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
        await expect(page.locator("#lists h2").first).to_have_text(f"Found for {agenda}")

    await rig.start(**rig.scout_only())
    for author, text in {"ana": "postgres?", "bo": "postgres too?", "cy": "sqlite?"}.items():
        rig.world.post(author, text)
    await visit("/scout")
    await run_elsewhere("postgres", "postgres")
    card = page.locator(".lead", has_text="@ana")
    await card.get_by_role("button", name="Mark interacted").click()
    await page.keyboard.type("Try ")
    await run_elsewhere("the same threads", "postgres")
    await page.keyboard.type("ANALYZE")
    await run_elsewhere("other threads", "sqlite")
    await page.keyboard.type(".")
    await expect(card.get_by_label("Your reply")).to_have_value("Try ANALYZE.")
    await expect(page.locator(".lead")).to_contain_text(["@cy", "@ana"])
    await expect(page.locator(".lead", has_text="@bo")).to_have_count(0)

    await page.keyboard.press("Enter")
    await expect(card).to_have_count(0)
    assert rig.stored.row("scout_interactions").reply == "Try ANALYZE."
