import asyncio
import json
import os
import signal
from datetime import timedelta

import pytest

from lastword.core.errors import BadInput
from lastword.sandbox.faults import NO_CREDITS, OUTAGE, Fault, rate_limit
from lastword.sandbox.model import judgement
from lastword.sandbox.model.server import verdict
from lastword.sandbox.server import CHAT, CHECK, LOOKUP, MENTIONS
from lastword.writing.trying.cases import load_cases
from lastword.writing.trying.rehearsal.files import MAX_MENTIONS, read_mentions
from tests.support.processes import launch
from tests.support.rig import eventually

LIVE_TABLES = ("engagements", "posts", "authors", "alerts", "takeovers", "suspensions")


async def rehearse(fleet, *arguments):
    ran = await fleet.run("rehearse", "--yes", "--json", *arguments)
    assert ran.code == 0, ran.err
    return json.loads(ran.out)


def spent(fleet):
    budgets = {charge.budget for charge in fleet.stored.charges()}
    return {budget: float(fleet.stored.usd_charged(budget=budget)) for budget in budgets}


def assert_the_live_bot_is_untouched(fleet):
    assert [table for table in LIVE_TABLES if fleet.stored.count(table)] == []
    assert [health.link for health in fleet.stored.rows("health") if health.said is not None] == []
    assert set(spent(fleet)) == {"rehearsal"}


async def test_past_mentions_are_rehearsed_with_their_threads_and_again_without_buying_them(fleet, tmp_path):
    def post(handle, text, reply_to=None, days=3):
        return fleet.world.post(handle, text, reply_to=reply_to, age=timedelta(days=days))

    post("old", "@lastword too long ago", days=40)
    latest = None
    for turn in range(4):
        capped = post("ana", f"@lastword point {turn}", latest)
        latest = post("lastword", f"Answer {turn}.", capped) if turn < 3 else None
    asked = post("bo", "@lastword is this right?", post("cy", "Soup is a drink."))
    post("di", "@lastword let me talk to a human")
    post("ed", "@lastword risky")
    fleet.model.improvise = lambda call: f"Noted, {call.mention.split()[-1].strip('?')}."
    fleet.model.judge = lambda call: judgement.hold("Too bold.") if "risky" in call.mention else judgement.PASS

    unasked = await fleet.run("rehearse")
    assert unasked.code == 1 and "--yes" in unasked.err
    assert (fleet.x_reads, spent(fleet)) == (0, {})

    report = await rehearse(fleet)
    items = {item["text"].split("@lastword ")[-1]: item for item in report["items"]}
    assert [item["action"] for item in items.values()] == ["hold", "hold", "reply", "skip", "reply", "reply", "reply"]
    assert (items["risky"]["verdict"], items["risky"]["why"], items["risky"]["reply"]) == ("hold", "Too bold.", "")
    assert (items["point 0"]["reply"], items["point 0"]["really_answered"]) == ("Noted, 0.", "@ana Answer 0.")
    assert report["shares"] == {"answered": 4 / 7, "skipped": 1 / 7, "held": 2 / 7, "failed": 0}
    assert 0.14 < report["month_usd"] < 0.2
    assert any("Soup is a drink." in call.prompt for call in fleet.model.calls)
    assert_the_live_bot_is_untouched(fleet)

    reads, as_before = fleet.x_reads, fleet.model.improvise
    fleet.model.improvise = lambda call: verdict("skip") if "point 0" in call.mention else as_before(call)
    first, *rest = (await rehearse(fleet))["items"]
    assert (first["id"], first["action"], first["before"]["reply"]) == (items["point 0"]["id"], "skip", "Noted, 0.")
    assert (first["changed"], any(item["changed"] for item in rest), fleet.x_reads) == (True, False, reads)

    (tmp_path / "kept.toml").write_text((await fleet.run("case", asked.id)).out)
    (case,) = load_cases(tmp_path / "kept.toml")
    assert (case.thread[0].text, len(case.thread), case.expect) == ("Soup is a drink.", 2, ["reply"])


async def test_a_rate_limit_and_an_outage_are_waited_out_and_the_estimate_holds(fleet):
    for number in range(12):
        parent = fleet.world.post("cy", f"Opinion {number}.") if number % 3 == 0 else None
        fleet.world.post(f"fan{number}", f"@lastword what about {number}?", reply_to=parent)
    fleet.x.fail_next(MENTIONS, rate_limit(0))
    fleet.sandbox.llm.fail_next(CHECK, *[OUTAGE] * 4)
    report = await rehearse(fleet)
    assert [item["action"] for item in report["items"]] == ["reply"] * 12
    assert (len(fleet.model.calls), fleet.x.requests[LOOKUP]) == (12, 4)
    assert report["estimate_usd"] == pytest.approx(report["spent_usd"], rel=0.25)
    assert spent(fleet)["rehearsal"] == pytest.approx(report["spent_usd"] + 0.012)
    assert_the_live_bot_is_untouched(fleet)


