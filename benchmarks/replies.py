"""The reply pipeline, from webhook to the reply's arrival at the sandbox."""

import asyncio
import json
import re
import sys
import time
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import wraps
from pathlib import Path
from statistics import median

import psutil

from benchmarks.load import fire, signed_request
from benchmarks.setup import Row
from lastword.sandbox.faults import Fault
from lastword.sandbox.server import CHAT, POST
from tests.support.postgres import sql
from tests.support.rig import eventually


def strangers(fleet, count, name="user"):
    return [signed_request(fleet.sandbox, fleet.world.post(f"{name}{n}", "@lastword hello")) for n in range(count)]


async def time_to_reply(fleet, tweet):
    """In ms, from sending the webhook until X has the reply, its latency included."""
    arrived = asyncio.get_running_loop().create_future()
    fleet.sandbox.posting.listeners.append(lambda reply: arrived.set_result(time.time()))
    burst = await fire(fleet.url, [signed_request(fleet.sandbox, tweet)], 1)
    took = await asyncio.wait_for(arrived, 30) - burst.started
    fleet.sandbox.posting.listeners.pop()
    await asyncio.sleep(0.05)
    return took * 1000


async def answer_all(fleet, requests):
    """The burst, and the seconds from its first request to its last reply."""
    wanted = len(fleet.world.bot_posts) + len(requests)
    burst = await fire(fleet.url, requests, 32)
    await eventually(lambda: len(fleet.world.bot_posts) >= wanted, 900)
    return burst, fleet.world.bot_posts[-1].created_at.timestamp() - burst.started


async def with_peak_memory(fleet, work):
    """The result of `work`, and the most MB that `serve` held meanwhile."""
    process, peak = psutil.Process(fleet.members[0].process.pid), 0
    task = asyncio.create_task(work)
    while not task.done():
        peak = max(peak, process.memory_info().rss / 1e6)
        await asyncio.sleep(0.1)
    return task.result(), peak


async def baselines(setup):
    async with setup.fleet() as fleet:
        await fleet.serve((sys.executable, str(Path(__file__).with_name("baseline.py"))))
        burst = await fire(fleet.url, strangers(fleet, 1000), 32)
        yield Row("Baseline: a bare route that commits one row", f"{burst.rate:.0f}/s, p99 {burst.p99_ms:.0f} ms")
        trips = []
        for _ in range(200):
            started = time.time()
            await fleet.sandbox.http.get(f"{fleet.sandbox.url}/2/users/me")
            trips.append(time.time() - started)
        yield Row("Baseline: the sandbox's own round trip", f"median {median(trips) * 1000:.1f} ms")


def with_checker_off_and_on(measure):
    """The targets are for a reply with no checker, so the rows with it have none."""

    @wraps(measure)
    async def both(setup):
        async for row in measure(replace(setup, settings={"CHECK_DRAFTS": "off"})):
            yield replace(row, measure=f"{row.measure}, checker off")
        async for row in measure(replace(setup, settings={"CHECK_DRAFTS": "on"})):
            yield Row(f"{row.measure}, checker on", row.result)

    return both


@with_checker_off_and_on
async def statements(setup):
    """Counts what Postgres logs, less what an idle service sends in the same time."""
    log = setup.cluster.server.data / "server.log"

    async def logged(work):
        before, started = log.stat().st_size, time.time()
        await work
        lines = log.read_bytes()[before:].decode()
        return len(re.findall(r"LOG:  (?:statement|execute \S+): (?!BEGIN|COMMIT)", lines)), time.time() - started

    async def one_at_a_time(fleet, tweets):
        for tweet in tweets:
            await fire(fleet.url, [signed_request(fleet.sandbox, tweet)], 1)
            await asyncio.sleep(0.2)

    async with setup.serving(echo=False) as fleet:
        fleet.sql("ALTER SYSTEM SET log_statement = 'all'")
        fleet.sql("SELECT pg_reload_conf()")
        idle, idle_seconds = await logged(asyncio.sleep(10))
        counts, mentions = [], [fleet.world.post(f"user{n}", "@lastword hello") for n in range(50)]
        for tweets in (mentions, (fleet.world.answers_to(mention)[0] for mention in mentions)):
            count, seconds = await logged(one_at_a_time(fleet, tweets))
            counts.append(round((count - idle * seconds / idle_seconds) / len(mentions)))
        fleet.sql("ALTER SYSTEM RESET log_statement")
        fleet.sql("SELECT pg_reload_conf()")
    yield Row("Statements for one plain reply; for X's echo of it", f"{counts[0]}; {counts[1]}", "12", counts[0] <= 12)


