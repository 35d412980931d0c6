"""The terminal can make the decisions that the console can."""

import json

from lastword.sandbox.model.server import verdict


async def test_a_draft_is_listed_rejected_and_written_again(rig, fleet):
    await rig.start(REPLY_MODE="review")
    rig.model.says(verdict("reply", "Marmalade wins :smile:"))
    await rig.until(mention := await rig.say("ana", "@lastword hello"), "held")
    listed = await fleet.run("skipped", "--status", "held", COLUMNS="200")
    assert "Draft: Marmalade wins :smile:" in listed.out

    url = f"https://x.com/ana/status/{mention.id}?s=20"
    assert json.loads((await fleet.run("reject", url, "--json")).out)["reason"] == "rejected"
    again = await fleet.run("reject", url)
    assert (again.code, "this one is skipped" in again.err) == (1, True)

    rig.model.says(verdict("reply", "Toast disagrees."))
    item = json.loads((await fleet.run("redraft", mention.id, "Mention breakfast", "--json")).out)
    assert (item["status"], item["draft"]) == ("held", "Toast disagrees.")
    assert "Mention breakfast" in str(rig.model.calls[-1].body)


async def test_an_author_is_blocked_and_unblocked(bot, fleet):
    await bot.reply_to(await bot.say("ana", "@lastword hello"))
    await fleet.run("block", "@Ana")
    assert await bot.outcome(await bot.say("ana", "@lastword anyone there")) == "blocked"
    await fleet.run("unblock", "ana")
    await bot.reply_to(await bot.say("ana", "@lastword and now"))


async def test_a_conversation_is_muted_and_unmuted_through_any_mention_in_it(bot, fleet):
    reply = await bot.reply_to(await bot.say("ana", "@lastword hello"))
    reply = await bot.reply_to(second := await bot.say("bo", "me too", reply_to=reply))
    await fleet.run("mute", second.id)
    assert await bot.outcome(await bot.say("cy", "and me", reply_to=reply)) == "muted"
    await fleet.run("unmute", second.id)
    await bot.reply_to(await bot.say("dee", "what about me", reply_to=reply))

    unknown = await fleet.run("mute", "12345")
    assert (unknown.code, "12345" in unknown.err, "Traceback" in unknown.err) == (1, True, False)
