import json
from importlib.metadata import version

from lastword.sandbox.model.server import verdict
from tests.support.processes import LASTWORD, run


async def test_the_terminal_runs_the_bot_while_serve_holds_the_embedded_database(fleet, tmp_path):
    embedded = {"DATABASE_URL": "", "DATA_DIR": str(tmp_path / "data")}
    await fleet.serve(**embedded)

    async def lastword(*arguments, **settings):
        return await fleet.run(*arguments, **embedded, LLM_MODEL="", **settings)

    fleet.model.says(verdict("skip", reason="\x1b]0;owned\x07"))
    await fleet.until(mention := await fleet.say("eve", "@lastword [red]hi[/red] \x1b[2J :smile:"))
    for command in (["skipped"], ["show", f"https://x.com/eve/status/{mention.id}?s=20"]):
        printed = (await lastword(*command, X_API_KEY="")).out
        assert "[red]hi[/red] \\x1b[2J :smile:" in printed
        assert ("writer_declined" in printed, "\x1b" in printed) == (True, False)
    assert (
        json.loads((await lastword("skipped", "--json", "--author", "@Eve")).out)["items"][0]["post_id"] == mention.id
    )

    assert json.loads((await lastword("pause", "--json")).out)["paused"]
    assert "queued (paused)" in (await lastword("reply", mention.id, "By hand.")).out
    assert "paused" not in (await lastword("resume")).out
    assert (await fleet.reply_to(mention)).body == "By hand."
    assert json.loads((await lastword("status", "--json")).out)["counts"]["replied"] == 1

    for arguments, message in (
        (["reply", mention.id, "Again."], "has its reply"),
        (["skipped", "--since", "x"], "since"),
    ):
        ran = await lastword(*arguments)
        assert (ran.code, message in ran.err, "Traceback" in ran.err) == (1, True, False)


async def test_the_services_dry_run_binds_a_terminal_whose_settings_differ(rig, fleet):
    await rig.start(REPLY_MODE="dry-run")
    await rig.until(mention := await rig.say("ana", "@lastword hello"))
    assert json.loads((await fleet.run("status", "--json")).out)["mode"] == "dry-run"
    assert "Dry run is on" in (await fleet.run("reply", mention.id, "By hand.")).err
    composed = await fleet.run("compose", "kettles", typed="1\ny\n", REPLY_MODE="auto")
    assert "last started in dry-run" in composed.err
    assert rig.world.bot_posts == []


async def test_a_reply_is_replaced_and_retracted_and_its_author_handed_back_and_prioritized(bot, fleet):
    await bot.reply_to(mention := await bot.say("ana", "@lastword hello"))
    replaced = (await fleet.run("retract", f"https://x.com/ana/status/{mention.id}", "Sorry.")).out
    assert ("Sorry." in replaced, "With a person until" in replaced, "Priority" in replaced) == (True, True, False)
    assert [post.body for post in bot.read_posts() if not post.deleted] == ["Sorry."]

    await fleet.run("hand-back", "@Ana")
    await fleet.run("prioritize", "@Ana")
    bot.stored.change_mentions(rank="high")
    shown = " ".join((await fleet.run("show", mention.id)).out.split())
    assert ("With a person" in shown, "Rank high Priority yes" in shown) == (False, True)

    await fleet.run("prioritize", "ana", "--off")
    item = json.loads((await fleet.run("retract", mention.id, "--json")).out)
    assert (item["reason"], item["priority"]) == ("retracted", False)
    assert all(post.deleted for post in bot.read_posts())

    for arguments, message in ((["retract", mention.id], "Only a posted reply"), (["hand-back", "@nobody"], "nobody")):
        ran = await fleet.run(*arguments)
        assert (ran.code, message in ran.err, "Traceback" in ran.err) == (1, True, False)


async def test_the_version_is_printed(tmp_path):
    assert (await run("--version", folder=tmp_path, program=LASTWORD)).out.strip() == version("lastword")
