import json
import re
from functools import partial

from lastword.config.load import read_env_file
from lastword.writing.voice import shipped_voices
from tests.support.processes import run
from tests.support.rig import eventually


async def steps_shown(operator):
    return re.findall(r'<li><p><a href="([^"]+)">', (await operator.api.get("/")).text)


async def has_read_the_site(operator):
    return (await operator.get("/api/facts"))["ready"]


async def test_each_step_can_be_skipped_and_done_later_and_the_console_follows(fleet, sandbox, tmp_path):
    async def init(typed):
        ran = await fleet.run("init", typed=typed)
        assert ran.code == 0, ran.err
        return ran, read_env_file(tmp_path / ".env")[0]

    _, keys_only = await init("")
    assert (keys_only["REPLY_MODE"], "FACTS_URLS" in keys_only) == ("dry-run", False)
    assert (await init("\n" * 20))[1] == keys_only
    server = await fleet.serve()
    assert await steps_shown(fleet) == ["/knowledge", "/voice", "/rehearsal", "/controls", "/?view=needs_you"]
    await server.stop()

    # The keys that are still unset are asked for again. The rehearsal fails, as a pipe cannot agree to its cost.
    site = f"{sandbox.url}/help,!/help/plans"
    ran, values = await init("\n" * 3 + f"example.com\n{site}\ngrumpy\n Plain \ny\nYes\n")
    assert values == keys_only | {"FACTS_URLS": site, "REPLY_MODE": "review"}
    assert ("must be URLs" in ran.out, "Type witty, plain or learn" in ran.out) == (True, True)
    assert "Run `lastword init` again" in ran.err
    assert (await init("\n" * 20))[1] == values

    await fleet.serve()
    assert (await fleet.get("/api/files/voice.md"))["text"] == shipped_voices()["plain"]
    await eventually(partial(has_read_the_site, fleet))
    assert await steps_shown(fleet) == ["/rehearsal", "/?view=needs_you"]


async def test_a_voice_that_is_learnt_is_used_once_agreed_and_no_file_is_replaced(rig, tmp_path):
    posts = [{"id_str": "1", "full_text": "Tea first.", "created_at": "Wed Oct 10 20:19:24 +0000 2020"}]
    (data := tmp_path / "my archive/data").mkdir(parents=True)
    (data / "tweets.js").write_text(f"window.YTD.tweets.part0 = {json.dumps([{'tweet': post} for post in posts])}")
    (tmp_path / "voice.md").write_text("Mine.")
    settings = rig.settings(PROMPTS_DIR=str(tmp_path), LLM_VISION="off")
    await rig.start(**settings)
    for answer in ("n", "y"):
        ran = await run("init", folder=tmp_path, settings=settings, typed="\n" * 4 + f"learn\n'my archive'\n{answer}\n")
        assert "Tea first." in ran.out, ran.err
        assert ("Tea first." in (await rig.get("/api/files/voice.md"))["text"]) == (answer == "y")
    assert (tmp_path / "voice.md").read_text() == "Mine."


async def test_a_bot_that_has_replied_is_shown_no_steps_even_after_a_retraction(bot):
    assert await steps_shown(bot)
    await bot.reply_to(mention := await bot.say("ana", "@lastword hello"))
    assert await steps_shown(bot) == []
    await bot.post(f"/api/engagements/{mention.id}/retract")
    await bot.until(mention, reason="retracted")
    assert await steps_shown(bot) == []
