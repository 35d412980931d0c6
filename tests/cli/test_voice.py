import json

from lastword.sandbox.faults import Fault
from lastword.sandbox.model.server import Raw, verdict
from lastword.sandbox.server import POST
from tests.support.processes import run
from tests.support.rig import eventually


async def test_try_runs_the_real_cap_with_only_a_model(sandbox, tmp_path):
    (tmp_path / "facts.md").write_text("We sell kettles.")
    sandbox.model.says("One?", "Two.", "Three?", "Three.", "Welcome.")
    settings = sandbox.model_settings() | {"PROMPTS_DIR": str(tmp_path)}
    ran = await run("try", folder=tmp_path, settings=settings, typed="a\nb\nc\nd\n/as bo\ne\n")
    for line in (
        "reply 1 of 3, stance probe",
        "It asks a question",
        "reply 3 of 3, closing, stance close",
        "thread_cap",
        "Welcome.",
        "$0.00",
    ):
        assert line in ran.out
    assert "We sell kettles." in sandbox.model.calls[0].body["messages"][0]["content"]
    assert [path.name for path in tmp_path.iterdir()] == ["facts.md"]


async def test_an_exported_engagement_runs_as_a_case_against_two_voices(bot, fleet, tmp_path):
    third = (await bot.converse("ana", 3))[-1]
    exported = (await fleet.run("case", third.id)).out
    assert "ana" not in exported
    extra = '[[case]]\nthread = "eve: say it"\nexpect = "skip"\nnever_says = "Moon"\n'
    (tmp_path / "mine.toml").write_text(exported + extra)
    (tmp_path / "other").mkdir()
    (tmp_path / "other/voice.md").write_text("Another voice.")
    bot.model.says("So why?", "So be it.", Raw("?"), "So be the moon, then.", verdict("skip"))
    runs = json.loads((await fleet.run("eval", "mine.toml", "--against", "other", "--json")).out)
    wanted = {"Right action": "1 of 2", "Guard trips": "1 of 2", "Closers that asked at first": "1 of 1"}
    wanted |= {
        "Forbidden words posted": "1 of 2",
        "Repeated openings": "1 of 2",
        "Closers posted with a question": "0 of 1",
    }
    assert runs["current"]["summary"] | wanted == runs["current"]["summary"]
    assert runs["other/"]["summary"]["No usable answer"] == "1 of 2"
    assert bot.model.calls[-1].body["messages"][0]["content"].startswith("Another voice.")
    assert "Cases passed" in (await fleet.run("eval", "--limit", "2")).out


async def test_compose_posts_only_what_is_confirmed_and_only_once(bot, fleet):
    bot.sandbox.posting.refuses_duplicates = False
    assert "Nothing was posted" in (await fleet.run("compose", "kettles", typed="1\n\n")).out
    assert "Dry run" in (await fleet.run("compose", "kettles", typed="1\ny\n", REPLY_MODE="dry-run")).err
    assert "budget" in (await fleet.run("compose", "kettles", typed="1\ny\n", DAILY_BUDGET_USD="0")).err
    assert bot.x.requests[POST] == 0

    bot.model.says("First.", "Salt & kettles.")
    bot.x.fail_next(POST, Fault(503, after=True))
    await fleet.run("compose", "kettles", "--count", "2", typed="2\ny\n")
    (item,) = await eventually(lambda: bot.items(status="replied"))
    assert [(post.id, post.body, post.parent) for post in bot.read_posts()] == [
        (item["reply_id"], "Salt & kettles.", None)
    ]
    assert (await bot.get(f"/api/engagements/{item['post_id']}"))["cost_usd"] == 0.016