@with_checker_off_and_on
async def latency(setup):
    async with setup.serving() as fleet:
        yield Row("X reads in a three-turn conversation", str(fleet.x_reads), "0", fleet.x_reads == 0)
        idle = median([await time_to_reply(fleet, fleet.world.post(f"user{n}", "@lastword hello")) for n in range(60)])
        yield Row("Webhook to reply, idle", f"median {idle:.0f} ms", "under 50 ms", idle < 50)

        fleet.x.latency, thirds = 0.1, []
        for number in range(20):
            for turn in range(3):
                parent = fleet.world.bot_posts[-1] if turn else None
                took = await time_to_reply(
                    fleet, fleet.world.post(f"talker{number}", "@lastword and?", reply_to=parent)
                )
            thirds.append(took)
        third = median(thirds)
        yield Row("The same for a third reply, X at 100 ms", f"median {third:.0f} ms", "under 160 ms", third < 160)


async def _burst(setup, size):
    async with setup.serving() as fleet:
        answered, peak = await with_peak_memory(fleet, answer_all(fleet, strangers(fleet, size)))
        lost = sum(not fleet.world.answers_to(mention) for mention in fleet.world.mentions)
        return *answered, lost, peak


@with_checker_off_and_on
async def burst(setup):
    burst, seconds, lost, _ = await _burst(setup, 1000)
    yield Row(
        "Burst of 1,000 on 32 connections",
        f"{burst.rate:.0f}/s, p99 {burst.p99_ms:.0f} ms, {lost} lost",
        "400/s, 250 ms, 0",
        burst.rate >= 400 and burst.p99_ms < 250 and not lost,
    )
    yield Row(
        "Draining that burst, with X's echo of each reply",
        f"{1000 / seconds:.0f} replies/s",
        "50/s",
        1000 / seconds >= 50,
    )


async def long_burst(setup):
    _, seconds, _, peak = await _burst(setup, 1000)
    _, longer, _, later_peak = await _burst(setup, 10_000)
    ratio = longer / 10 / seconds
    yield Row("Time per mention, 10,000 against 1,000", f"{ratio:.2f}x", "1.5x", ratio <= 1.5)
    flat = later_peak <= min(250, peak * 1.1)
    yield Row("Peak memory at 1,000 and 10,000", f"{peak:.0f} MB, {later_peak:.0f} MB", "250 MB, flat", flat)


async def flood(setup):
    async with setup.serving() as fleet:

        async def median_wait(name, noise):
            tweets = [fleet.world.post(f"{name}{n}", "@lastword hello") for n in range(200)]
            requests = [signed_request(fleet.sandbox, tweet) for tweet in tweets]
            burst, _ = await asyncio.gather(fire(fleet.url, requests, 8), fire(fleet.url, noise, 32))
            await eventually(lambda: all(map(fleet.world.answers_to, tweets)), 120)
            return median(fleet.world.answers_to(t)[0].created_at.timestamp() - burst.started for t in tweets)

        calm = await median_wait("calm", [])
        noise = [signed_request(fleet.sandbox, fleet.world.post("flooder", f"@lastword {n}")) for n in range(2000)]
        ratio = await median_wait("brave", noise) / calm
        yield Row("200 others' wait while one author floods 2,000", f"{ratio:.2f}x", "2x", ratio <= 2)


