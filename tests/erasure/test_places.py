import asyncio
import json
import re
from contextlib import aclosing
from datetime import timedelta

import pytest
from sqlalchemy import event, text

from lastword.assistant.store import tracking
from lastword.core.errors import NotFound
from lastword.core.posts import User
from lastword.erasure import places
from lastword.erasure.places import keep_expiring
from lastword.operator import controls
from lastword.runtime.companion_places import register_companion_places
from lastword.sandbox.model import companions
from lastword.sandbox.server import CHAT
from lastword.store.database import Database
from tests.erasure.exempt import EXEMPT
from tests.support.postgres import everything_in, sql
from tests.support.rig import eventually
from tests.support.stored import Stored


@pytest.fixture(autouse=True)
def registered():
    register_companion_places()


def test_erasing_is_refused_until_the_companions_have_registered():
    places.register()
    with pytest.raises(RuntimeError, match="register_companion_places"):
        places.all_places()


def test_every_column_that_can_hold_text_is_erased_or_exempt_for_a_reason(database_url):
    """Procrastinate's tables are left out: they are the library's, and our jobs carry only ids."""
    in_schema = sql(
        database_url,
        """
        SELECT table_name, column_name FROM information_schema.columns
        WHERE table_schema = 'public' AND table_name !~ '^(procrastinate|alembic)_'
          AND udt_name ~ '^_?(text|varchar|bpchar|json|jsonb|bytea|tsvector)$'
        """,
    )
    groups = [*(place.columns for place in places.all_places()), *EXEMPT.values()]
    listed = [(table, column) for group in groups for table, columns in group.items() for column in columns]
    assert set(in_schema) - set(listed) == set(), "Add these columns to a Place or to tests/erasure/exempt.py."
    assert sorted(listed) == sorted(in_schema), "A listed column does not exist, or is listed twice."


class Companions:
    """Makes the running service store a person's posts in each of the ways that it can."""

    def __init__(self, rig):
        self.rig = rig
        self.site = rig.site
        rig.model.improvise = self.quote_the_posts

    @staticmethod
    def quote_the_posts(call):
        if "posts" not in call.data:
            return {"queries": []}
        items = companions.triage(call.data["posts"])["items"]
        for item, post in zip(items, call.data["posts"], strict=True):
            words = f"{post['text']} {post.get('replying_to', '')}"
            item.update(summary=words, intent=words, reason=words, flags=[words, "on_agenda"])
        return {"items": items}

    async def mention(self, handle):
        await self.rig.sandbox.deliver(next(p for p in self.rig.world.tweets.values() if p.author.handle == handle))

    async def feed(self, handle):
        await self.site.assistant.tracker().track_person(handle.lower())
        await self.site.assistant.tools.call("high_engagement", {})
        await tracking.track_person(self.site.db, handle.lower(), self.named(handle))

    async def list(self, handle):
        account = self.rig.world.account(handle)
        self.rig.sandbox.feeds.lists[account.id] = ("Cooks", [account])
        await self.site.assistant.tracker().track_list(account.id)
        await self.site.assistant.tools.call("high_engagement", {})
        self.rig.stored.change("feed_members", {"list_id": account.id}, display_name=f"Name of {handle}")

    async def scout(self, handle=None):
        self.rig.stored.end_scout_cooldown()
        for card in (await self.rig.post("/api/search", agenda="jam", queries=["jam"]))["threads"]:
            await self.rig.post("/api/interacted", threadId=card["id"], author=card["author"], reply="Mine.")

    def named(self, handle):
        return User(self.rig.world.account(handle).id, handle, f"Name of {handle}")


@pytest.fixture
async def bot(rig):
    await rig.start(**rig.sandbox.app_settings())
    await rig.post("/api/pause")
    return rig


@pytest.fixture
def stored_by(bot):
    return Companions(bot)


def traces(rig, *words):
    stored = everything_in(rig.database_url)
    return [word for word in words if word in stored]


@pytest.mark.parametrize("ways", [["feed"], ["list"], ["scout"], ["mention", "feed", "list", "scout"]], ids="+".join)
async def test_forgetting_by_id_or_handle_erases_every_copy_and_counts_each_post_once(bot, stored_by, ways):
    for handle, word in (("Ana", "marmalade"), ("Bo", "chutney"), ("Cy", "pickle")):
        bot.world.post(handle, f"@lastword jam or {word}?")
    for way in ways:
        for handle in ("Ana", "Bo", "Cy"):
            await getattr(stored_by, way)(handle)
    words = ("marmalade", "Name of Ana", "chutney", "Name of Bo", "pickle", "Name of Cy")
    before = traces(bot, *words)
    assert {"marmalade", "chutney", "pickle"} <= set(before)

    assert await controls.forget(bot.site.db, bot.world.account("Ana").id) == 1
    assert traces(bot, *words) == [word for word in before if word not in words[:2]]
    assert await controls.forget(bot.site.db, "@bO") == 1
    assert traces(bot, *words) == [word for word in before if word not in words[:4]]
    assert await controls.forget(bot.site.db, "bo") == 0


async def test_the_forget_command_reaches_the_companions(bot, stored_by, fleet):
    bot.world.post("ana", "jam or marmalade?")
    await stored_by.feed("ana")
    await stored_by.scout()
    assert traces(bot, "marmalade")
    assert ((await fleet.run("forget", "ana")).code, traces(bot, "marmalade")) == (0, [])


