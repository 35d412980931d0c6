"""Fills a database with old conversations, far faster than the service could."""

from tests.support.postgres import sql

# Each conversation is a mention, the bot's reply and a third post that answers the reply and quotes the mention.
_FILL = """
INSERT INTO authors (id, handle) SELECT 5000000 + n, 'earlier' || n FROM generate_series(0, {conversations} / 3) n;
INSERT INTO posts (id, author_id, conversation_id, parent_id, parent_author_id, quoted_id, text, created_at)
SELECT 3 * n + turn, CASE turn WHEN 1 THEN {bot_id} ELSE author END, 3 * n,
       CASE WHEN turn > 0 THEN 3 * n + turn - 1 END,
       CASE turn WHEN 1 THEN author WHEN 2 THEN {bot_id} END, CASE turn WHEN 2 THEN 3 * n END, md5(n::text), now()
FROM generate_series(1, {conversations}) n, generate_series(0, 2) turn, LATERAL (SELECT 5000000 + n / 3 AS author) a;
INSERT INTO engagements (post_id, target_id, author_id, conversation_id, source, posted_at, received_at, sent_at,
                         status, reply_id, draft, history)
SELECT 3 * n, 3 * n, 5000000 + n / 3, 3 * n, 'webhook', at, at, at, 'replied', 3 * n + 1, md5(n::text), '[]'
FROM generate_series(1, {conversations}) n, LATERAL (SELECT now() - interval '2 days' AS at) t;
"""


def store_old_posts(database_url, bot, count):
    sql(database_url, _FILL.format(conversations=count // 3, bot_id=int(bot.id)))
    sql(database_url, "VACUUM ANALYZE authors, posts, engagements")
