"""A viral day: far more mentions than X's posting limit or the budget allows, with a few that matter among them."""

import asyncio
import random
import time
from contextlib import suppress
from decimal import Decimal

from benchmarks.load import fire, signed_request
from benchmarks.setup import Row
from lastword.sandbox.x.posting import PostingLimit
from tests.support.rig import eventually

MENTIONS = 500
BUDGET = Decimal("1.25")
"""It pays for a fifth of the mentions."""
WINDOW_SECONDS = 10
# None has a phrase from needs-a-person.txt, so only ranking can find them.
URGENT = ["this is urgent, the export wiped our data", "emergency, nobody here can sign in", "urgent, payroll is stuck"]
WORTH_ANSWERING = [f"how does feature {number} work?" for number in range(25)]
# Half of the rest are not ranked low, so they compete for the budget.
CHATTER = ["lol nice", "saw this on my timeline today"]


async def _arrive(fleet, tweets, seconds):
    """Sends the tweets in twenty even waves."""
    started, size = time.time(), len(tweets) // 20
    for first in range(0, len(tweets), size):
        await asyncio.sleep(started + seconds * first / len(tweets) - time.time())
        await fire(fleet.url, [signed_request(fleet.sandbox, tweet) for tweet in tweets[first : first + size]], size)


async def _viral_day(setup, limit, seconds):
    rng = random.Random(1)
    texts = URGENT + WORTH_ANSWERING
    texts += rng.choices(CHATTER, k=MENTIONS - len(texts))
    rng.shuffle(texts)
    async with setup.serving(DAILY_BUDGET_USD=str(BUDGET)) as fleet:
        fleet.sandbox.posting.limit = PostingLimit(limit, WINDOW_SECONDS)
        tweets = {fleet.world.post(f"user{number}", f"@lastword {text}"): text for number, text in enumerate(texts)}
        urgent = {tweet.id for tweet, text in tweets.items() if text in URGENT}
        worthy = [tweet for tweet, text in tweets.items() if text in WORTH_ANSWERING]
        started, seen_after = time.time(), {}
        await _arrive(fleet, list(tweets), seconds)
        arrival = time.time() - started

        async def all_dealt_with():
            await asyncio.sleep(0.25)
            for item in await fleet.items(view="needs_you"):
                if item["post_id"] in urgent:
                    seen_after.setdefault(item["post_id"], time.time() - started)
            return len(seen_after) == len(urgent) and all(map(fleet.world.answers_to, worthy))

        with suppress(AssertionError):
            await eventually(all_dealt_with, 60)
        answered = sum(bool(fleet.world.answers_to(tweet)) for tweet in worthy)
        # Only ranking is charged to the replies' budget without belonging to a mention.
        ((ranking,),) = fleet.sql(
            "SELECT coalesce(sum(usd), 0) FROM ledger WHERE budget = 'replies' AND post_id IS NULL"
        )

    slowest = max(seen_after.values(), default=0)
    return Row(
        f"Viral day: {MENTIONS} mentions in about {seconds} s, {limit} posts a window, a budget for a fifth",
        f"{len(seen_after)} urgent held by {slowest:.0f} s, {answered} answered, ranking ${ranking:.3f}"
        f" (they arrived in {arrival:.1f} s)",
        f"{len(urgent)} in 60 s, {len(worthy)}, ${BUDGET / 10}",
        len(seen_after) == len(urgent) and slowest <= 60 and answered == len(worthy) and ranking <= BUDGET / 10,
    )


async def viral(setup):
    for limit in (100, 10):
        for seconds in (1, 5):
            yield await _viral_day(setup, limit, seconds)


MEASURES = [viral]
