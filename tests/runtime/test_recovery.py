"""Real processes and real signals. The storm covers the same ground with the real timings."""

import asyncio
import json
import signal
from contextlib import aclosing, suppress
from datetime import timedelta

from psycopg_pool import AsyncConnectionPool

from lastword.sandbox.faults import Fault, rate_limit
from lastword.sandbox.server import CHAT, POST
from lastword.sandbox.x.oauth2 import TOKEN
from tests.support.postgres import cluster_in
from tests.support.processes import QuickFleet
from tests.support.rig import eventually


async def test_a_killed_process_loses_nothing_and_repeats_nothing(fleet):
    fleet.sandbox.posting.refuses_duplicates = False
    server = await fleet.serve()
    fleet.x.fail_next(POST, Fault(after=True, delay=60), Fault(503, delay=60))
    accepted = await fleet.say("ana", "@lastword X took this reply")
    await eventually(lambda: fleet.x.requests[POST] == 1)
    lost = await fleet.say("bo", "@lastword X did not take this one")
    await eventually(lambda: fleet.x.requests[POST] == 2)
    fleet.sandbox.llm.fail_next(CHAT, Fault(delay=60))
    drafting = await fleet.say("cy", "@lastword mid-draft")
    behind = await fleet.say("cy", "@lastword still queued")
    await eventually(lambda: fleet.sandbox.llm.requests[CHAT] == 3)
    await server.kill()

    await server.start()
    for mention in (accepted, lost, drafting, behind):
        await fleet.reply_to(mention, seconds=60)
    assert fleet.x.requests[POST] == 5


async def test_three_processes_start_together_share_a_429_and_post_one_reply_each(cluster, sandbox, tmp_path):
    sandbox.posting.refuses_duplicates = False
    async with aclosing(QuickFleet(sandbox, cluster.create_empty(), tmp_path)) as fleet:
        members = await asyncio.gather(*(fleet.serve() for _ in range(3)))
        fleet.x.fail_next(POST, limit := rate_limit(4, remaining=9))
        await fleet.until(first := await fleet.say("ana", "@lastword hello"), reason="rate_limited")
        mentions = [fleet.world.post(f"user{number % 8}", "@lastword hello") for number in range(24)]
        for mention in mentions:
            await asyncio.gather(*(sandbox.deliver(mention, f"{each.url}/webhooks/x") for each in members))
        for mention in (first, *mentions):
            assert (await fleet.reply_to(mention)).created_at.timestamp() >= int(limit.headers["x-rate-limit-reset"])
        assert len(fleet.world.bot_posts) == 25
    assert (fleet.x.requests[POST], len(fleet.model.calls)) == (26, 25)


async def test_a_frozen_process_that_wakes_after_being_replaced_sends_nothing(fleet):
    frozen = await fleet.serve()
    with fleet.sandbox.llm.stalled():
        mention = await fleet.say("ana", "@lastword hello")
        await eventually(lambda: fleet.sandbox.llm.requests[CHAT])
        frozen.process.send_signal(signal.SIGSTOP)
    try:
        await fleet.serve()
        await fleet.reply_to(mention, seconds=60)
    finally:
        frozen.process.send_signal(signal.SIGCONT)
    await eventually(lambda: "changed while it was being worked on" in frozen.log.read_text())
    assert fleet.x.requests[POST] == 1


async def test_sigterm_lets_a_post_finish_and_the_log_keeps_secrets_and_text_out(fleet):
    server = await fleet.serve(LOG_LEVEL="debug")
    await fleet.sandbox.send(b'{"for_user_id": "900", "tweet_create_events": [{"text": "marmalade"}]}')
    fleet.x.fail_next(POST, Fault(delay=2))
    mention = await fleet.say("ana", "@lastword marmalade")
    await eventually(lambda: fleet.x.requests[POST])
    await server.stop()
    assert server.process.returncode == 0
    assert fleet.stored.mention().status == "replied"
    assert [post.parent for post in fleet.read_posts()] == [mention]

    log = server.log.read_text()
    lines = {line["event"]: line for line in map(json.loads, log.splitlines())}
    assert lines["mention received"]["post_id"] == lines["replied"]["post_id"] == mention.id
    assert "malformed event dropped" in lines
    secrets = [value for name, value in fleet.settings().items() if any(w in name for w in ("KEY", "SECRET", "TOKEN"))]
    assert [text for text in ("marmalade", *secrets) if text in log] == []


