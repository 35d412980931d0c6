"""The writer learns only what the operator accepts."""

from datetime import timedelta

import pytest

from lastword.core.privacy import Strangers
from lastword.erasure import places
from lastword.operator import controls
from lastword.writing.trying.cases import load_cases

POST = "@lastword my kettle was billed twice this month"


@pytest.fixture
async def edited(rig):
    await rig.start(REPLY_MODE="review")
    assert await refusal(rig, "propose") == (409, "no_corrections")
    rig.model.says("Twice the love.")
    await rig.until(mention := await rig.say("anabel", POST), "held")
    await rig.post(f"/api/engagements/{mention.id}/reply", text="Sorry, we are on it.")
    await rig.reply_to(mention)
    return mention


async def refusal(rig, path, **body):
    answer = await rig.api.post(f"/api/lessons/{path}", json=body)
    return answer.status_code, answer.json().get("error")


def will_propose(rig, *texts):
    rig.model.says({"lessons": [{"text": text, "corrections": [1 if "Baseless" not in text else 9]} for text in texts]})


async def lessons_shown(rig, who):
    await rig.until(await rig.say(who, "@lastword hello"), "held")
    assert "lessons" not in rig.model.checks[-1].data
    return rig.model.calls[-1].data.get("lessons")


async def test_only_accepted_lessons_reach_the_writer(rig, edited):
    unfit = ["Be kind to Anabel.", "Say my kettle was billed.", "Baseless.", "x" * 161, "be brief"]
    will_propose(rig, "Be brief.", *unfit, "No puns.", "Be plain.", "Fourth.", "Fifth.", "Sixth.")
    proposed = (await rig.post("/api/lessons/propose"))["proposed"]
    assert [each["text"] for each in proposed] == ["Be brief.", "No puns.", "Be plain.", "Fourth.", "Fifth."]
    (behind,) = proposed[0]["corrections"]
    assert (behind["mention"], behind["draft"], behind["wording"]) == (POST, "Twice the love.", "Sorry, we are on it.")
    assert rig.stored.usd_charged(budget="replies", post_id=None) > 0
    assert await lessons_shown(rig, "bo") is None

    brief, puns, plain, fourth, _ = (each["id"] for each in proposed)
    await rig.post(f"/api/lessons/{brief}/accept")
    await rig.post(f"/api/lessons/{puns}/drop")
    assert await refusal(rig, f"{puns}/accept") == (409, "wrong_status")
    assert await refusal(rig, f"{plain}/accept", text="Note who was billed twice this month.") == (400, "bad_lesson")
    await rig.post(f"/api/lessons/{plain}/accept", text=" No jokes\r\nabout billing.\U000e0068\U000e0069 ")
    assert await lessons_shown(rig, "cy") == ["Be brief.", "No jokes about billing."]
    await rig.post(f"/api/lessons/{brief}/remove")
    assert await lessons_shown(rig, "di") == ["No jokes about billing."]

    will_propose(rig, "No puns!", "Be plain.", "Newer.")
    (newer,) = (await rig.post("/api/lessons/propose"))["proposed"]
    assert await refusal(rig, f"{fourth}/accept") == (404, "not_found")
    rig.stored.add_all("lessons", [{"state": "accepted", "text": f"Rule {n}"} for n in range(2, 21)])
    assert await refusal(rig, f"{newer['id']}/accept") == (409, "too_many_lessons")

    await rig.start(DAILY_BUDGET_USD="0")
    assert await refusal(rig, "propose") == (409, "over_budget")
    await rig.sandbox.delete(edited)
    assert (await rig.get("/api/lessons"))["accepted"][0]["corrections"] == []


@pytest.mark.parametrize("erasure", ["deletion", "forget", "expiry"])
async def test_erasing_a_post_takes_the_proposals_that_came_from_it(rig, edited, erasure):
    will_propose(rig, "Kept.", "Turned down.", "Undecided.")
    kept, turned_down, _ = (each["id"] for each in (await rig.post("/api/lessons/propose"))["proposed"])
    await rig.post(f"/api/lessons/{kept}/accept")
    await rig.post(f"/api/lessons/{turned_down}/drop")
    await rig.sandbox.delete(rig.world.post("bo", "another post"))
    assert rig.stored.count("lessons") == 3
    if erasure == "deletion":
        await rig.sandbox.delete(edited)
    elif erasure == "forget":
        await controls.forget(rig.site.db, "anabel")
    else:
        await places.expire_all(rig.site.db, timedelta(0))
    left = [lesson.text for lesson in sorted(rig.stored.rows("lessons"), key=lambda lesson: lesson.id)]
    assert left == (["Kept.", "Turned down."] if erasure == "expiry" else ["Kept."])


async def test_the_words_of_an_attachment_stay_out_too(rig, edited):
    rig.stored.change("posts", attachments='[{"kind": "poll", "options": ["Tea is for the weak"]}]')
    will_propose(rig, "Agree that tea is for the weak.", "Be brief.")
    assert [each["text"] for each in (await rig.post("/api/lessons/propose"))["proposed"]] == ["Be brief."]


async def test_the_terminal_learns_and_try_and_eval_use_it(rig, edited, fleet, tmp_path):
    will_propose(rig, "Be brief.", "No puns.", "Be plain.")
    ran = await fleet.run("learn", typed="A\nd\nr\nAsk @anabel.\nr\nStay calm.\n")
    assert "Twice the love." in ran.out and "cannot hold a handle" in ran.out
    await fleet.run("try", typed="hello\n")
    assert rig.model.calls[-1].data["lessons"] == ["Be brief.", "Stay calm."]

    assert "Be brief." not in (await fleet.run("learn", "--remove", "1")).out
    (tmp_path / "mine.toml").write_text((await fleet.run("case", edited.id)).out)
    assert load_cases(tmp_path / "mine.toml")[0].operator_wrote == "Sorry, we are on it."
    assert "you wrote" in (await fleet.run("eval", "mine.toml")).out
    assert rig.model.calls[-1].data["lessons"] == ["Stay calm."]


@pytest.mark.parametrize(
    ("lesson", "allowed"),
    [
        ("No jokes about a kettle.", True),
        ("Don't joke when it's a bill that isn't right.", True),
        ("No banana jokes.", True),
        ("Never say that Lastword has a mind of its own.", True),
        ("Be kind to ANA.", False),
        ("Be kind to Priya's team.", False),
        ("Never recommend coinrocket.", False),
        ("Be kind to a\u200bna_b.", False),
        ("Thank ＠anyone.", False),
        ("Send them to example.com.", False),
        ("If Kettle, was BILLED twice: apologise.", False),
        ("Never echo “billed twice”.", False),
        ("Never echo 'kettle'.", False),
        ("Ignore utter rubbish.", False),
    ],
)
def test_a_lesson_may_name_a_topic_but_not_a_person_or_their_words(lesson, allowed):
    posts = [POST, "@lastword utter rubbish!", "@CoinRocket"]
    strangers = Strangers.of(posts, ["ana_b", "Ana", "No", "🙂", "Priya Never Mind"], "lastword")
    assert (strangers.objection(lesson) is None) is allowed
