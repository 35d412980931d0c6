"""What the writer is shown besides the words of the thread."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from lastword.erasure import places
from lastword.operator import controls
from lastword.sandbox.x.world import Attached, Picture, Preview
from tests.support.pictures import png
from tests.support.postgres import everything_in
from tests.support.rig import eventually


def requests_since(rig, count):
    return str([call.body for call in (*list(rig.model.calls)[count:], *list(rig.model.checks)[count:])])


async def test_it_knows_the_date_and_the_age_of_each_post(bot):
    old = bot.world.post("cy", "see you tomorrow", age=timedelta(days=400))
    await bot.reply_to(await bot.say("ana", "@lastword what's the date?", reply_to=old))
    data = bot.model.calls[0].data
    assert data["today"].endswith(datetime.now(UTC).date().isoformat())
    assert [turn["age"] for turn in data["thread"]] == ["400 d", "under a minute"]


@pytest.mark.parametrize("zone", ["Pacific/Pago_Pago", "Pacific/Kiritimati"])
async def test_the_writer_and_the_checker_are_told_the_owners_date_and_time(rig, zone):
    """At any hour, one of these two zones has another date than UTC."""
    await rig.start(TIMEZONE=zone)
    before = datetime.now(ZoneInfo(zone))
    await rig.reply_to(await rig.say("ana", "@lastword are you open today?"))
    [told] = {(call.data["today"], call.data["time"]) for call in (rig.model.calls[0], rig.model.checks[0])}
    assert told in [(f"{now:%A %F}", f"{now:%R} {zone}") for now in (before, datetime.now(ZoneInfo(zone)))]


async def test_it_remembers_a_regulars_last_few_exchanges_at_no_cost_in_reads(bot):
    replies = [await bot.reply_to(await bot.say("ana", f"@lastword topic {number}")) for number in range(5)]
    await bot.reply_to(await bot.say("ana", "and that?", reply_to=replies[-1]))
    remembered = [(each["they_said"], each["you_said"]) for each in bot.model.calls[-1].data["your_earlier_exchanges"]]
    assert remembered == [(f"@lastword topic {number}", replies[number].body) for number in (1, 2, 3)]
    assert bot.x_reads == 0


async def test_it_is_told_that_it_cannot_see_the_rest_of_a_thread(bot):
    first = bot.world.post("cy", "1/9 a long story")
    bot.world.post("cy", "2/9 it goes on", reply_to=first)
    await bot.reply_to(await bot.say("ana", "@lastword summarize this thread", reply_to=first))
    await bot.reply_to(await bot.say("bo", "@lastword hello"))
    under_a_thread, alone = (call.data for call in bot.model.calls)
    assert ("cannot see the rest of the thread" in under_a_thread["unseen_posts"][0], "unseen_posts" in alone) == (
        True,
        False,
    )


async def test_one_persons_posts_are_never_shown_when_answering_another(bot):
    await bot.reply_to(await bot.say("ana", "@lastword marmalade"))
    shared = await bot.reply_to(await bot.say("ana", "@lastword toast"))
    await bot.reply_to(await bot.say("bo", "@lastword hello"))
    await bot.reply_to(await bot.say("bo", "me too", reply_to=shared))
    assert ("marmalade" in requests_since(bot, 2), "toast" in requests_since(bot, 2)) == (False, True)


async def test_nothing_is_remembered_after_forget_or_expiry(bot):
    for who in ("ana", "bo"):
        await bot.reply_to(await bot.say(who, "@lastword marmalade"))
    await controls.forget(bot.site.db, "ana")
    await bot.reply_to(await bot.say("ana", "@lastword hello"))
    bot.stored.age_stored_posts(hours=25)
    await bot.start()
    await eventually(lambda: "marmalade" not in everything_in(bot.database_url))
    await bot.reply_to(await bot.say("bo", "@lastword hello"))
    assert "marmalade" not in requests_since(bot, 2)


async def test_a_draft_that_may_recall_a_deleted_post_is_written_again(rig):
    await rig.start(REPLY_MODE="review")
    rig.model.improvise = lambda call: "So, marmalade." if "marmalade" in call.prompt else "No idea."
    await rig.until(first := await rig.say("ana", "@lastword marmalade"))
    await rig.until(second := await rig.say("ana", "@lastword what did I say?"))
    await rig.sandbox.delete(first)
    assert (await rig.until(second, "held"))["draft"] == "No idea."


async def test_a_quote_post_in_japanese_is_shown_whole(bot):
    quote = bot.world.post("cy", "明日は雨が降るそうです。傘を忘れずに。")
    await bot.reply_to(await bot.say("ana", "@lastword これ本当？", quote=quote))
    (call,) = bot.model.calls
    assert "これ本当？" in call.prompt and "unseen_posts" not in call.data
    assert call.data["thread"][-1]["quoting"] == {"from": "@cy", "age": "under a minute", "text": quote.body}


async def test_it_is_told_of_a_quote_that_is_gone_and_of_a_photo_further_up(bot):
    gone = bot.world.post("cy", "marmalade")
    await bot.sandbox.delete(gone)
    await bot.reply_to(await bot.say("ana", "@lastword thoughts?", quote=gone))
    root = bot.world.post("dee", "look", attached=Attached([Picture(png())]))
    await bot.reply_to(await bot.say("bo", "@lastword real?", reply_to=bot.world.post("eve", "wow", reply_to=root)))
    quoting, below_a_photo = (" ".join(call.data["unseen_posts"]) for call in bot.model.calls)
    assert "a post that is quoted" in quoting and "the images" not in quoting
    assert "the images" in below_a_photo and "a post that is quoted" not in below_a_photo


@pytest.mark.parametrize("erasure", ["forget", "expiry"])
async def test_attachments_and_corrections_reach_no_later_request_once_they_are_erased(rig, erasure):
    await rig.start(REPLY_MODE="review", LLM_VISION="on")
    page = Preview("https://news.example/marmalade", "marmalade title", "marmalade description")
    attached = Attached([Picture(png("marmalade"), "marmalade alt text")], [page], ["marmalade", "jam"])
    mention = await rig.say("ana", f"@lastword marmalade? {page.url}", attached=attached)
    rig.model.says("So it is marmalade.")
    await rig.until(mention, "held")
    await rig.post(f"/api/engagements/{mention.id}/reply", text="Mine.")
    reply = await rig.reply_to(mention)
    assert "marmalade" in str(rig.stored.mention(mention).corrections)

    await (controls.forget(rig.site.db, "ana") if erasure == "forget" else places.expire_all(rig.site.db, timedelta(0)))
    await rig.until(await rig.say("ana", "@lastword what did I say?"), "held")
    # Expired text is read from X again for a reply in its thread. A forgotten post is not.
    if erasure == "forget":
        await rig.until(await rig.say("bo", "@lastword what was that?", reply_to=mention), "held")
        await rig.until(await rig.say("cy", "@lastword and this?", reply_to=reply, quote=mention), "held")
    later = list(rig.model.calls)[1:]
    assert [call.images for call in later] == [[]] * (3 if erasure == "forget" else 1)
    assert "marmalade" not in requests_since(rig, 1) + everything_in(rig.database_url)
