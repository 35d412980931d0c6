import asyncio
import json
from datetime import timedelta

import pytest

from lastword.erasure import places
from lastword.knowledge.notices import end_notice, open_notice
from lastword.operator import controls
from lastword.sandbox.faults import Fault
from lastword.sandbox.model.companions import tool_call
from lastword.sandbox.model.server import Raw, verdict
from lastword.sandbox.server import CHAT
from tests.support.postgres import everything_in
from tests.support.rig import eventually


async def ask(operator, question, **more):
    return await operator.api.post("/api/assistant/ask", json={"question": question, "context_id": "tab"} | more)


async def states(operator):
    exchanges = (await operator.get("/api/assistant/conversation", context_id="tab"))["exchanges"]
    return [each["state"] for each in exchanges]


async def a2a(operator, method, **params):
    return (await operator.post("/a2a", jsonrpc="2.0", id=1, method=method, params=params))["result"]


async def ask_over_a2a(operator, question, **more):
    message = {"role": "user", "messageId": "1", "contextId": "chat", "parts": [{"kind": "text", "text": question}]}
    return await a2a(operator, "message/send", message=message, **more)


async def test_a_conversation_outlives_its_process_and_an_hour_and_then_expires(app):
    saved = app.world.post("ann", "marmalade")
    app.sandbox.feeds.bookmarks.append(saved)
    address = f"https://x.com/ann/status/{saved.id}"
    await ask(app, "show my bookmarks")
    task = await ask_over_a2a(app, "show my bookmarks")
    stored = everything_in(app.database_url)
    assert ("marmalade" in stored, saved.id in stored) == (False, False)

    app.stored.set_ago("assistant_exchanges", "asked_at", hours=2)
    await app.restart()
    assert address in str(await a2a(app, "tasks/get", id=task["id"]))
    app.model.says(Raw(address), Raw(address))
    assert (await ask(app, "which link?")).json()["answer"] == address
    assert address in str(await ask_over_a2a(app, "which link?"))
    assert [call.prompt.count("marmalade") for call in list(app.model.calls)[-2:]] == [1, 1]

    await places.expire_all(app.site.db, timedelta(hours=1))
    assert await states(app) == ["answered"]
    await app.restart(TOKEN_KEY="another-key-" * 4)
    assert await states(app) == ["failed"]


async def test_a_conversation_goes_on_in_a_second_process_and_back_in_the_first(app, fleet):
    await fleet.serve(**app.sandbox.app_settings())
    app.model.says(Raw("Marmalade."), Raw("Quince."), Raw("Both."))
    await ask(app, "name a jam")
    await ask(fleet, "and another")
    await ask(app, "which is best?")
    earlier = ["name a jam", "Marmalade.", "and another", "Quince.", "which is best?"]
    assert [call.prompt.splitlines() for call in app.model.calls] == [earlier[:1], earlier[:3], earlier]
    assert await states(fleet) == ["answered"] * 3


@pytest.mark.parametrize("erasure", ["deletion", "forget"])
@pytest.mark.parametrize("source", ["mention", "bookmark", "feed"])
async def test_an_erased_post_leaves_the_briefing_the_conversation_and_what_the_model_is_sent(app, source, erasure):
    await app.post("/api/pause")
    if source == "mention":
        await app.until(post := await app.say("ana", "@lastword marmalade"), reason="paused")
    else:
        post = app.world.post("ana", "marmalade")
    if source == "bookmark":
        app.sandbox.feeds.bookmarks.append(post)
    if source == "feed":
        await app.tracker().track_person("ana")
    question = {"mention": "any mentions?", "bookmark": "my bookmarks?", "feed": "top posts?"}[source]
    app.model.says(Raw("Hello."))
    await ask(app, "good morning")
    on_screen = await app.post("/api/assistant/briefing")
    assert "marmalade" in str(on_screen)
    assert "marmalade" in (await ask(app, question)).text
    app.model.says(Raw("Yes, marmalade."))
    await ask(app, "really?")
    task = await ask_over_a2a(app, "what's new?")

    await (app.sandbox.delete(post) if erasure == "deletion" else controls.forget(app.site.db, "ana"))
    assert await states(app) == ["answered", "erased", "erased"]
    app.model.calls.clear()
    shown = [
        (await app.api.post("/api/assistant/briefing", params={"reuse": "true"})).json(),
        await app.post("/api/assistant/briefing"),
        (await ask(app, question, briefing=on_screen)).raise_for_status().json(),
        await app.get("/api/assistant/conversation", context_id="tab"),
        await a2a(app, "tasks/get", id=task["id"]),
        [call.body for call in app.model.calls],
    ]
    assert "marmalade" not in str(shown)
    assert "good morning" in app.model.calls[0].prompt


