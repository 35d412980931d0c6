"""Intake runs under one lock, so one statement that grows with the tables would hold up every delivery."""

import asyncio

import psycopg
from sqlalchemy import event

from lastword.intake.batching import Batcher
from lastword.sandbox.x import shapes
from tests.support.history import store_old_posts

FILLED = ("authors", "posts", "engagements")
MAX_COST = 60
"""In the planner's units. Reading the whole of any filled table, or of one of its indexes, costs more."""


def scans_in(node):
    if node.get("Relation Name") in FILLED and node["Node Type"].endswith("Scan"):
        yield node
    for child in node.get("Plans", []):
        yield from scans_in(child)


def own_cost(scan):
    """A scan's total includes its subqueries, whose scans are judged by themselves."""
    subqueries = [child for child in scan.get("Plans", []) if "Subplan Name" in child]
    return scan["Total Cost"] - sum(child["Total Cost"] for child in subqueries)


async def send_every_kind_of_event(bot):
    sandbox, world = bot.sandbox, bot.world
    mention = await bot.say("ana", "@lastword hello", quote=world.post("bo", "a claim"))
    await sandbox.deliver(mention)
    edit = await sandbox.deliver(world.edit(mention, "@lastword hello again"))
    own = await sandbox.deliver(world.post("lastword", "Typed in X's app.", reply_to=edit))
    await sandbox.deliver(world.post("lastword", "A post by itself."))
    await sandbox.deliver(world.repost("cy", own))
    for text in ("an answer", "@lastword stop", "@lastword start"):
        await bot.say("ana", text, reply_to=own)
    for action in ("block", "unblock", "mute", "unmute"):
        await sandbox.restrict(action, "ana")
    for post in (edit, own, world.post("dee", "never delivered")):
        await sandbox.delete(post)
    await sandbox.deliver(world.edit(edit, "@lastword a late edit"))
    revoked = shapes.legacy_event(world.bot, user_event={"revoke": {"source": {"user_id": world.bot.id}}})
    (await sandbox.send(revoked)).raise_for_status()
    bot.read_posts()


async def test_no_event_makes_intake_read_a_whole_table(bot, either_format):
    await bot.post("/api/pause")
    store_old_posts(bot.database_url, bot.world.bot, 24_000)
    statements = {}

    @event.listens_for(bot.site.db.engine.sync_engine, "before_cursor_execute")
    def record(connection, cursor, statement, parameters, context, many):
        if asyncio.current_task().get_coro().cr_code is Batcher._drain.__code__:
            statements[statement] = parameters[0] if isinstance(parameters, list) else parameters

    await send_every_kind_of_event(bot)
    with psycopg.connect(bot.database_url, options="-c enable_seqscan=off -c jit=off") as connection:
        scans = [
            (own_cost(scan), scan.get("Index Name"), statement)
            for statement, parameters in statements.items()
            for scan in scans_in(
                connection.execute(f"EXPLAIN (FORMAT JSON) {statement}", parameters).fetchone()[0][0]["Plan"]
            )
        ]
    assert len(scans) > 20
    assert [scan for scan in scans if scan[0] > MAX_COST] == []
