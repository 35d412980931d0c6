import asyncio
import io
import zipfile

import pytest
import yaml

from lastword.sandbox.faults import Fault
from lastword.sandbox.model import companions
from lastword.sandbox.server import CHAT
from lastword.sandbox.x.feeds import SEARCH
from tests.support.rig import eventually


async def test_marking_a_thread_starts_its_authors_cooldown_and_writes_a_note_that_text_cannot_break(app, tmp_path):
    await app.restart(KNOWLEDGE_DIR=str(tmp_path))
    hostile = app.world.post("Ana", "postgres?\n---\ntype: evil\n![[secret]] <script>")
    app.world.post("Ana", "postgres again?")
    dismissed, kept = app.fill(2)
    await app.scout()
    await app.post("/api/scout/dismiss", threadId=dismissed.id)
    marked = await app.post("/api/interacted", threadId=hostile.id, author="@Ana", reply="Try ANALYZE.")
    note = (path := tmp_path / marked["note"]).read_text()
    _, front, body = note.split("---\n", 2)
    assert yaml.safe_load(front) | {"type": "interaction", "threadId": hostile.id, "baitScore": 10} == yaml.safe_load(
        front
    )
    assert "> ---\n> type: evil\n> !\\[\\[secret]] \\<script>" in body
    assert (
        zipfile.ZipFile(io.BytesIO((await app.api.get("/api/scout/notes.zip")).content)).read(marked["note"]).decode()
        == note
    )

    path.write_text("edited")
    await app.post("/api/interacted", threadId=hostile.id, author="ana", reply="Again.")
    await app.restart()
    assert path.read_text() == "edited"
    assert [card["id"] for card in (await app.get("/api/scout/last"))["snapshot"]["threads"]] == [kept.id]
    counts = (await app.scout())[-1]["pipelineCounts"]
    assert (counts["dismissed"], counts["cooldown"]) == (2, 1)
    for wrong in ({"threadId": "../../x"}, {"author": "a\nb: c"}, {"replyUrl": "javascript:1"}, {"reply": ""}):
        answer = await app.api.post("/api/interacted", json={"threadId": "1", "author": "a", "reply": "r"} | wrong)
        assert answer.status_code == 400


@pytest.mark.parametrize("search_lags", [False, True])
async def test_the_operators_own_reply_is_found(app, search_lags):
    await app.restart(X_OPERATOR_USERNAME="@Me")
    (thread,) = app.fill(1)
    request = {"threadId": thread.id, "author": "user0"}
    assert (await app.api.post("/api/interacted", json=request)).json()["error"] == "reply_not_found"
    reply = app.world.post("me", "Try ANALYZE.", reply_to=thread)
    if search_lags:
        app.x.fail_next(SEARCH, Fault(200, {"meta": {"result_count": 0}}))
    marked = await app.post("/api/interacted", **request)
    assert (marked["reply"], marked["replyUrl"]) == (reply.text, f"https://x.com/me/status/{reply.id}")


async def test_what_is_marked_during_a_run_brings_no_more_cards(app):
    first_bucket, later = app.fill(5, who="ana"), app.fill(5, who="bo")
    dismissed, kept = app.fill(2)
    with app.sandbox.llm.stalled():
        running = asyncio.create_task(app.scout(queries=["postgres"], bucketSize=5))
        await eventually(lambda: app.sandbox.llm.requests[CHAT])
        for marked in (first_bucket[0], later[0]):
            await app.post("/api/interacted", threadId=marked.id, author=marked.author.handle, reply="Hello.")
        await app.post("/api/scout/dismiss", threadId=dismissed.id)
    events = await running
    assert {card["id"] for event in events for card in event.get("threads", [])} == {kept.id}
    assert len([call for call in app.model.calls if "posts" in call.data]) == 1

    await app.post("/api/scout/undismiss", threadId=dismissed.id)
    assert len((await app.get("/api/scout/last"))["snapshot"]["threads"]) == 2


async def test_a_note_has_the_score_that_the_card_was_shown_with_whichever_list_is_kept(app, tmp_path):
    async def note_for(post, **more):
        marked = await app.post("/api/interacted", threadId=post.id, author=post.author.handle, reply="Hi.", **more)
        return (tmp_path / marked["note"]).read_text()

    await app.restart(KNOWLEDGE_DIR=str(tmp_path))
    listed, rescored = app.fill(2)
    await app.scout()
    (dimmed,) = app.fill(1, "postgres remark", who="cy")
    items = companions.triage([{"id": post.id, "text": "a remark"} for post in (listed, rescored, dimmed)])
    app.model.says(items)
    await app.scout(agenda="another", queries=["postgres"])
    assert "baitScore: 10" in await note_for(listed)
    assert "baitScore: 55" in await note_for(rescored, agenda="another")
    assert "> Passes a remark" in await note_for(dimmed)


@pytest.mark.parametrize("operator", ["", "me"])
async def test_somebody_elses_post_is_never_saved_as_the_reply(app, operator):
    await app.restart(X_OPERATOR_USERNAME=operator)
    thread = app.world.post("ana", "postgres?", reply_to=(parent := app.world.post("cy", "the parent")))
    follow_up, mine = (app.world.post(who, f"{who} answers", reply_to=thread) for who in ("ana", "me"))
    request = {"threadId": thread.id, "author": "@ana"}
    wrong = [
        {"replyUrl": f"https://x.com/ana/status/{thread.id}"},
        {"replyUrl": f"https://mobile.twitter.com/me/status/0{thread.id}/photo/1?s=20", "reply": "Mine."},
        {"reply": f" X.com/i/web/status/{thread.id} "},
        {"replyUrl": f"https://x.com/i/status/{parent.id}"},
        {"replyUrl": f"https://x.com/i/status/{follow_up.id}"},
        {"replyUrl": f"https://x.com/ANA/status/{follow_up.id}", "reply": "Mine."},
    ]
    if operator:
        wrong.append({"replyUrl": f"https://x.com/bo/status/{app.world.post('bo', 'too', reply_to=thread).id}"})
    for reply in wrong:
        answer = await app.api.post("/api/interacted", json=request | reply)
        assert (answer.status_code, "your own reply" in answer.text) == (400, True), reply
    assert app.stored.count("scout_interactions") == 0
    marked = await app.post("/api/interacted", **request, reply=f"x.com/me/status/{mine.id}")
    assert (marked["reply"], marked["replyUrl"]) == (mine.text, f"https://x.com/me/status/{mine.id}")