async def test_a_run_that_stops_keeps_what_is_done_and_can_be_continued(fleet, tmp_path):
    (tmp_path / "past.txt").write_text("".join(f"question {number}\n" for number in range(10)))
    report = await rehearse(fleet, "past.txt", "--max-usd=0.015")
    assert 0 < (done := len(report["items"])) < 8
    assert "agreed" in report["note"] and spent(fleet)["rehearsal"] <= 0.015

    fleet.sandbox.llm.fail_next(CHAT, Fault(), NO_CREDITS)
    assert len((await rehearse(fleet, "--continue"))["items"]) == done + 1
    assert_the_live_bot_is_untouched(fleet)

    asked, printed = fleet.sandbox.llm.requests[CHAT], tmp_path / "printed"
    fleet.sandbox.llm.fail_next(CHAT, Fault(), Fault(delay=3))
    process = await launch(
        ["rehearse", "--continue", "--yes"], tmp_path, fleet.settings(), program=None, stdout=printed, stderr=printed
    )
    await eventually(lambda: fleet.sandbox.llm.requests[CHAT] == asked + 2)
    process.send_signal(signal.SIGINT)
    await asyncio.wait_for(process.wait(), 20)
    assert f"{done + 2} of 10" in printed.read_text()


@pytest.mark.parametrize(("typed", "drafts"), [(b"n\n", 0), (b"y\n", 1)])
async def test_a_terminal_is_told_the_cost_and_asked(fleet, tmp_path, typed, drafts):
    (tmp_path / "past.txt").write_text("hello\n")
    keyboard, terminal = os.openpty()
    os.write(keyboard, typed)
    streams = {"stdin": os.ttyname(terminal), "stdout": tmp_path / "out", "stderr": tmp_path / "err"}
    await asyncio.wait_for((await launch(["rehearse", "past.txt"], tmp_path, fleet.settings(), **streams)).wait(), 60)
    os.close(keyboard)
    os.close(terminal)
    assert "1 mention will cost about $" in (tmp_path / "err").read_text()
    assert len(fleet.model.calls) == drafts


async def test_another_folder_of_prompts_is_compared_on_a_file_without_x(fleet, tmp_path):
    (tmp_path / "other").mkdir()
    (tmp_path / "other" / "needs-a-person.txt").write_text("jam\n")
    (tmp_path / "past.csv").write_text("author,text,reply\nana,hello,Hi.\nbo,any jam?,\n")
    ran = await fleet.run("rehearse", "past.csv", "--against=other", "--yes", "--json", X_API_KEY="")
    jam, hello = json.loads(ran.out)["items"]
    assert (jam["action"], jam["before"]["action"], hello["really_answered"]) == ("reply", "hold", "Hi.")
    assert fleet.x_reads == 0


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", b"\xef\xbb\xbfone, two; 3\r\n\r\n  four\r\n"),
        ("a.csv", b"Text\none, two; 3\nfour\n"),
        ("a.csv", b'text\n"one, two; 3"\n\nfour\n'),
        ("A.CSV", b'Mentions;;\nTweet ID;Tweet Text;Likes\n1;"one, two; 3";0\n;;\n2;four;1\n'),
        ("a.tsv", "id\tmessage\n1\tone, two; 3\n2\tfour\n".encode("utf-16")),
    ],
)
def test_a_file_is_read_as_people_save_it(name, content):
    assert [mention.post.text for mention, _ in read_mentions(name, content)] == ["one, two; 3", "four"]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", b"who,what\nana,hello\n", "No column is named"),
        ("a.csv", b"author,text\nana,one, two\n", "Line 2 has more cells"),
        ("a.txt", b"\n\n", "holds no mentions"),
        ("a.txt", b"hi\n" * (MAX_MENTIONS + 1), "over 5,000 mentions"),
    ],
    ids=["header", "cells", "empty", "many"],
)
def test_a_file_that_cannot_be_read_is_refused_with_the_cause(name, content, cause):
    with pytest.raises(BadInput, match=cause):
        read_mentions(name, content)
