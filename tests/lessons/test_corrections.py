"""What a person overruled is kept, for as long as the mention's own text is."""

from datetime import timedelta

import pytest

from lastword.erasure import places
from lastword.operator import controls
from tests.support.postgres import everything_in


@pytest.fixture
async def bot(rig):
    await rig.start(REPLY_MODE="review")
    return rig


async def held(bot):
    mention = await bot.say("ana", "@lastword hello")
    return mention, (await bot.until(mention, "held"))["draft"]


def kept(bot):
    mention = bot.stored.mention()
    return mention.edited, [(each["kind"], each["draft"], each["hint"]) for each in mention.corrections]


@pytest.mark.parametrize("how", ["approved", "retyped", "edited", "edited while paused", "answered in X's app"])
async def test_the_draft_is_kept_only_when_other_text_takes_its_place(bot, how):
    mention, draft = await held(bot)
    if how == "edited while paused":
        await bot.post("/api/pause")
    if how == "answered in X's app":
        await bot.say("lastword", "Mine.", reply_to=mention)
    else:
        text = {"approved": None, "retyped": draft}.get(how, "Mine.")
        await bot.post(f"/api/engagements/{mention.id}/reply", text=text)
    await bot.post("/api/resume")
    await bot.reply_to(mention)
    assert kept(bot) == ((False, []) if how in ("approved", "retyped") else (True, [("edited", draft, None)]))


@pytest.mark.parametrize("replacement", [None, "Sorry."])
async def test_a_hint_and_a_retracted_reply_are_kept(bot, replacement):
    mention, first = await held(bot)
    second = (await bot.post(f"/api/engagements/{mention.id}/draft", hint="Be kinder."))["draft"]
    await bot.post(f"/api/engagements/{mention.id}/reply")
    reply = await bot.reply_to(mention)
    await bot.post(f"/api/engagements/{mention.id}/retract", text=replacement)
    await bot.sandbox.delete(reply)
    bot.read_posts()
    assert kept(bot) == (False, [("hinted", first, "Be kinder."), ("retracted", second, None)])


@pytest.mark.parametrize("erasure", ["deletion", "forget", "expiry"])
async def test_they_are_erased_with_the_mention_and_the_edit_still_counts(bot, erasure):
    mention, _ = await held(bot)
    await bot.post(f"/api/engagements/{mention.id}/draft", hint="Mention the marmalade.")
    await bot.post(f"/api/engagements/{mention.id}/reply", text="Mine.")
    await bot.reply_to(mention)
    assert "marmalade" in everything_in(bot.database_url)
    if erasure == "deletion":
        await bot.sandbox.delete(mention)
    elif erasure == "forget":
        await controls.forget(bot.site.db, "ana")
    else:
        await places.expire_all(bot.site.db, timedelta(0))
    assert "marmalade" not in everything_in(bot.database_url)
    assert kept(bot) == (True, [])
