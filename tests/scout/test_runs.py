import asyncio
import json
import re

import pytest

from lastword.operator import controls
from lastword.sandbox.faults import NO_CREDITS, OUTAGE, UNAUTHORIZED, Fault, problem, rate_limit
from lastword.sandbox.model import companions
from lastword.sandbox.model.server import Raw
from lastword.sandbox.server import CHAT
from lastword.sandbox.x.feeds import SEARCH
from tests.support.postgres import everything_in
from tests.support.processes import run
from tests.support.rig import eventually


async def test_a_run_refills_to_its_target_and_filtered_posts_never_reach_the_model(app):
    app.fill(40, "postgres remark {n}")
    parent = app.world.post("cy", "the parent's words")
    app.world.post("ana", "postgres, but why?", reply_to=parent)
    app.fill(2)
    app.fill(6, "postgres remark")
    app.fill(4, "postgres secret? https://example.com")
    app.world.post("long", "postgres secret? " + "word " * 100)
    *events, done = await app.scout(targetCool=2, bucketSize=5)

    assert [event["stage"] for event in events] == ["planning", "searching", "filtering"] + ["triaging", "partial"] * 2
    assert (done["stopReason"], done["coolCount"], len(done["opencodeTurns"])) == ("target", 3, len(events))
    assert done["pipelineCounts"] | {"read": 21, "link": 4, "length": 1} == done["pipelineCounts"]
    assert done["threads"] == events[-1]["threads"] == (await app.get("/api/scout/last"))["snapshot"]["threads"]
    prompts = " ".join(call.prompt for call in app.model.calls)
    assert ("secret" in prompts, "the parent's words" in prompts) == (False, True)
    assert done["cost"]["usd"] == pytest.approx((await app.get("/api/status"))["spent_today_usd"]["companions"])


async def test_a_repeated_run_reads_and_scores_only_what_is_new(app):
    app.fill(50)
    first = (await app.scout())[-1]
    again = (await app.scout())[-1]
    assert (again["cost"]["postsRead"], again["cost"]["modelCalls"], again["coolCount"]) == (0, 0, first["coolCount"])
    app.fill(25, who="late{n}")
    assert (await app.scout())[-1]["cost"]["postsRead"] == 20
    app.model.improvise = lambda call: {"items": []} if "posts" in call.data else {"queries": []}
    other = (await app.scout(agenda="another", queries=["postgres"]))[-1]
    assert (other["stopReason"], app.sandbox.reads.posts_read) == ("exhausted", 75)


async def test_a_run_never_reads_past_its_budget_parents_included(app):
    await app.restart(SCOUT_READ_BUDGET="55")
    for number, parent in enumerate(app.fill(90, "a parent")):
        app.world.post(f"child{number}", "postgres remark", reply_to=parent)
    done = (await app.scout())[-1]
    assert (done["stopReason"], "budget of 55" in done["message"], app.sandbox.reads.posts_read) == (
        "exhausted",
        True,
        55,
    )


async def test_dry_searches_are_replanned_once_and_a_rejected_one_is_dropped(app):
    app.fill(2, "sqlite question?")
    app.model.says({"queries": ["min_faves:5", "nothing"]}, {"queries": ["nothing", "sqlite"]})
    *events, done = await app.scout()
    assert any("rejected the query 'min_faves:5'" in event["message"] for event in events)
    assert (done["stopReason"], done["coolCount"], done["queries"]) == (
        "exhausted",
        2,
        ["min_faves:5", "nothing", "sqlite"],
    )
    assert (len(app.model.calls), app.x.requests[SEARCH]) == (3, 3)


async def test_a_failure_is_never_reported_as_exhausted(app):
    app.fill(3)
    reasons = []
    for traffic, endpoint, fault in [
        *((app.x, SEARCH, fault) for fault in (NO_CREDITS, UNAUTHORIZED, OUTAGE, problem(403, "Forbidden"))),
        (app.sandbox.llm, CHAT, OUTAGE),
        (app.x, SEARCH, rate_limit(600)),
    ]:
        traffic.fail_all(endpoint, fault)
        *_, error, done = await app.scout(queries=["postgres"])
        reasons.append((error["stage"], done["stopReason"]))
        assert not re.search(r"[{}]|GET /", done["message"])
        assert re.search("Try again|Check|Buy more|Copy it", done["message"])
        traffic.mend()
    assert reasons == [("error", "terminal_error")] * 5 + [("error", "rate_limited")]
    await app.restart(COMPANION_BUDGET_USD="0")
    done = (await app.scout())[-1]
    assert (done["stopReason"], "COMPANION_BUDGET_USD" in done["message"]) == ("exhausted", True)