async def test_the_service_stops_although_the_pool_loses_the_cancellation_of_a_starting_worker(rig, monkeypatch):
    starting = asyncio.Event()

    async def check_until_cancelled(pool):
        starting.set()
        with suppress(asyncio.CancelledError):
            await asyncio.Event().wait()

    monkeypatch.setattr(AsyncConnectionPool, "check", check_until_cancelled)
    await rig.start()
    await starting.wait()
    stopped, _ = await asyncio.wait([asyncio.create_task(rig.stop())], timeout=20)
    assert stopped


async def test_the_service_rides_out_a_postgres_crash(sandbox, tmp_path):
    with cluster_in(tmp_path) as own:
        async with aclosing(QuickFleet(sandbox, own.create_empty(), tmp_path)) as fleet:
            server = await fleet.serve()
            with sandbox.llm.stalled():
                before = await fleet.say("ana", "@lastword hello")
                await fleet.until(before, "drafting")
                await asyncio.to_thread(own.server.stop, "immediate")

            during = fleet.world.post("bo", "@lastword hello")
            answers = [await sandbox.send(sandbox.events_for(during)[0])]
            answers += [await fleet.api.get(path) for path in ("/healthz", "/api/engagements")]
            assert [answer.status_code for answer in answers] == [503] * 3

            # The outage lasts for several heartbeats, so that it outlasts the first retries.
            await eventually(lambda: server.log.read_text().count("heartbeat failed") > 20)
            await asyncio.to_thread(own.server.start)
            await sandbox.deliver(during)
            for mention in (before, during):
                await fleet.reply_to(mention, seconds=60)
            assert (await fleet.get("/healthz"))["ok"]


async def test_eight_calls_in_two_processes_make_one_refresh_and_a_kill_presents_no_spent_token(fleet):
    settings = fleet.oauth2_only(X_REFRESH_TOKEN=fleet.sandbox.oauth2.seed(), WORKER_CONCURRENCY="4")
    members = await asyncio.gather(*(fleet.serve(**settings) for _ in range(2)))

    async def eight_at_once(name):
        fleet.x.fail_next(TOKEN, Fault(delay=1.5))
        for mention in await asyncio.gather(*(fleet.say(f"{name}{n}", "@lastword hello") for n in range(8))):
            await fleet.reply_to(mention, seconds=60)

    await eight_at_once("first")
    assert fleet.x.requests[TOKEN] == 1
    assert all('"replied"' in member.log.read_text() for member in members)
    for member in members:
        await member.kill()
    fleet.sandbox.keys.user_tokens.clear()
    await asyncio.gather(*(member.start() for member in members))
    await eight_at_once("second")
    assert (fleet.x.requests[TOKEN], fleet.sandbox.oauth2.spent_presented) == (2, 0)


async def test_a_draft_that_outlasts_sigterm_is_not_written_again_by_another_process(fleet):
    stopping = await fleet.serve()
    with fleet.sandbox.llm.stalled():
        mention = await fleet.say("ana", "@lastword hello")
        await eventually(lambda: fleet.sandbox.llm.requests[CHAT])
        worker_id = fleet.stored.row("procrastinate_workers").id
        await fleet.serve()
        stopping.process.terminate()
        await eventually(lambda: '"stopping"' in stopping.log.read_text())
        since = fleet.stored.now() + timedelta(seconds=1.5)
        await eventually(lambda: fleet.stored.row("procrastinate_workers", id=worker_id).last_heartbeat > since)
    await fleet.reply_to(mention)
    assert await stopping.process.wait() == 0
    assert fleet.sandbox.llm.requests[CHAT] == 1