@pytest.mark.parametrize("who", ["before", "after", "id"])
async def test_a_renamed_person_is_found_under_either_handle(bot, stored_by, who):
    post = bot.world.post("Before", "jam or marmalade?")
    await stored_by.scout()
    bot.world.rename("Before", "After")
    bot.world.post("After", "more marmalade")
    await stored_by.list("After")
    assert await controls.forget(bot.site.db, post.author.id if who == "id" else who) == 2
    assert traces(bot, "marmalade", "Name of After") == []


async def test_whoever_took_over_the_old_handle_is_not_forgotten(bot, stored_by):
    post = bot.world.post("ana", "jam or marmalade?")
    await stored_by.scout()
    bot.world.rename("ana", "after")
    bot.world.rename("successor", "ana")
    bot.world.post("ana", "chutney")
    await stored_by.feed("ana")
    assert await controls.forget(bot.site.db, post.author.id) == 1
    assert traces(bot, "marmalade", "chutney", "Name of ana") == ["chutney", "Name of ana"]
    assert (await bot.site.assistant.tools.call("high_engagement", {}))["count"] == 1


async def test_an_unknown_person_is_an_error_that_says_what_to_try(bot):
    for who, advice in (("nobody", "try their numeric id"), ("12345", "try their handle")):
        with pytest.raises(NotFound, match=advice):
            await controls.forget(bot.site.db, who)


@pytest.mark.parametrize("erasure", ["deletion", "forget"])
async def test_a_summary_that_quotes_a_replys_parent_goes_with_the_parent(bot, stored_by, erasure):
    parent = bot.world.post("ana", "marmalade")
    bot.world.post("bo", "jam or chutney?", reply_to=parent)
    await stored_by.scout()
    assert traces(bot, "marmalade")
    await (bot.sandbox.delete(parent) if erasure == "deletion" else controls.forget(bot.site.db, parent.author.id))
    assert traces(bot, "marmalade", "chutney") == ["chutney"]


@pytest.mark.parametrize("erasure", ["deletion", "expiry"])
async def test_deletion_and_expiry_reach_the_companions_and_a_note_keeps_its_score(bot, stored_by, erasure):
    post = bot.world.post("ana", "jam or marmalade?")
    await stored_by.feed("ana")
    await stored_by.scout()
    await (bot.sandbox.delete(post) if erasure == "deletion" else places.expire_all(bot.site.db, timedelta(0)))
    assert traces(bot, "marmalade") == []
    verdict = bot.stored.row("scout_interactions").verdict
    assert (verdict["bait"], verdict["flags"]) == (10, ["on_agenda"])


@pytest.mark.parametrize("erasure", ["deletion", "forget", "expiry"])
async def test_a_rehearsal_loses_a_post_with_every_draft_that_could_quote_it(bot, erasure):
    async def finish(step, **body):
        async def idle():
            return not (await bot.get("/api/rehearsal"))["running"]

        await bot.post(f"/api/rehearsal/{step}", **body)
        await eventually(idle)

    parent = bot.world.post("ana", "marmalade")
    bot.world.post("bo", "@lastword jam or chutney?", reply_to=parent)
    bot.model.improvise = lambda call: "Quoted: marmalade."
    await finish("read")
    for _ in range(2):
        await finish("start", max_usd=1)
    assert traces(bot, "Quoted: marmalade.")
    if erasure == "expiry":
        await places.expire_all(bot.site.db, timedelta(0))
    else:
        await (bot.sandbox.delete(parent) if erasure == "deletion" else controls.forget(bot.site.db, parent.author.id))
    assert traces(bot, "marmalade", "chutney") == ([] if erasure == "expiry" else ["chutney"])


async def test_a_post_that_is_forgotten_while_the_model_scores_it_leaves_no_summary(bot, stored_by):
    bot.world.post("ana", "jam or marmalade?")
    with bot.sandbox.llm.stalled():
        running = asyncio.create_task(bot.api.post("/api/scout/run", json={"agenda": "jam", "queries": ["jam"]}))
        await eventually(lambda: bot.sandbox.llm.requests[CHAT])
        assert await controls.forget(bot.site.db, "ana") == 1
    assert json.loads((await running).text.splitlines()[-1])["pipelineCounts"]["scored"] == 1
    assert traces(bot, "marmalade") == []


async def test_a_deletion_scans_none_of_the_companions_tables(database_url):
    """With sequential scans priced out, a table that is still scanned, or filtered, has no index that serves."""
    statements = []
    async with aclosing(Database(database_url)) as db, db.transaction() as tx:

        def record(connection, cursor, statement, parameters, context, many):
            if re.search(r"\b(feed|scout)_", statement):
                statements.append((statement, parameters))

        event.listen(tx.sync_connection, "before_cursor_execute", record)
        await places.delete_post(tx, "1", "2")
        event.remove(tx.sync_connection, "before_cursor_execute", record)
        await tx.execute(text("SET LOCAL enable_seqscan = off"))
        assert statements
        for statement, parameters in statements:
            plan = "\n".join((await tx.exec_driver_sql(f"EXPLAIN {statement}", parameters)).scalars())
            assert "Index Cond" in plan and not re.search("Seq Scan|Filter|scout_scores_pkey", plan), plan


async def test_a_command_expires_text_when_it_starts_and_while_it_runs(database_url):
    stored = Stored(database_url)

    def store_an_old_post(post_id):
        times = {"created_at": stored.now(), "synced_at": "2020-01-01"}
        stored.add("feed_posts", tweet_id=post_id, username="a", text="jam", **times)

    def no_text_is_left():
        return all(post.text is None for post in stored.rows("feed_posts"))

    store_an_old_post(1)
    async with aclosing(Database(database_url)) as db, keep_expiring(db, timedelta(days=1), every_seconds=0.05):
        assert no_text_is_left()
        store_an_old_post(2)
        await eventually(no_text_is_left)