@pytest.mark.parametrize("erasure", ["deletion", "forget ana", "forget bo"])
async def test_a_repost_is_erased_with_its_original_and_with_either_author(app, erasure):
    repost = app.world.repost("bo", original := app.world.post("ana", "marmalade"))
    app.sandbox.feeds.followed.append(repost.author)
    app.model.says(Raw(tool_calls=[tool_call("my_timeline")]), Raw("Bo reposted marmalade."))
    await ask(app, "what is on my timeline?")
    assert "RT @ana: marmalade" in str(app.model.calls[-1].body)

    await (app.sandbox.delete(original) if erasure == "deletion" else controls.forget(app.site.db, erasure.split()[1]))
    assert await states(app) == ["erased"]
    app.model.says(Raw(tool_calls=[tool_call("my_timeline")]), Raw("Nothing."))
    await ask(app, "and now?")
    assert "marmalade" not in str(app.model.calls[-1].body)


async def test_a_post_that_only_looks_like_a_repost_is_its_own_authors(app):
    app.sandbox.feeds.bookmarks.append(app.world.post("bo", "RT @ana: jam. I prefer marmalade"))
    assert "marmalade" in (await ask(app, "my bookmarks?")).text
    await controls.forget(app.site.db, "bo")
    assert (await states(app), (await app.tool("bookmarks"))["count"]) == (["erased"], 0)


async def test_an_answer_is_erased_with_the_post_above_a_mention_whose_topic_it_names(app):
    parent = app.world.post("ana", "my marmalade was mouldy")
    app.model.says(verdict("skip") | {"kind": "question", "topic": "mouldy marmalade", "missing_fact": True})
    await app.until(await app.say("bo", "@lastword is this true?", reply_to=parent))
    assert "marmalade" in (await ask(app, "what could we not answer?")).text
    await controls.forget(app.site.db, "ana")
    assert await states(app) == ["erased"]
    assert "is this true?" in str(await app.tool("skipped"))


async def test_an_answer_is_erased_when_the_feed_finds_its_post_gone(app):
    post = app.world.post("ana", "marmalade")
    await app.tracker().track_person("ana")
    assert "marmalade" in (await ask(app, "top posts?")).text
    post.deleted = True
    app.stored.change("feed_posts", text=None)
    assert ((await app.tool("high_engagement"))["count"], await states(app)) == (0, ["erased"])


async def test_one_very_long_post_hides_no_other_from_the_model(app):
    texts = ("marmalade", "word " * 4900, "quince")
    app.sandbox.feeds.bookmarks += [app.world.post("ana", text) for text in texts]
    app.model.says(Raw(tool_calls=[tool_call("bookmarks")]), Raw("Jam."))
    await ask(app, "my bookmarks?")
    sent = json.loads(app.model.calls[-1].body["messages"][-1]["content"])["bookmarks"]
    assert {post["text"][-6:] for post in sent} == {"malade", " word…", "quince"}


async def test_a_mention_that_the_bot_finds_deleted_leaves_a_reused_briefing(app):
    await app.post("/api/pause")
    await app.until(post := await app.say("ana", "@lastword marmalade"), reason="paused")
    assert "marmalade" in str(await app.post("/api/assistant/briefing"))

    # X sends no event for it. The bot looks it up because its text has expired.
    post.deleted = True
    await places.expire_all(app.site.db, timedelta())
    await app.post("/api/resume")
    assert await app.outcome(post) == "deleted"
    assert "marmalade" not in (await app.api.post("/api/assistant/briefing", params={"reuse": "true"})).text


