"""Erasure reaches every account's data, and an account's data stays in one schema."""

import shutil

import pytest

from lastword.account.ownership import rename_schema
from lastword.core.errors import UserError
from lastword.erasure.places import expire_all
from lastword.operator import controls
from lastword.sandbox.x.oauth2 import EVERYTHING
from tests.support.rig import eventually


def texts(operator):
    return {post.text for post in operator.stored.rows("posts") if "hello" in (post.text or "")}


async def halt_of(operator):
    return (await eventually(operator.stored.halts))[0].detail


async def test_forgetting_and_expiry_reach_an_account_whose_folder_is_gone(rig):
    support, sales = rig.add_account("support"), rig.add_account("sales")
    await rig.start()
    for operator, author in ((rig, "ana"), (support, "ana"), (sales, "ana"), (sales, "bo")):
        await operator.reply_to(await rig.say(author, f"@{operator.world.bot.handle} hello from {author}"))
    for operator in (support, sales):
        operator.stored.change("authors", {"handle": "ana"}, handle="ana_before")
    shutil.rmtree(sales.folder)
    rig.further.remove(sales)
    await rig.start()

    assert await controls.forget(rig.site.further[0].db, "@ana") == 3
    assert [texts(each) for each in (rig, support, sales)] == [set(), set(), {"@sales hello from bo"}]

    await rig.start(TEXT_RETENTION_HOURS="0.0001")
    await eventually(lambda: not texts(sales))
    await sales.api.aclose()


async def test_who_took_a_post_is_forgotten_long_after_no_account_could_answer_it_unless_a_reply_waits(rig):
    support = rig.add_account("support", REPLY_MODE="review", MAX_MENTION_AGE_HOURS="240")
    await rig.start()
    await rig.reply_to(old := await rig.say("ana", "@lastword @support hello"))
    await support.until(held := await rig.say("bo", "@support @lastword hello"), "held")
    rig.stored.move_back("assignments", "keep_until", days=2)
    await rig.reply_to(recent := await rig.say("cy", "@lastword @support hello"))

    async def kept_after(days):
        rig.stored.move_back("assignments", "keep_until", days=days)
        for site in (rig.site, *rig.site.further):
            await expire_all(site.db, site.settings.retention)
        return {row.post_id for row in rig.stored.rows("assignments")}

    assert await kept_after(37) == {old.id, held.id, recent.id}
    assert await kept_after(2) == {held.id, recent.id}
    await support.post("/api/engagements/reject", post_ids=[held.id])
    assert await kept_after(2) == set()


async def test_a_renamed_account_halts_until_its_data_is_renamed_and_then_has_all_of_it(rig, fleet):
    old = rig.add_account("support")
    await rig.start()
    assert await old.outcome(await rig.say("ana", "@support stop")) == "opted_out"
    with rig.sandbox.llm.stalled():
        await old.until(waiting := await rig.say("bo", "@support hello"), "drafting")
        await old.post("/api/pause")
    await old.until(waiting, reason="paused")
    await rig.stop()

    rig.world.rename("support", "helpdesk")
    shutil.rmtree(old.folder)
    rig.further.remove(old)
    await old.api.aclose()
    new = rig.add_account("helpdesk")
    await rig.start()
    assert "`lastword rename support helpdesk`" in await halt_of(new)
    await rig.say("ana", "@helpdesk hello")
    assert await new.items() == []
    for names, cause in ((("helpdesk", "support"), "No further account"), (("support", "support"), "already stored")):
        with pytest.raises(UserError, match=cause):
            await rename_schema(rig.site.db, *names)
    await rig.stop()

    assert (await fleet.run("rename", "@Support", "helpdesk")).code == 0
    await rig.start()
    await new.post("/api/resume")
    await new.reply_to(waiting)
    assert await new.outcome(await rig.say("ana", "@helpdesk hello again")) == "opted_out"


async def test_a_folder_with_the_first_accounts_tokens_halts_and_the_first_goes_on(rig):
    own = rig.settings()
    copied = rig.add_account(
        "copied", **{name: own[name] for name in ("X_ACCESS_TOKEN", "X_ACCESS_TOKEN_SECRET", "X_USER_ID")}
    )
    seed = rig.sandbox.oauth2.seed(EVERYTHING, "lastword")
    seeded = rig.add_account("seeded", X_ACCESS_TOKEN="", X_ACCESS_TOKEN_SECRET="", X_REFRESH_TOKEN=seed)
    await rig.start(**rig.sandbox.app_settings())
    assert "take its folder away" in await halt_of(copied)
    assert "belong to @lastword" in await halt_of(seeded)
    await rig.reply_to(await rig.say("ana", "@seeded @lastword hello"))
    assert await copied.items() == []
