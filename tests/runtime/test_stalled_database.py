"""A proxy between the service and Postgres stops forwarding, and closes nothing."""

import asyncio
from contextlib import aclosing

import pytest
from sqlalchemy import func, select

from lastword.core.health import Component
from lastword.sandbox.server import MENTIONS
from lastword.store import connection, health
from lastword.store.database import UNAVAILABLE, Database, lock
from tests.support.proxy import proxy_to
from tests.support.rig import eventually


@pytest.fixture
async def proxy(database_url):
    async with proxy_to(database_url) as proxy:
        yield proxy


@pytest.fixture
def short_silence(monkeypatch):
    monkeypatch.setattr(connection, "SILENCE_SECONDS", 0.6)


async def failing_checks(operator):
    answer = await operator.api.get("/healthz")
    checks = answer.json()
    assert checks.pop("ok") is answer.is_success
    return [name for name, passed in checks.items() if not passed]


async def until_healthy(operator):
    async def healthy():
        return not await failing_checks(operator)

    await eventually(healthy, 30)


async def until_failing(operator, check):
    async def failing():
        return check in await failing_checks(operator)

    await eventually(failing)


async def deliver_until_accepted(rig, mention):
    async def accepted():
        return (await rig.sandbox.send(rig.sandbox.events_for(mention)[0])).is_success

    await eventually(accepted, 30)


async def test_when_every_connection_stalls_the_service_is_unhealthy_and_then_works_again(proxy, rig):
    await rig.start(DATABASE_URL=proxy.url)
    for mention in await asyncio.gather(*(rig.say(f"user{n}", "@lastword hello") for n in range(8))):
        await rig.reply_to(mention)
    proxy.stall_all()
    stalled_at = rig.stored.now()
    assert "database" in await failing_checks(rig)
    await deliver_until_accepted(rig, mention := rig.world.post("ana", "@lastword hello"))
    await until_healthy(rig)
    await rig.reply_to(mention, seconds=30)

    async def worker_reported():
        return await health.worked_at(rig.site.db, Component.WORKER) > stalled_at

    await eventually(worker_reported)


@pytest.mark.parametrize(
    "statement",
    [
        "WITH saved_authors",
        "procrastinate_fetch_job",
        "DELETE FROM procrastinate_jobs WHERE procrastinate_jobs.id",
        "LISTEN",
    ],
)
async def test_a_mention_is_answered_whichever_connection_stalls(proxy, rig, short_silence, statement):
    stalled = asyncio.create_task(proxy.stall_after(statement))
    await rig.start(DATABASE_URL=proxy.url)
    for text in ("hello", "and another thing"):
        await deliver_until_accepted(rig, mention := rig.world.post("ana", f"@lastword {text}"))
        await rig.reply_to(mention, seconds=30)
    await stalled
    await until_healthy(rig)


async def test_a_worker_that_cannot_fetch_jobs_is_unhealthy_until_it_can(bot):
    await until_healthy(bot)
    async with aclosing(Database(bot.database_url)) as db, db.transaction() as tx:
        await tx.exec_driver_sql("LOCK TABLE procrastinate_jobs")
        await until_failing(bot, "worker")
    await until_healthy(bot)


async def test_intake_that_cannot_commit_is_unhealthy_until_it_can(bot):
    mention = bot.world.post("ana", "@lastword hello")
    async with aclosing(Database(bot.database_url)) as db, db.transaction() as tx:
        await lock(tx, "intake")
        assert (await bot.sandbox.send(bot.sandbox.events_for(mention)[0])).status_code == 503
        await until_failing(bot, "intake")
    await until_healthy(bot)
    await bot.reply_to(mention)


async def test_sigterm_ends_a_process_whose_old_and_new_connections_all_stall(proxy, fleet):
    server = await fleet.serve(DATABASE_URL=proxy.url)
    proxy.stalls_new_connections = True
    proxy.stall_all()
    await until_failing(fleet, "database")
    await server.stop()
    assert server.process.returncode == 0


async def test_a_slow_statement_and_a_long_wait_for_a_lock_are_not_cut_off(proxy, short_silence):
    async with aclosing(Database(proxy.url)) as db:

        async def hold_the_lock():
            async with db.transaction() as tx:
                await lock(tx, "grant")
                return (await tx.execute(select(func.clock_timestamp(), func.pg_sleep(1.5)))).scalar()

        first, second = sorted(await asyncio.gather(hold_the_lock(), hold_the_lock()))
    assert (second - first).total_seconds() >= 1.5


async def test_a_stalled_transaction_fails_and_gives_up_its_locks(proxy, short_silence):
    async with aclosing(Database(proxy.url)) as db:
        with pytest.raises(UNAVAILABLE):
            async with db.transaction() as tx:
                await lock(tx, "grant", idle_seconds=600)
                proxy.stall_all()
                await tx.execute(select(1))
        async with asyncio.timeout(20), db.transaction() as tx:
            await lock(tx, "grant")


async def test_a_session_that_the_server_ends_counts_as_an_outage_whatever_its_last_error_was(database_url):
    async with aclosing(Database(database_url)) as db:
        with pytest.raises(UNAVAILABLE):
            async with db.transaction() as tx:
                await lock(tx, "grant", idle_seconds=1)
                await asyncio.sleep(1.3)


async def test_a_poll_whose_connection_fails_while_it_is_cancelled_does_not_keep_the_process_alive(
    rig, proxy, short_silence
):
    with rig.x.stalled():
        await rig.start(DATABASE_URL=proxy.url, CATCH_UP_SECONDS="0.3")
        await eventually(lambda: rig.x.requests[MENTIONS])
        rig.sql(
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity"
            " WHERE datname = current_database() AND pid <> pg_backend_pid()"
        )
        await asyncio.wait_for(rig.stop(), 15)
