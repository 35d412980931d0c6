"""A database with a long history, and a long queue."""

import asyncio
import time
from collections import defaultdict
from statistics import median

from benchmarks.load import fire
from benchmarks.replies import strangers
from benchmarks.setup import Row
from tests.support.history import store_old_posts
from tests.support.rig import eventually

_ROUNDS = 40
_SECONDS_TO_GET_GOING = 5
_SECONDS_MEASURED = 3


async def _time_each_kind(fleet, who, times):
    sandbox, world = fleet.sandbox, fleet.world

    async def timed(kind, delivery):
        started = time.perf_counter()
        delivered = await delivery
        times[kind].append((time.perf_counter() - started) * 1000)
        return delivered

    mention = await timed("mention", fleet.say(who, "@lastword hello"))
    edit = await timed("edit", sandbox.deliver(world.edit(mention, "@lastword hello again")))
    own = await timed("own post", sandbox.deliver(world.post("lastword", f"Hello, {who}.", reply_to=edit)))
    await timed("reply", fleet.say(who, "an answer", reply_to=own))
    await timed("opt-out", fleet.say(who, "@lastword stop"))
    for action in ("block", "unblock", "mute", "unmute"):
        await timed(action, sandbox.restrict(action, who))
    await timed("deletion of own post", sandbox.delete(own))
    await timed("deletion", sandbox.delete(edit))


async def long_history(setup):
    """The two services take turns, so that a change in the machine's load reaches both."""
    async with setup.serving(echo=False) as new, setup.serving(echo=False) as old:
        await asyncio.to_thread(store_old_posts, old.database_url, old.world.bot, 450_000)
        old.sql("CHECKPOINT")
        times = {new: defaultdict(list), old: defaultdict(list)}
        for fleet in times:
            await fleet.post("/api/pause")
        for number in range(_ROUNDS):
            for fleet, of_fleet in times.items():
                await _time_each_kind(fleet, f"user{number}", of_fleet)
    ratio, kind = max((median(times[old][kind]) / median(times[new][kind]), kind) for kind in times[new])
    yield Row(
        f"Slowest of {len(times[new])} kinds of event with 450,000 stored posts, against a new database",
        f"{ratio:.2f}x ({kind}, {median(times[old][kind]):.0f} ms)",
        "1.5x",
        ratio <= 1.5,
    )


async def _rate_after_a_pause(setup, authors):
    """Replies a second, in a few seconds that end 5 s after the resume."""
    async with setup.serving(echo=False) as fleet:
        await fleet.post("/api/pause")
        await fire(fleet.url, strangers(fleet, authors), 32)
        waiting = "SELECT count(*) FROM engagements WHERE reason = 'paused'"
        await eventually(lambda: fleet.sql(waiting) == [(authors,)], 300)
        await fleet.post("/api/resume")
        await asyncio.sleep(_SECONDS_TO_GET_GOING - _SECONDS_MEASURED)
        before, started = len(fleet.world.bot_posts), time.perf_counter()
        await asyncio.sleep(_SECONDS_MEASURED)
        return (len(fleet.world.bot_posts) - before) / (time.perf_counter() - started)


async def long_queue(setup):
    usual = await _rate_after_a_pause(setup, 1000)
    rate = await _rate_after_a_pause(setup, 20_000)
    yield Row(
        "Replies from 2 to 5 s after a resume, with 20,000 authors waiting and with 1,000",
        f"{rate:.0f}/s, {usual:.0f}/s",
        "within 1.5x",
        rate * 1.5 >= usual > 0,
    )


MEASURES = [long_history, long_queue]