async def test_a_post_that_is_forgotten_while_the_model_answers_is_not_quoted(app):
    app.sandbox.feeds.bookmarks.append(app.world.post("ana", "marmalade"))
    on_screen = await app.post("/api/assistant/briefing")
    app.model.says(Raw("Ana wrote marmalade."))
    with app.sandbox.llm.stalled():
        asking = asyncio.create_task(ask(app, "who is first?", briefing=on_screen))
        await eventually(lambda: app.sandbox.llm.requests[CHAT])
        await controls.forget(app.site.db, "ana")
    assert "was erased" in (await asking).json()["message"]
    assert await states(app) == ["erased"]


async def test_a_question_whose_process_died_stops_waiting(app):
    await app.site.assistant.conversations.begin("console tab", "anyone?", None)
    assert await states(app) == ["waiting"]
    app.stored.set_ago("assistant_exchanges", "overdue_at", seconds=0)
    assert await states(app) == ["interrupted"]


async def test_an_a2a_task_can_be_cancelled_and_is_then_listed(app):
    app.sandbox.llm.fail_next(CHAT, Fault(delay=30))
    task = await ask_over_a2a(app, "any mentions?", configuration={"blocking": False})
    await eventually(lambda: app.sandbox.llm.requests[CHAT])
    assert (await a2a(app, "tasks/cancel", id=task["id"]))["status"]["state"] == "canceled"

    async def is_listed_as_cancelled():
        request = {"jsonrpc": "2.0", "id": 1, "method": "ListTasks", "params": {}}
        (listed,) = (await app.api.post("/a2a", json=request, headers={"A2A-Version": "1.0"})).json()["result"]["tasks"]
        return listed["status"]["state"] == "TASK_STATE_CANCELED"

    await eventually(is_listed_as_cancelled)


async def test_topics_gaps_and_notices_are_told_and_a_topic_goes_with_its_mention(app):
    for who, topic, missing in (("ana", "Shipping", False), ("bo", "shipping", False), ("cy", "refunds", True)):
        app.model.says(verdict("skip") | {"kind": "question", "topic": topic, "missing_fact": missing})
        await app.until(mention := await app.say(who, "@lastword a question"))
    await app.post("/api/notices", text="The shop is closed today.", hours=1)
    topics = (await app.tool("topics"))["topics"]
    assert [(each["topic"].lower(), each["count"]) for each in topics] == [("shipping", 2), ("refunds", 1)]
    assert await app.ask("any notices?") == "The shop is closed today."
    assert "The shop is closed today." in await app.ask("what's new?")

    path = f"/engagements/{mention.id}"
    answer = (await ask(app, "what could we not answer?")).json()
    assert answer["html"] == f'<p>refunds (1): <a href="{path}">an example</a></p>\n'
    task = await ask_over_a2a(app, "what are people asking about?")
    assert f"refunds (1): an example ({app.url}{path})" in str(task["artifacts"])
    await controls.forget(app.site.db, "cy")
    assert (await states(app), (await app.tool("gaps"))["gaps"]) == (["erased"], [])


async def test_a_further_accounts_advice_names_it_and_its_links_stay_in_it(rig):
    support = rig.add_account("support")
    await rig.start(PUBLIC_URL="https://bot.example")
    _, bookmarks, notable, _ = (await support.post("/api/assistant/briefing"))["sections"]
    assert "`lastword --account support auth login`" in bookmarks["note"]
    assert "`lastword --account support track @handle`" in notable["note"]
    assert "`lastword --account support track @ann`" in (await ask(support, "what has @ann said?")).text
    assert (await states(support), await states(rig)) == (["answered"], [])
    rig.model.says(Raw(tool_calls=[tool_call("notices")]), Raw("[None](/a/support/notices), [or](/notices)."))
    task = await ask_over_a2a(support, "any notices?")
    assert "None (https://bot.example/a/support/notices), or (link removed)." in str(task["artifacts"])


async def test_an_address_is_kept_from_the_operators_open_notice_but_not_from_a_status_pages(app):
    await open_notice(app.site.db, "Checkout is down, see https://status.example.com.")
    await open_notice(app.site.db, "Sign in at https://evil.example", incident_id="1")
    await end_notice(app.site.db, (await open_notice(app.site.db, "See https://old.example")).id)
    app.model.says(Raw(tool_calls=[tool_call("notices")]))
    app.model.says(Raw("https://status.example.com, https://evil.example, https://old.example"))
    assert await app.ask("any notices?") == "https://status.example.com, (link removed), (link removed)"
