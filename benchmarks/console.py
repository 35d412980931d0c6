"""The console over 100,000 engagements."""

import time
from statistics import median

from benchmarks.setup import Row

# Copies of the warm-up's last reply, so that rows are as wide as real ones: 5,000 authors over 14 days.
FILL = """
INSERT INTO authors (id, handle) SELECT 5000000 + n, 'user' || n FROM generate_series(0, 4999) n;
INSERT INTO posts (id, author_id, text, created_at)
SELECT n, 5000000 + n % 5000, '@lastword what about ' || md5(n::text) || repeat(' and so on', 8), now()
FROM generate_series(1, 100000) n;
INSERT INTO engagements (post_id, target_id, author_id, source, posted_at, received_at, sent_at, status, reason,
                         draft, attempts, cap, history)
SELECT n, n, 5000000 + n % 5000, source, at, at, at + interval '2 s',
       CASE WHEN n % 500 = 0 THEN 'held' WHEN n % 3 = 0 THEN 'skipped' ELSE 'replied' END,
       CASE WHEN n % 500 = 0 THEN 'review' WHEN n % 3 = 0 THEN
           (ARRAY['thread_cap', 'writer_declined', 'not_addressed', 'too_old'])[1 + n % 4] END,
       draft, attempts, cap, history
FROM (SELECT * FROM engagements ORDER BY seq DESC LIMIT 1) model, generate_series(1, 100000) n,
     LATERAL (SELECT now() - (100000 - n) * interval '11 s' AS at) t
ORDER BY n;
"""
INBOX = [
    *(f"/?view={view}" for view in ("needs_you", "skipped", "replied", "all")),
    *(f"/?view=all&{narrow}" for narrow in ("cursor=500", "reason=thread_cap", "reason=blocked", "author=user7")),
    *(f"/?view=all&words={words}" for words in ("what", "nowhere", "c4ca4238", "ab+cd")),
    "/?view=all&until=2020-01-01",
    "/?view=skipped&reason=too_old&words=about&since=2020-01-01",
]


async def console(setup):
    async with setup.serving() as fleet:
        # As a table that grew over two weeks would be, and so that no vacuum starts mid-measurement.
        for statement in (FILL, "VACUUM ANALYZE", "CHECKPOINT"):
            fleet.sql(statement)

        async def ms(path):
            times = []
            for _ in range(9):
                started = time.time()
                (await fleet.api.get(path)).raise_for_status()
                times.append(time.time() - started)
            return median(times) * 1000

        slowest, path = max([(await ms(path), path) for path in INBOX])
        yield Row(
            f"Slowest of {len(INBOX)} inbox pages, 100,000 engagements",
            f"{slowest:.0f} ms (`{path}`)",
            "100 ms",
            slowest < 100,
        )
        overview = await ms("/overview")
        yield Row("The overview, same data", f"{overview:.0f} ms", "300 ms", overview < 300)


MEASURES = [console]
