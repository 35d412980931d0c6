"""Prompts that are edited in the console: which text is in use, what is refused, and trying one out."""

import asyncio
import json

from lastword.sandbox.faults import Fault
from tests.support.processes import run
from tests.support.rig import Rig, eventually

VOICE = "/api/files/voice.md"


async def save(rig, name, text, version=None):
    version = version or (await rig.get(f"/api/files/{name}"))["version"]
    return await rig.api.post(f"/api/files/{name}", json={"text": text, "version": version})


async def speaks(rig, voice):
    await eventually(lambda: rig.site.bot.redrafter.drafter.current.writer.voice.voice == voice)


async def test_the_latest_change_wins_by_content(rig, tmp_path):
    async def in_use():
        file = await rig.get(VOICE)
        return file["text"], file["origin"]

    (file := tmp_path / "voice.md").write_text("Be plain.\nBe kind.")
    await rig.start(PROMPTS_DIR=str(tmp_path))
    await save(rig, "voice.md", "Be a pirate.")
    assert "Give the version" in (await rig.api.post(VOICE, json={"text": "Be hasty."})).json()["message"]
    file.write_bytes(b"\xef\xbb\xbfBe plain.\r\nBe kind.\r\n")
    assert await in_use() == ("Be a pirate.", "console")

    file.unlink()
    await rig.start(PROMPTS_DIR=str(tmp_path))
    await rig.reply_to(await rig.say("ana", "@lastword hello"))
    assert rig.model.calls[-1].body["messages"][0]["content"].startswith("Be a pirate.")
    version = (await save(rig, "voice.md", "Be a parrot.")).json()["version"]
    file.write_text("Be plain.\nBe kind.")
    assert await in_use() == ("Be a parrot.", "console")

    file.write_text("Be a poet.")
    assert (await save(rig, "voice.md", "Be late.", version)).status_code == 409
    await speaks(rig, "Be a poet.")
    assert "It was changed after the last console edit." in (await rig.api.get("/voice")).text
    await eventually(lambda: rig.stored.rows("stored_files", origin="file", replaced=False))
    file.unlink()
    assert await in_use() == ("Be a poet.", "file")
    file.write_text("Be plain.\nBe kind.")
    await speaks(rig, "Be plain.\nBe kind.")

    file.write_bytes(b"\xff")
    assert "would not load" in (await rig.get(VOICE))["in_use"]
    await save(rig, "voice.md", "Be mended.")
    await speaks(rig, "Be mended.")


async def test_another_process_and_the_commands_follow_an_edit(rig, tmp_path):
    await rig.start(REPLY_MODE="review")
    await rig.until(early := await rig.say("cy", "@lastword hello"), "held")
    console = Rig(rig.sandbox, rig.database_url)
    await console.start(REPLY_MODE="off")
    rig.point_at(rig.url)
    edits = {"needs-a-person.txt": "mutiny", "check.md": "Be strict.", "facts.md": "Rum.", "voice.md": "Be a pirate."}
    try:
        for name, text in edits.items():
            (await save(console, name, text)).raise_for_status()
    finally:
        await console.stop()
        await console.api.aclose()
    await speaks(rig, "Be a pirate.")

    async def is_stale():
        return (await rig.until(early))["stale"]

    await eventually(is_stale)
    assert await rig.outcome(await rig.say("bo", "@lastword this is a mutiny")) == "needs_person"
    await run("try", folder=tmp_path, settings=rig.settings(), typed="ahoy\n")
    assert rig.model.calls[-1].mention == "ahoy"
    assert rig.model.calls[-1].body["messages"][0]["content"].startswith("Be a pirate.")
    assert rig.model.checks[-1].body["messages"][0]["content"].startswith("Be strict.")
    assert "The console's edit is in use" in (await run("status", folder=tmp_path, settings=rig.settings())).out
    status = await run("status", "--json", folder=tmp_path, settings=rig.settings())
    assert json.loads(status.out)["prompts"] == dict.fromkeys(edits, "console")


async def test_a_bad_name_text_or_version_is_refused(bot):
    for name in ("reply.md", "cases.toml", "VOICE.md", "..%2F.env"):
        assert (await bot.api.get(f"/api/files/{name}")).status_code == 404
        assert (await bot.api.post(f"/api/files/{name}", json={"text": "a", "version": 1})).status_code == 404
    for name, text, cause in [
        ("allowed.txt", "\r\n# Ours\r\n@acme\r\nacme help\r\n", "line 4"),
        ("voice.md", " \n", "voice.md is empty"),
        ("facts.md", "a\n\0", "line 2"),
        ("check.md", "é" * 50_001, "100,000 bytes"),
    ]:
        refused = await save(bot, name, text)
        assert (refused.status_code, cause in refused.json()["message"]) == (400, True)
    assert bot.stored.count("stored_files") == 0

    version = (await bot.get(VOICE))["version"]
    both = await asyncio.gather(*(save(bot, "voice.md", text, version) for text in ("One.", "Two.")))
    assert sorted(each.status_code for each in both) == [200, 409]


async def test_a_trial_is_charged_cannot_halt_the_bot_and_stops_at_the_budget(bot):
    body = {"text": "Be a pirate.", "turns": [{"who": "you", "text": "hello"}]}
    bot.model.says("Arr.", Fault(401, {"error": {"message": "Bad key."}}))
    assert (await bot.post(f"{VOICE}/try", **body))["reply"] == "Arr."
    assert bot.stored.usd_charged(budget="replies") > 0
    assert (await bot.api.post(f"{VOICE}/try", json=body)).status_code == 502
    await bot.reply_to(await bot.say("ana", "@lastword hello"))
    assert "pirate" not in bot.model.calls[-1].body["messages"][0]["content"]

    await bot.start(DAILY_BUDGET_USD="0.0001")
    assert (await bot.api.post(f"{VOICE}/try", json=body)).json()["error"] == "over_budget"
