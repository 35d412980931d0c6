"""Loads what an earlier release left behind: the rows in its database, and the posts on X."""

import json
import re
from contextlib import aclosing, asynccontextmanager
from datetime import UTC, datetime, timedelta

from lastword.sandbox.model.server import Call
from lastword.sandbox.x.oauth2 import EVERYTHING
from lastword.sandbox.x.world import Account, Tweet
from lastword.store.database import Database
from lastword.store.migrate import migrate
from tests.support.postgres import sql

STOPPED_FOR = timedelta(minutes=2)


def read_recording(path):
    """The recording, with every time moved forward so that the release has only just stopped."""
    text = path.read_text(encoding="utf-8")
    stopped_at = datetime.fromisoformat(json.loads(text)["stopped_at"])
    shift = timedelta(seconds=int((datetime.now(UTC) - STOPPED_FOR - stopped_at).total_seconds()))

    def moved(match):
        return (datetime.fromisoformat(match[0]) + shift).isoformat()

    recording = json.loads(re.sub(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d", moved, text))
    for row in recording["tables"]["spending"] + recording["tables"].get("billed_objects", []):
        row["day"] = str(datetime.now(UTC).date())
    return recording


@asynccontextmanager
async def recorded_database(cluster, recording, revision):
    """A database at that migration, with exactly the recorded rows. A column that a row leaves out is null."""
    url = cluster.create_empty()
    async with aclosing(Database(url)) as db:
        await migrate(db, up_to=revision)
    # Procrastinate's triggers write its events, and a job refers to its worker.
    tables = {name: rows for name, rows in recording["tables"].items() if name != "procrastinate_events" and rows}
    sql(url, f"TRUNCATE {', '.join(tables)} CASCADE")
    # A trigger would set `changed_at` to the present.
    sql(url, "ALTER TABLE engagements DISABLE TRIGGER USER")
    writable = "SELECT column_name FROM information_schema.columns WHERE table_name = %s AND is_generated = 'NEVER'"
    for table in sorted(tables, key=lambda name: name == "procrastinate_jobs"):
        columns = ", ".join(f'"{name}"' for (name,) in sql(url, f"{writable} AND table_schema = 'public'", table))
        rows = f"SELECT {columns} FROM jsonb_populate_recordset(NULL::{table}, %s)"
        sql(url, f"INSERT INTO {table} ({columns}) OVERRIDING SYSTEM VALUE {rows}", json.dumps(tables[table]))
    sql(url, "ALTER TABLE engagements ENABLE TRIGGER USER")
    sql(url, "SELECT setval(oid, 10000) FROM pg_class WHERE relkind = 'S'")
    yield url
    cluster.drop(url)


def tables_without_rows(url, recording):
    in_schema = {name for (name,) in sql(url, "SELECT tablename FROM pg_tables WHERE schemaname = 'public'")}
    return in_schema - {name for name, rows in recording["tables"].items() if rows}


def put_on_x(sandbox, recording):
    """Returns each person's last post. The unconfirmed reply to fay is there too."""
    world, tables = sandbox.world, recording["tables"]
    people = {row["id"]: Account(row["id"], row.get("handle")) for row in tables["authors"]} | {world.bot.id: world.bot}
    world.accounts |= {person.handle: person for person in people.values() if person.handle}
    latest = {}
    for row in sorted(tables["posts"], key=lambda row: row["id"]):
        if row["author_id"] != "operator":
            author, parent = people[row["author_id"]], world.tweets.get(row.get("parent_id"))
            created_at = datetime.fromisoformat(row["created_at"])
            tagged = [people[user_id] for user_id in row["tagged_ids"]]
            post = Tweet(row["id"], author, row["text"], [], tagged, created_at, parent)
            post.conversation_id = row.get("conversation_id")
            world.tweets[post.id] = latest[author.handle] = post
            world.timelines[author].append(post)
    (unconfirmed,) = (row for row in tables["engagements"] if row["post_id"] == latest["fay"].id)
    world.post(world.bot.handle, unconfirmed["draft"], reply_to=latest["fay"], age=STOPPED_FOR)
    # The model's first filler replies are in the recording, so the guards would stop them as repeats.
    for _ in range(20):
        sandbox.model.filler(Call({"messages": []}))
    return latest


def without_new_fields(now, before):
    """An answer may gain fields at any depth, and must keep every one that it had."""
    if isinstance(now, dict) and isinstance(before, dict):
        return {name: without_new_fields(now[name], value) for name, value in before.items()}
    if isinstance(now, list) and isinstance(before, list):
        return [without_new_fields(*pair) for pair in zip(now, before, strict=True)]
    return now


async def assert_it_gains_an_account(rig, **settings):
    """A further account starts empty and answers someone whom the first has capped, and the first keeps its rows."""
    before = {item["post_id"] for item in await rig.items()}
    support = rig.add_account(
        "support",
        X_ACCESS_TOKEN="",
        X_ACCESS_TOKEN_SECRET="",
        X_REFRESH_TOKEN=rig.sandbox.oauth2.seed(EVERYTHING, "support"),
    )
    support.api.headers = rig.api.headers
    await rig.start(**settings)
    await support.reply_to(mention := await rig.say("ana", "@support hello"))
    assert [item["post_id"] for item in await support.items()] == [mention.id]
    assert {item["post_id"] for item in await rig.items()} == before
