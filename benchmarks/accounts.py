"""Ten accounts in one process."""

import asyncio
import time
from statistics import median

from benchmarks.load import fire, signed_request
from benchmarks.replies import transactions_per_second, with_peak_memory
from benchmarks.setup import Row
from tests.support.rig import eventually

MODEL_SECONDS = 0.25
"""Each of the model's two answers takes this long in the flood, so that a job keeps its slot as a real one does."""


def mentions_of(account, count, name):
    return [account.world.post(f"{name}{n}", f"@{account.world.bot.handle} hello") for n in range(count)]


async def answered(fleet, mentions, connections):
    """`mentions` has each account's own. Returns once all have their reply."""
    in_turn = [tweet for one_each in zip(*mentions.values(), strict=True) for tweet in one_each]
    await fire(fleet.url, [signed_request(fleet.sandbox, tweet) for tweet in in_turn], connections)
    await eventually(lambda: all(account.world.answers_to(own[-1]) for account, own in mentions.items()), 600)
    await eventually(lambda: all(all(map(account.world.answers_to, own)) for account, own in mentions.items()), 60)


async def with_most_connections(fleet, work):
    count = (
        "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND application_name ^@ 'lastword'"
    )
    task, most = asyncio.create_task(work), 0
    while not task.done():
        most = max(most, (await asyncio.to_thread(fleet.sql, count))[0][0])
        await asyncio.sleep(0.25)
    return task.result(), most


async def waits(fleet, accounts, name, go_on):
    """One mention every 0.2 s, to each account in turn, and the seconds that each waited for its reply."""
    sent = []
    while go_on(len(sent)):
        account = accounts[len(sent) % len(accounts)]
        (tweet,) = mentions_of(account, 1, f"{name}{len(sent)}_")
        sent.append((account, tweet, time.time()))
        await asyncio.gather(fire(fleet.url, [signed_request(fleet.sandbox, tweet)], 1), asyncio.sleep(0.2))
    await eventually(lambda: all(account.world.answers_to(tweet) for account, tweet, _ in sent), 120)
    return [account.world.answers_to(tweet)[0].created_at.timestamp() - at for account, tweet, at in sent]


async def accounts(setup):
    async with setup.fleet() as fleet:
        everyone = [fleet, *(fleet.add_account(f"account{n}") for n in range(9))]
        await fleet.serve(DAILY_BUDGET_USD="10000", ALERT_WEBHOOK_URL=fleet.sandbox.alerts_url, CATCH_UP_SECONDS="120")
        idle = await transactions_per_second(setup, fleet)
        yield Row("Transactions at rest, with 10 accounts", f"{idle:.1f}/s", "10/s", idle <= 10)

        busy = answered(fleet, {account: mentions_of(account, 100, "user") for account in everyone}, 32)
        (_, connections), peak = await with_peak_memory(fleet, with_most_connections(fleet, busy))
        yield Row("Peak memory, with 100 mentions at once for each", f"{peak:.0f} MB", "300 MB", peak < 300)
        yield Row("Most database connections meanwhile", str(connections), "25", connections <= 25)

        flooded, *others = everyone[::-1]
        fleet.sandbox.llm.latency = MODEL_SECONDS
        calm = median(await waits(fleet, others, "calm", lambda sent: sent < 45))
        flood = asyncio.create_task(answered(fleet, {flooded: mentions_of(flooded, 2000, "crowd")}, 32))
        during = median(await waits(fleet, others, "brave", lambda _: not flood.done()))
        await flood
        result = f"{during / calm:.2f}x ({calm * 1000:.0f} ms, {during * 1000:.0f} ms)"
        yield Row("The others' median wait while one account answers 2,000", result, "2x", during <= 2 * calm)


MEASURES = [accounts]