async def test_only_a_finished_run_with_threads_of_its_own_replaces_the_earlier_list(app):
    async def lists():
        return [(each["agenda"], len(each["threads"])) for each in (await app.get("/api/scout/status"))["lists"]]

    app.fill(1)
    await app.scout()
    for query, reason in (("min_faves:1", "terminal_error"), ("nothing", "exhausted")):
        assert (await app.scout(agenda="other", queries=[query]))[-1]["stopReason"] == reason
        snapshot = (await app.get("/api/scout/last"))["snapshot"]
        assert (snapshot["agenda"], snapshot["queries"], len(snapshot["threads"])) == ("postgres", ["postgres"], 1)

    app.fill(2, "sqlite question?")
    app.sandbox.llm.fail_next(CHAT, Fault(), UNAUTHORIZED)
    assert (await app.scout(agenda="sqlite", queries=["sqlite"]))[-1]["stopReason"] == "terminal_error"
    assert await lists() == [("sqlite", 2), ("postgres", 1)]
    await app.scout(agenda="sqlite", queries=["sqlite"], targetCool=2)
    assert await lists() == [("sqlite", 2), ("postgres", 1)], "That run read no post."
    app.fill(1, "sqlite remark")
    await app.scout(agenda="sqlite", queries=["sqlite"], targetCool=2)
    assert await lists() == [("sqlite", 2)]
    await app.scout(targetCool=1)
    assert await lists() == [("postgres", 1), ("sqlite", 2)], "Threads that were paid for earlier are shown again."

    app.fill(1, who="unusable")
    app.model.says({"items": []}, {"items": []})
    assert (await app.scout(targetCool=1))[-1]["triageWarning"]
    assert await lists() == [("postgres", 1), ("sqlite", 2)], "No new post got a usable score."

    app.world.post("ana", "postgres, but why?", reply_to=app.world.post("cy", "a parent"))
    app.sandbox.llm.fail_next(CHAT, UNAUTHORIZED)
    await app.scout(targetCool=1)
    assert (await app.scout(targetCool=3))[-1]["cost"]["postsRead"] == 1
    assert await lists() == [("postgres", 3), ("postgres", 0), ("sqlite", 2)], "That run read only a parent."


async def test_a_run_that_read_nothing_or_found_nothing_before_it_failed_changes_no_list(app):
    async def assert_unchanged_by_a_run(reason):
        done = (await app.scout(targetCool=1))[-1]
        assert (done["stopReason"], (await app.get("/api/scout/status"))["lists"]) == (reason, paid_for)

    app.fill(1)
    app.fill(2, "sqlite question?")
    await app.scout(targetCool=1)
    await app.scout(agenda="sqlite", queries=["sqlite"], targetCool=1)
    paid_for = (await app.get("/api/scout/status"))["lists"]
    assert [(each["agenda"], len(each["threads"])) for each in paid_for] == [("sqlite", 2)]

    for fault, reason in ((NO_CREDITS, "terminal_error"), (problem(400, "Invalid"), "target")):
        app.x.fail_next(SEARCH, fault)
        await assert_unchanged_by_a_run(reason)
    app.fill(1, who="late")
    app.sandbox.llm.fail_next(CHAT, UNAUTHORIZED)
    await assert_unchanged_by_a_run("terminal_error")

    app.site.scout.stop_grace, searches = 0.1, app.x.requests[SEARCH]
    with app.x.stalled():
        running = asyncio.create_task(assert_unchanged_by_a_run("aborted"))
        await eventually(lambda: app.x.requests[SEARCH] > searches)
        await app.post("/api/scout/stop")
        await running
    assert "X may bill that read" in (await app.get("/api/scout/status"))["run"]["message"]

    await app.restart(COMPANION_BUDGET_USD="0")
    await assert_unchanged_by_a_run("exhausted")


async def test_a_stop_during_a_search_counts_and_keeps_the_page_that_x_bills(app):
    app.fill(20)
    app.x.fail_next(SEARCH, Fault(after=True, delay=0.8))
    running = asyncio.create_task(app.scout(queries=["postgres"]))
    await eventually(lambda: app.x.requests[SEARCH])
    await app.post("/api/scout/stop")
    done = (await running)[-1]
    spent = (await app.get("/api/status"))["spent_today_usd"]["companions"]
    assert (done["message"], done["cost"]) == ("Stopped.", {"usd": spent, "postsRead": 20, "modelCalls": 0})
    assert spent > 0
    again = (await app.scout(queries=["postgres"]))[-1]
    assert (again["coolCount"], app.sandbox.reads.posts_read) == (20, 20)


async def test_a_stop_during_a_model_call_counts_the_prompt_that_was_sent(app):
    with app.sandbox.llm.stalled():
        running = asyncio.create_task(app.scout())
        await eventually(lambda: app.sandbox.llm.requests[CHAT])
        await app.post("/api/scout/stop")
        done = (await running)[-1]
    spent = (await app.get("/api/status"))["spent_today_usd"]["companions"]
    assert done["cost"] == {"usd": pytest.approx(spent, abs=1e-4), "postsRead": 0, "modelCalls": 1}
    assert done["cost"]["usd"] > 0