async def recovery(setup):
    async with setup.serving(echo=False) as fleet:
        (server,) = fleet.members
        mentions = {}
        for doing, traffic, endpoint in (("drafting", fleet.sandbox.llm, CHAT), ("posting", fleet.x, POST)):
            traffic.fail_next(endpoint, Fault(503, delay=5))
            mentions[doing] = await fleet.say(doing, "@lastword hello")
            await fleet.until(mentions[doing], doing)
            await asyncio.sleep(0.2)
        await server.kill()
        killed = time.time()
        await server.start()
        for doing, mention in mentions.items():
            took = (await fleet.reply_to(mention, seconds=90)).created_at.timestamp() - killed
            yield Row(f"From kill -9 while {doing} to the reply, restarted at once", f"{took:.0f} s", "30 s", took < 30)


@asynccontextmanager
async def streaming(setup, **settings):
    async with setup.fleet() as fleet:
        fleet.sandbox.format = "activity"
        await fleet.serve(X_STREAM="on", X_BEARER_TOKEN=fleet.sandbox.keys.bearer_token, **settings)
        await eventually(lambda: fleet.sandbox.stream.connections)
        await fleet.converse("warm_up", 3)
        yield fleet


async def transactions_per_second(setup, fleet):
    """Postgres publishes a session's counts up to ten seconds late, so the measurement lasts a minute."""
    ((name,),) = fleet.sql("SELECT current_database()")
    counted = "SELECT xact_commit + xact_rollback FROM pg_stat_database WHERE datname = %s"
    await asyncio.sleep(12)
    ((before,),) = sql(setup.cluster.url, counted, name)
    await asyncio.sleep(60)
    ((after,),) = sql(setup.cluster.url, counted, name)
    return (after - before) / 60


async def at_rest(setup):
    async with streaming(setup, ALERT_WEBHOOK_URL="http://127.0.0.1:9/alerts", CATCH_UP_SECONDS="120") as fleet:
        # Otherwise autovacuum's first analysis of the new database would be counted, at one transaction for each table.
        fleet.sql("VACUUM ANALYZE")
        after_a_reply = await transactions_per_second(setup, fleet)
        fleet.sql("UPDATE health SET worked_at = worked_at - interval '1 hour' WHERE link = 'posting'")
        rate = await transactions_per_second(setup, fleet)
    yield Row("Transactions at rest, with the stream, the poll and alerts on", f"{rate:.1f}/s", "3/s", rate <= 3)
    yield Row(
        "The same just after a reply, while the poll runs every 15 s",
        f"{after_a_reply:.1f}/s",
        "3/s",
        after_a_reply <= 3,
    )


async def stream_burst(setup):
    size = 1500
    async with streaming(setup) as fleet:
        webhook = (await fire(fleet.url, strangers(fleet, size), 32)).rate
    async with streaming(setup) as fleet:
        tweets = [fleet.world.post(f"user{n}", "@lastword hello") for n in range(size)]
        lines = [json.dumps(fleet.sandbox.events_for(tweet)[0]).encode() for tweet in tweets]
        started = time.time()
        for line in lines:
            fleet.sandbox.stream.send_line(line)
        await eventually(lambda: fleet.sql("SELECT 1 FROM engagements WHERE post_id = %s", tweets[-1].id), 120)
        rate = size / (time.time() - started)
    result = f"{rate:.0f}/s, {webhook:.0f}/s"
    yield Row("Burst of 1,500 on the stream, and on the webhook", result, "at least half", rate >= webhook / 2)


async def model_round_trips(setup):
    async with setup.serving(CHECK_DRAFTS="on") as fleet:
        before = fleet.sandbox.llm.requests.total()
        await answer_all(fleet, strangers(fleet, 20))
        each = (fleet.sandbox.llm.requests.total() - before) / 20
        yield Row("Model calls for one reply, checker on", f"{each:g}", "2", each <= 2)


MEASURES = [
    baselines,
    statements,
    model_round_trips,
    latency,
    burst,
    long_burst,
    flood,
    recovery,
    at_rest,
    stream_burst,
]
