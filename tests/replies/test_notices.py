"""Notices, from opening one to what is posted while it is open."""

import asyncio
import json
from collections import Counter

import pytest

from lastword.sandbox.model.server import verdict
from tests.support.processes import run
from tests.support.rig import eventually

DOWN = "Sync is down. We are on it."


def passing_on(notice, text):
    return verdict("reply", text) | {"notice": notice}


def system(call):
    return call.body["messages"][0]["content"]


async def offers(bot):
    return [item["draft"] for item in await bot.items(view="needs_you")]


async def test_both_models_are_told_of_a_notice_only_while_it_is_open_and_never_of_its_end(rig):
    await rig.start(PROMPTS_DIR="tests/store/released_prompts")

    async def requests(who):
        await rig.reply_to(await rig.say(who, "@lastword is it down?"))
        return rig.model.calls[-1], rig.model.checks[-1]

    before = await requests("ana")
    notice = await rig.post("/api/notices", text=DOWN)
    assert all("# Notices" in system(call) and "serious notice" not in system(call) for call in await requests("bo"))
    await rig.post(f"/api/notices/{notice['id']}", serious=True)
    for call in await requests("cy"):
        assert call.data["notices"] == [{"id": notice["id"], "text": DOWN, "serious": True}]
        assert "A serious notice is open" in system(call)
    await rig.post(f"/api/notices/{notice['id']}/end")
    after = await requests("di")
    assert list(map(system, after)) == list(map(system, before))
    assert not any("notices" in system(call) + call.prompt for call in after)


async def test_the_limit_holds_in_a_race_and_spares_other_answers_and_approvals(rig):
    await rig.start(NOTICE_REPLY_LIMIT="3")
    notice = (await rig.post("/api/notices", text=DOWN, serious=True))["id"]
    alike = "{} sorry, sync is down for everyone at the moment and we are working on it now."
    rig.model.improvise = lambda call: passing_on(notice, alike.format(call.mention.split()[-1]))
    await rig.post("/api/pause")
    asked = [await rig.say(name, f"@lastword down? {name}") for name in ("ana", "bo", "cy", "di", "ed", "flo", "gus")]
    await rig.post("/api/resume")
    outcomes = await asyncio.gather(*map(rig.outcome, asked))
    assert Counter(outcomes) == {"replied": 3, "covered_by_notice": 4}

    checks = len(rig.model.checks)
    late = await rig.say("hal", "@lastword down? hal")
    assert await rig.outcome(late) == "covered_by_notice"
    assert (len(rig.model.checks), "reached its limit" in rig.model.calls[-1].prompt) == (checks, True)
    await rig.post(f"/api/engagements/{late.id}/reply")
    await rig.reply_to(late)
    for number, unusable in enumerate((None, True, "soon", notice + 1)):
        rig.model.says(passing_on(unusable, ("Ten euros.", "On Fridays.", "Yes, it does.", "In settings.")[number]))
        await rig.reply_to(await rig.say(f"other{number}", "@lastword another question"))
    assert (await rig.get("/api/notices"))["items"][0]["replies"] == 3


@pytest.mark.parametrize("replacement", [None, "Sorry, sync is down."])
async def test_a_reply_that_passed_on_a_notice_still_counts_once_it_is_retracted(rig, replacement):
    await rig.start(NOTICE_REPLY_LIMIT="1")
    notice = (await rig.post("/api/notices", text=DOWN))["id"]
    rig.model.improvise = lambda call: passing_on(notice, f"Sync is down, {call.mention.split()[-1]}.")
    first = await rig.reply_to(told := await rig.say("ana", "@lastword down? ana"))
    await rig.post(f"/api/engagements/{told.id}/retract", text=replacement)
    await eventually(lambda: first.deleted and len(rig.read_posts()) == (2 if replacement else 1))
    assert await rig.outcome(await rig.say("bo", "@lastword down? bo")) == "covered_by_notice"