async def test_text_that_is_erased_during_a_run_is_not_sent_shown_or_stored_again(app):
    def quote_the_posts(call):
        posts = call.data.get("posts", [])
        items = companions.triage(posts)["items"]
        quoting = [item | {"summary": json.dumps(post)} for item, post in zip(items, posts, strict=True)]
        return {"items": [item for item in quoting if "omitted" not in item["summary"]], "queries": []}

    def post_and_reply(who):
        app.world.post("ana", "postgres marmalade?")
        return app.world.post(who, "postgres, but why?", reply_to=app.world.post("ana", "marmalade"))

    # The newest posts are scored first, five at a time, and Ana is forgotten during the second bucket.
    waiting = post_and_reply("bo")
    app.fill(2, "postgres remark")
    app.world.post("ana", "postgres marmalade, omitted?")
    post_and_reply("cy")
    app.fill(3, "postgres remark")
    scored = post_and_reply("di")
    app.model.improvise = quote_the_posts
    app.sandbox.llm.fail_next(CHAT, Fault(), Fault(delay=1.5))
    running = asyncio.create_task(app.scout(queries=["postgres", "postgres -remark"], bucketSize=5, targetCool=20))
    await eventually(lambda: app.sandbox.llm.requests[CHAT] == 2)
    await controls.forget(app.site.db, "ana")
    events = await running

    after = events[[event["stage"] for event in events].index("partial") + 1 :]
    assert "marmalade" not in str([(event.get("threads"), event.get("others")) for event in after])
    assert "marmalade" not in str([call.data.get("posts") for call in list(app.model.calls)[2:]])
    assert {card["id"] for card in events[-1]["threads"]} == {waiting.id, scored.id}
    assert "marmalade" not in everything_in(app.database_url)


async def test_the_operators_own_posts_and_the_bots_are_left_out(app):
    me, _, stranger = (app.world.post(who, "postgres question?") for who in ("Me", "TheBot", "ana"))
    for operator in ({"X_OPERATOR_USERNAME": "@mE"}, {"X_OPERATOR_USER_ID": me.author.id}):
        await app.restart(X_HANDLE="thebot", **operator)
        done = (await app.scout(targetCool=1))[-1]
        assert ([card["id"] for card in done["threads"]], done["pipelineCounts"]["own"]) == ([stranger.id], 2)


async def test_no_account_is_offered_a_post_by_another_of_our_accounts(app, fleet):
    support = app.add_account("support")
    app.add_account("jobs")
    await app.restart(X_HANDLE="lastword")
    *_, stranger = (app.world.post(who, "postgres question?") for who in ("lastword", "support", "jobs", "ana"))
    done = (await app.scout(targetCool=1))[-1]
    assert [card["id"] for card in done["threads"]] == [stranger.id]
    found = await support.post("/api/search", agenda="postgres")
    assert [card["id"] for card in found["threads"]] == [stranger.id]

    settings = app.scout_only(X_HANDLE="lastword", ACCOUNTS_DIR=str(app.accounts_dir))
    ran = await fleet.run("--account", "jobs", "scout", "postgres", "--json", **settings)
    assert [card["id"] for card in json.loads(ran.out.splitlines()[-1])["threads"]] == [stranger.id]


async def test_an_empty_page_with_a_token_is_not_the_end(app):
    app.fill(2)
    app.x.fail_next(SEARCH, Fault(200, {"meta": {"next_token": app.world.next_id()}}))
    assert (await app.scout())[-1]["coolCount"] == 2


async def test_a_bad_score_drops_one_card_and_omitted_ids_get_one_repair(app):
    ids = [tweet.id for tweet in app.fill(9)]

    def item(index, **changes):
        return companions.triage([{"id": ids[index], "text": "?"}])["items"][0] | changes

    bad = [item(index, baitScore=score) for index, score in enumerate([None, 101, "low", True, float("nan")], 1)]
    app.model.says({"items": [item(0), *bad, item(6, engage="maybe"), item(0, id="1"), 7]}, {"items": [item(7)]})
    done = (await app.scout(queries=["postgres"], targetCool=1))[-1]
    assert {card["id"] for card in done["threads"]} == {ids[0], ids[7]}
    assert {post["id"] for post in app.model.calls[1].data["posts"]} == set(ids[7:])
    assert (done["triageWarning"][:7], len(app.model.calls)) == ("7 posts", 2)


