"""What a test reads or arranges in the database itself, because the API does not show it or the clock cannot move.

`where` selects the rows whose columns have those values, and a list stands for any of its values. `**time` takes the
keywords of `timedelta`.
"""

from datetime import timedelta

import psycopg
from psycopg.rows import namedtuple_row


class Stored:
    def __init__(self, database_url):
        self._url = database_url

    def rows(self, table, **where):
        """Each row has its columns as attributes."""
        return self._run(f"SELECT * FROM {table} WHERE {_matching(where)}", *where.values())

    def row(self, table, **where):
        """Fails unless there is exactly one."""
        (row,) = self.rows(table, **where)
        return row

    def count(self, table, **where):
        return len(self.rows(table, **where))

    def add(self, table, **columns):
        self.add_all(table, [columns])

    def add_all(self, table, rows):
        """Each row is a dict, and all have the same keys."""
        names = list(rows[0])
        slots = ", ".join([f"({', '.join(['%s'] * len(names))})"] * len(rows))
        values = [row[name] for row in rows for name in names]
        self._run(f"INSERT INTO {table} ({', '.join(names)}) VALUES {slots}", *values)

    def change(self, table, where=None, **columns):
        self._update(table, where, "{name} = %s", columns)

    def move_back(self, table, column, where=None, **time):
        """Makes the time or date in this column earlier by that much."""
        self._update(table, where, "{name} = {name} - %s", {column: timedelta(**time)})

    def set_ago(self, table, column, where=None, **time):
        """Sets this column to that long before now."""
        self._update(table, where, "{name} = now() - %s", {column: timedelta(**time)})

    def clear(self, table):
        self._run(f"DELETE FROM {table}")

    def now(self):
        """The time by the database's clock."""
        return self._run("SELECT now()")[0].now

    def database_name(self):
        return self._run("SELECT current_database() AS name")[0].name

    # Mentions and their posts

    def mention(self, tweet=None):
        """The engagement for this post, or else the only one."""
        return self.row("engagements", **_only(tweet))

    def add_mentions(self, mentions, **shared):
        """Stores an engagement for each dict of columns, with the `shared` columns too. The post ids count from 1."""
        shared = {"source": "webhook", "history": "[]"} | shared
        self.add_all("engagements", [{"post_id": n} | shared | own for n, own in enumerate(mentions, 1)])

    def change_mentions(self, only=None, **columns):
        """Sets these columns on every engagement, or on that of the post `only`."""
        self.change("engagements", _only(only), **columns)

    def make_mentions_due(self, **where):
        self.set_ago("engagements", "not_before", where, seconds=0)

    def age_mentions(self, **time):
        self.move_back("engagements", "posted_at", **time)

    def last_changed_ago(self, only=None, **time):
        self.set_ago("engagements", "changed_at", _only(only), **time)

    def age_stored_posts(self, **time):
        self.move_back("posts", "seen_at", **time)

    def expire_text(self, **where):
        self.change("posts", where, text=None, absence="expired")

    def set_reactions(self, reply, *, likes, replies, views):
        self.add("reactions", post_id=reply.id, likes=likes, replies=replies, views=views)

    # Money

    def charges(self, **where):
        return self.rows("ledger", **where)

    def units_charged(self, item, **where):
        return sum(charge.units for charge in self.charges(item=item, **where))

    def usd_charged(self, **where):
        return sum(charge.usd for charge in self.charges(**where))

    def billed_ids(self, item):
        """The posts or people that X has billed for."""
        return [billed.object_id for billed in self.rows("billed_objects", item=item)]

    def set_spent(self, budget, usd, days_ago=0):
        self._run(
            "INSERT INTO spending (day, budget, usd) VALUES ((now() AT TIME ZONE 'UTC')::date - %s, %s, %s) "
            "ON CONFLICT (day, budget) DO UPDATE SET usd = excluded.usd",
            days_ago,
            budget,
            usd,
        )

    def start_new_budget_day(self):
        self.move_back("spending", "day", days=1)

    def start_new_budget_month(self):
        self._run("UPDATE spending SET day = date_trunc('month', day)::date - 1")

    # Health, halts and alerts

    def health(self, link):
        return self.row("health", link=link)

    def last_worked_ago(self, link, **time):
        self.set_ago("health", "worked_at", {"link": link}, **time)

    def set_failing(self, link, *, since, last_tried):
        self.change("health", {"link": link}, failing_since=since, failed_at=last_tried)

    def halts(self):
        """Every halt and rate limit, including those whose wait is over."""
        return self.rows("suspensions")

    def halts_in_force(self):
        return self._run("SELECT * FROM suspensions WHERE until > now()")

    def age_halts(self, where=None, **time):
        self.move_back("suspensions", "since", where, **time)

    def lift_halts(self):
        self.clear("suspensions")

    def alerts(self, **where):
        return self.rows("alerts", **where)

    def age_alerts(self, **time):
        self.move_back("alerts", "raised_at", **time)

    # The account, its operators and the companions

    def poll_cursor(self):
        return self.row("poll_cursor")

    def webhook_checked_ago(self, **time):
        self.set_ago("webhook_status", "checked_at", **time)

    def grants(self):
        """The account's OAuth 2.0 tokens, encrypted."""
        return self.rows("oauth2_grant")

    def end_sign_ins(self):
        self.clear("sign_ins")

    def feed_synced_ago(self, part, **time):
        """`part` is "people", "lists" or "posts"."""
        self.set_ago(f"feed_{part}", "synced_at", **time)

    def end_scout_cooldown(self):
        self.clear("scout_last_run")

    def _update(self, table, where, assignment, columns):
        """`assignment` is the SQL that sets one column, with `{name}` for its name and `%s` for its value."""
        where, changes = where or {}, ", ".join(assignment.format(name=name) for name in columns)
        self._run(f"UPDATE {table} SET {changes} WHERE {_matching(where)}", *columns.values(), *where.values())

    def _run(self, statement, *parameters):
        with psycopg.connect(self._url, autocommit=True, row_factory=namedtuple_row) as connection:
            cursor = connection.execute(statement, parameters)
            return cursor.fetchall() if cursor.description else []


def _matching(where):
    conditions = [
        f"{name} = ANY(%s)" if isinstance(value, list) else f"{name} IS NOT DISTINCT FROM %s"
        for name, value in where.items()
    ]
    return " AND ".join(conditions) or "true"


def _only(tweet):
    return {"post_id": tweet.id} if tweet else {}