async def test_an_exact_repeat_of_a_notice_is_still_stopped(bot):
    notice = (await bot.post("/api/notices", text=DOWN))["id"]
    bot.model.improvise = lambda call: passing_on(notice, DOWN)
    assert [await bot.outcome(await bot.say(who, "@lastword hello")) for who in ("ana", "bo")] == [
        "replied",
        "unsafe_draft",
    ]


async def test_the_offered_post_follows_its_notice_and_old_words_cannot_be_sent(bot):
    path = f"/api/notices/{(await bot.post('/api/notices', text=DOWN))['id']}"
    (first,) = await bot.items(view="needs_you")
    await bot.post(path, hours=9)
    assert await offers(bot) == [DOWN]
    await bot.post(path, text="Slow. " * 80)
    (second,) = await bot.items(view="needs_you")
    assert (second["draft"][:6], second["draft"][-1]) == ("Slow. ", "…")
    await bot.post("/api/pause")
    await bot.post(f"/api/engagements/{second['post_id']}/reply")
    await bot.post(path, text="Sync is slow.", hours=0.0001)

    await eventually(lambda: bot.stored.rows("notices", ended=True))
    await bot.post("/api/resume")
    assert await offers(bot) == ["This is now over. Earlier we said: Sync is slow."]
    for old in (first, second):
        assert (await bot.api.post(f"/api/engagements/{old['post_id']}/reply")).json()["error"] == "no_draft"
    assert (await bot.api.post(f"{path}/end")).json()["error"] == "notice_ended"
    (last,) = await bot.items(view="needs_you")
    await bot.post(f"/api/engagements/{last['post_id']}/reply")
    assert ([post.body for post in bot.read_posts()], len(bot.model.calls)) == ([last["draft"]], 0)


async def test_bad_input_and_the_limits_are_named(bot):
    for body, said in (
        ({"text": " \r\n"}, "empty"),
        ({"text": "x" * 501}, "limit is 500"),
        ({"text": DOWN, "hours": 0}, "more than 0"),
        ({"text": DOWN, "hours": 721}, "at most 720"),
        ({"text": DOWN, "serious": "yes"}, "serious"),
    ):
        answer = await bot.api.post("/api/notices", json=body)
        assert (answer.status_code, said in answer.json()["message"]) == (400, True)
    assert (await bot.api.post(f"/api/notices/{10**30}/end")).status_code == 404
    answers = await asyncio.gather(*(bot.api.post("/api/notices", json={"text": DOWN}) for _ in range(7)))
    assert Counter(answer.status_code for answer in answers) == {200: 5, 409: 2}


async def test_the_terminal_opens_extends_lists_and_ends_a_notice(fleet):
    opened = json.loads((await fleet.run("notice", DOWN, "--for", "1h 30m", "--serious", "--json")).out)
    extended = json.loads((await fleet.run("notice", "--edit", "1", "--for", "2D", "--json")).out)
    assert (extended["text"], extended["serious"], extended["ends_at"] > opened["ends_at"]) == (DOWN, True, True)
    await fleet.run("compose", "kettles", "--count", "1", typed="\n")
    assert "A serious notice is open" in system(fleet.model.checks[-1])
    assert "with its unit" in (await fleet.run("notice", DOWN, "--for", "soon")).err
    assert "has ended" in (await fleet.run("notice", "--end", "1")).out
    assert "No notice is open" in (await fleet.run("notice")).out


async def test_try_and_eval_can_be_given_a_notice(sandbox, tmp_path):
    settings = sandbox.model_settings()
    await run("try", folder=tmp_path, settings=settings, typed=f"/serious {DOWN}\nhello\n/notice\nagain\n")
    case = '[[case]]\nthread = "ana: hello"\n'
    cases = f'{case}expect = "reply"\nnotice = "Sale."\n{case}draft = "Ha."\nexpect = "hold"\nserious_notice = "{DOWN}"'
    (tmp_path / "cases.toml").write_text(cases)
    await run("eval", "cases.toml", folder=tmp_path, settings=settings)
    down, sale = [{"id": 1, "text": DOWN, "serious": True}], [{"id": 1, "text": "Sale.", "serious": False}]
    assert [call.data.get("notices") for call in sandbox.model.checks] == [down, None, sale, down]
