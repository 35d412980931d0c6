import pytest

from lastword.operator import controls
from lastword.sandbox.model.server import look_up, verdict
from lastword.sandbox.server import LOOKUP
from tests.support.postgres import everything_in
from tests.support.rig import eventually


async def test_a_deletion_erases_the_text_everywhere_and_for_good(bot, either_format):
    bot.model.says("marmalade.com", verdict("hold", "On marmalade, sorry.", "they said marmalade"))
    first = await bot.say("ana", "@lastword marmalade")
    await bot.until(first, "held")
    assert everything_in(bot.database_url).count("marmalade") > 3
    await bot.sandbox.delete(first)
    await bot.sandbox.deliver(first)
    assert await bot.outcome(first) == "deleted"
    assert "marmalade" not in everything_in(bot.database_url)


async def test_deleting_one_version_erases_them_all(bot):
    await bot.post("/api/pause")
    first = await bot.say("ana", "@lastword marmalade")
    await bot.sandbox.delete(await bot.sandbox.deliver(bot.world.edit(first, "@lastword more marmalade")))
    assert await bot.outcome(first) == "deleted"
    assert "marmalade" not in everything_in(bot.database_url)


async def test_a_deletion_that_overtakes_its_post_still_counts(bot, either_format):
    mention = bot.world.post("ana", "@lastword marmalade")
    await bot.sandbox.delete(mention)
    assert await bot.outcome(await bot.sandbox.deliver(mention)) == "deleted"
    assert "marmalade" not in everything_in(bot.database_url)


async def test_deleting_the_bots_own_reply_erases_its_copies(bot):
    bot.model.says("Marmalade.")
    await bot.sandbox.delete(await bot.reply_to(await bot.say("ana", "@lastword hello")))
    assert "Marmalade" not in everything_in(bot.database_url)


async def test_expired_text_still_counts_and_is_read_again_only_for_a_draft(bot):
    said = await bot.converse("ana", 2)
    await bot.converse("bo", 3)
    bot.stored.age_stored_posts(hours=25)
    await bot.start()
    await eventually(lambda: "point 1" not in everything_in(bot.database_url))
    item = await bot.until(said[1])
    assert (item["text"], item["text_absent"], item["cap"]["agent_replies"]) == (None, "expired", 1)

    assert await bot.outcome(await bot.say("bo", "more", reply_to=bot.world.bot_posts[-1])) == "thread_cap"
    assert bot.x.requests[LOOKUP] == 0
    await bot.reply_to(await bot.say("ana", "more", reply_to=bot.world.bot_posts[1]))
    assert "point 1" in bot.model.calls[-1].prompt
    assert bot.x.requests[LOOKUP] == 2


async def test_forgetting_erases_one_person_and_keeps_their_opt_out(bot):
    for who, text in (("ana", "marmalade"), ("bo", "chutney")):
        await bot.reply_to(await bot.say(who, f"@lastword {text}"))
    await bot.until(await bot.say("ana", "@lastword stop"))
    assert await controls.forget(bot.site.db, "ana") == 2
    stored = everything_in(bot.database_url)
    assert ("marmalade" in stored, "chutney" in stored) == (False, True)
    assert await bot.outcome(await bot.say("ana", "@lastword hello")) == "opted_out"


async def test_a_deletion_reaches_drafts_about_replies_to_that_post(bot):
    claim = bot.world.post("ann", "marmalade")
    bot.model.says(verdict("hold", "She said marmalade.", "about marmalade"))
    await bot.until(await bot.say("bo", "@lastword your take?", reply_to=claim), "held")
    await bot.sandbox.delete(claim)
    assert "marmalade" not in everything_in(bot.database_url)


async def test_an_edit_that_arrives_after_the_deletion_is_erased_too(bot):
    await bot.post("/api/pause")
    first = await bot.say("ana", "@lastword a typo")
    late = bot.world.edit(first, "@lastword marmalade")
    await bot.sandbox.delete(first)
    await bot.sandbox.deliver(late)
    assert await bot.outcome(first) == "deleted"
    assert "marmalade" not in everything_in(bot.database_url)


@pytest.mark.parametrize("erasure", ["deletion", "forgetting", "expiry"])
async def test_what_the_writer_looked_up_is_erased_even_when_it_is_the_only_note(rig, tmp_path, erasure):
    (tmp_path / "jam.md").write_text("Jam costs $3.")
    await rig.start(FACTS_DIR=str(tmp_path))
    rig.model.says(look_up("marmalade"))
    await rig.reply_to(mention := await rig.say("ana", "@lastword hello"))
    rig.stored.change_mentions(attempts="[]")
    assert "marmalade" in everything_in(rig.database_url)
    if erasure == "deletion":
        await rig.sandbox.delete(mention)
    elif erasure == "forgetting":
        await controls.forget(rig.site.db, "ana")
    else:
        rig.stored.age_stored_posts(hours=25)
        await rig.start(FACTS_DIR=str(tmp_path))
    await eventually(lambda: "marmalade" not in everything_in(rig.database_url))
