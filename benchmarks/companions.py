"""The assistant and Scout, through the running service."""

import json
import random
import time
from datetime import timedelta
from statistics import median

from benchmarks.replies import answer_all, strangers, with_peak_memory
from benchmarks.setup import Row
from lastword.sandbox.demo import sample_posts

# 2,000 people over 30 days, with likes skewed as real ones are. The list holds 200 of them.
FILL = """
INSERT INTO feed_posts (tweet_id, username, text, created_at, like_count)
SELECT n, 'user' || n % 2000, repeat('words ', 20), now() - n * interval '2.6 s', (1 / (random() + 0.0001))::int
FROM generate_series(1, 1000000) n;
INSERT INTO feed_lists (id, file_id, name, synced_at) VALUES (1, 'big', 'Big', now());
INSERT INTO feed_members SELECT 1, 'user' || n FROM generate_series(1, 200) n;
ANALYZE;
"""
FEED_CALLS = [
    ("person_recent", {"handle": "user7", "limit": 100}),
    *(("high_engagement", {"sinceHours": hours, "limit": 100}) for hours in (1, 24, 720)),
    *(("list_digest", {"list": "big", "sinceHours": hours, "limit": 100}) for hours in (48, 720)),
]


async def tool_ms(fleet, name, arguments):
    request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": name, "arguments": arguments}}
    times = []
    for _ in range(9):
        started = time.time()
        answer = await fleet.api.post("/mcp", json=request, headers={"Accept": "application/json, text/event-stream"})
        assert not answer.json()["result"]["isError"], answer.text
        times.append(time.time() - started)
    return median(times) * 1000


async def assistant(setup):
    async with setup.fleet() as fleet:
        sandbox = fleet.sandbox
        sample_posts.add_to(sandbox.feeds)
        await fleet.serve(**sandbox.app_settings(), X_REFRESH_TOKEN=sandbox.oauth2.seed(), DAILY_BUDGET_USD="10000")
        await fleet.converse("ana", 3)
        await fleet.run("track", sample_posts.TRACKED)
        await tool_ms(fleet, "briefing", {})

        fleet.x.latency = 0.1
        slowest = max([await tool_ms(fleet, name, {"limit": 10}) for name in ("mentions", "bookmarks")])
        whole = await tool_ms(fleet, "briefing", {})
        result = f"{whole / slowest:.2f}x ({whole:.0f} ms, {slowest:.0f} ms)"
        yield Row("The briefing against its slowest source, X at 100 ms", result, "1.5x", whole < slowest * 1.5)

        fleet.sql(FILL)
        reads = fleet.x_reads
        worst = max([await tool_ms(fleet, name, arguments) for name, arguments in FEED_CALLS])
        yield Row(f"Slowest of {len(FEED_CALLS)} feed calls, 1,000,000 posts", f"{worst:.0f} ms", "200 ms", worst < 200)
        yield Row("X reads while the feed is fresh", str(fleet.x_reads - reads), "0", fleet.x_reads == reads)

        fleet.x.latency = 0
        await fleet.get("/.well-known/agent-card.json")
        _, peak = await with_peak_memory(fleet, answer_all(fleet, strangers(fleet, 1000)))
        yield Row("Peak memory in a burst of 1,000, with MCP and A2A loaded", f"{peak:.0f} MB", "250 MB", peak <= 250)


def seeded_timeline(world):
    """600 posts in five hours: 15% real questions, 35% for the filters, and the rest remarks and bait."""
    kinds = {"why does it do that?": 15, "see https://example.com": 25, "🧵": 10, "giveaway": 20, "is fine": 30}
    rng, parent = random.Random(1), world.post("someone", "a parent")
    for number in range(600):
        text = f"{rng.choice(['postgres', 'migrations'])} {rng.choices(list(kinds), kinds.values())[0]}"
        age = timedelta(seconds=30 * (600 - number))
        world.post(f"user{number}", text, reply_to=parent if rng.random() < 0.2 else None, age=age)


async def scout(setup):
    async with setup.fleet() as fleet:
        seeded_timeline(fleet.world)
        await fleet.serve(**fleet.scout_only())
        fleet.x.latency = 0.1

        async def run():
            started, first = time.time(), None
            async with fleet.api.stream("POST", "/api/scout/run", json={"agenda": "postgres migrations"}) as stream:
                async for line in stream.aiter_lines():
                    if (event := json.loads(line)).get("threads"):
                        first = first or time.time() - started
            return event, first

        done, first = await run()
        cool, read, calls = done["coolCount"], fleet.sandbox.reads.posts_read, len(fleet.model.calls)
        yield Row(
            f"Scout: posts read and model calls for each of {cool} cool threads",
            f"{read / cool:.1f}, {calls / cool:.2f}",
        )
        yield Row("Scout: time to the first card, X at 100 ms", f"{first * 1000:.0f} ms")
        fleet.sql("DELETE FROM scout_last_run")
        await run()
        again = fleet.sandbox.reads.posts_read - read, len(fleet.model.calls) - calls
        yield Row("Scout: the same for a repeated run, in all", f"{again[0]}, {again[1]}", "0, 0", again == (0, 0))


MEASURES = [assistant, scout]