async def test_one_pass_gives_every_scored_card_or_a_warning(app):
    app.fill(15, "postgres remark")
    app.fill(15, "sqlite question?")
    request = {"agenda": "databases", "queries": ["postgres", "sqlite"]}
    app.model.says(Raw("?"), Raw("?"))
    failed = await app.post("/api/search", **request)
    assert (failed["threads"], "Triage failed" in failed["triageWarning"]) == ([], True)
    app.stored.end_scout_cooldown()
    found = await app.post("/api/search", **request)
    assert (len(found["threads"]), found["triageWarning"][:2], found["lengthFiltered"]) == (20, "10", 0)
    assert {card["engage"] for card in found["threads"]} == {"skip", "priority"}


async def test_a_bad_request_names_its_field_and_starts_no_cooldown(app):
    for field, value, message in (
        ("agenda", " \0", "Write an agenda first."),
        ("agenda", "a" * 5001, "Shorten the agenda to 5,000 characters."),
        ("queries", [" "], "queries.0: must not be blank."),
        ("bucketSize", 7, "bucketSize: must be 5, 10 or 20."),
        ("targetCool", 0, "targetCool: must be greater than or equal to 1."),
        ("targetCool", 21, "targetCool: must be less than or equal to 20."),
    ):
        answer = await app.api.post("/api/scout/run", json={"agenda": "postgres", field: value})
        assert (answer.status_code, answer.json()["message"]) == (400, message)
    assert (await app.get("/api/scout/last")) == {"ok": True, "empty": True, "snapshot": None, "cooldownSeconds": 0}


@pytest.mark.parametrize("ending", ["stop", "closed tab", "kill"])
async def test_one_run_at_a_time_across_processes_however_it_ends(app, fleet, ending):
    app.fill(3)
    other = await fleet.serve(**app.scout_only())
    app.sandbox.llm.fail_next(CHAT, Fault(delay=30))
    request = {"agenda": "postgres", "queries": ["postgres"]}
    async with fleet.api.stream("POST", "/api/scout/run", json=request) as stream:
        lines = stream.aiter_lines()
        while json.loads(await anext(lines))["stage"] != "triaging":
            pass
        await eventually(lambda: app.sandbox.llm.requests[CHAT])
        busy = await app.api.post("/api/scout/run", json=request)
        assert (busy.status_code, busy.json()["error"], "retry-after" in busy.headers) == (429, "scout_busy", True)
        status = await app.get("/api/scout/status")
        assert (status["running"], status["run"]["stage"]) == (True, "triaging")
        if ending == "stop":
            await app.post("/api/scout/stop")
            assert json.loads(await anext(lines))["stopReason"] == "aborted"
        elif ending == "kill":
            await other.kill()
            app.stored.set_ago("leases", "held_until", {"name": "scout"}, seconds=0)

    async def ended():
        status = await app.get("/api/scout/status")
        return not status["running"] and status["run"]

    outcome = await eventually(ended)
    assert (outcome["stopReason"], "interrupted" in outcome["message"]) == ("aborted", ending == "kill")
    assert ("may bill" in outcome["message"]) == (ending == "kill")

    async def no_longer_busy():
        answer = await app.api.post("/api/scout/run", json=request)
        return "scout_busy" not in answer.text and answer

    answer = await eventually(no_longer_busy)
    assert answer.status_code == 200 if ending == "kill" else answer.json()["error"] == "scout_cooldown"


async def test_the_log_keeps_its_last_thousand_lines_and_read_text_expires(app):
    app.fill(1, "postgres marmalade?")
    app.stored.add_all("scout_log", [{"stage": "note", "message": str(n)} for n in range(1, 1001)])
    await app.scout()
    app.stored.set_ago("scout_posts", "read_at", hours=25)
    await app.restart()
    entries = (await app.post("/api/scout/log", message="mine"))["entries"]
    assert (len(entries), [entry["stage"] for entry in entries[-2:]]) == (1000, ["done", "note"])
    await eventually(lambda: "marmalade" not in everything_in(app.database_url))


async def test_health_says_what_is_set_and_verify_gives_the_fix(app):
    assert await app.get("/api/health") == {
        "ok": True,
        "bearerToken": True,
        "model": True,
        "operator": False,
        "knowledgeDir": False,
    }
    assert (await app.get("/api/session/verify"))["ok"]
    for fault, fix in ((UNAUTHORIZED, "Copy it again"), (NO_CREDITS, "Buy more"), (problem(403, "No"), "(No). Check")):
        app.x.fail_all("*", fault)
        assert fix in (await app.get("/api/session/verify"))["message"]


async def test_the_command_shows_progress_cards_and_cost(app, tmp_path):
    app.fill(1, "postgres \x1b[2J question?")
    ran = await run("scout", "postgres", "--target", "1", folder=tmp_path, settings=app.settings(**app.scout_only()))
    assert (ran.code, "Searching: postgres" in ran.err, "\\x1b[2J question?" in ran.out) == (0, True, True)
    assert "for 1 post and 2 model calls" in ran.out
