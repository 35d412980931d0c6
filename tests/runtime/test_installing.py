import stat
import subprocess
import sys
import zipfile
from contextlib import aclosing
from pathlib import Path

import psutil
import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from procrastinate.schema import SchemaManager

from lastword.sandbox.server import MENTIONS
from lastword.store.columns import metadata
from lastword.store.database import Database
from lastword.store.migrate import NewerSchema, migrate
from tests.support.postgres import sql
from tests.support.processes import LASTWORD, launch, run
from tests.support.rig import eventually
from tests.support.stored import Stored

ROOT = Path(__file__).parents[2]


def postgres_under(folder):
    return [p for p in psutil.process_iter(["cmdline"]) if any(str(folder) in word for word in p.info["cmdline"] or [])]


async def test_the_demo_tells_its_story_and_touches_no_real_setting(tmp_path, database_url):
    (tmp_path / "tmp").mkdir()
    real = {"DATABASE_URL": database_url, "REPLY_MODE": "dry-run", "TMPDIR": str(tmp_path / "tmp")}
    ran = await run("demo", "--once", folder=tmp_path, settings=real, program=LASTWORD)
    assert ran.code == 0, ran.err
    for line in (
        "lines are scripted",
        "reply 3 of 3, closing",
        "thread_cap",
        "group of 2",
        "plans.md: Plans > Team plan",
        "writer_declined",
        "unsafe_draft",
        "checker_held: It promises a refund",
        "412 engagements",
        "autovacuum",
        "There is a rush",
        "20 such replies; 180 more are covered_by_notice",
        "held: It is a joke",
        " 0 went out",
    ):
        assert line in ran.out
    assert len(ran.out.splitlines()) <= 60
    assert ran.out.index("checker_held") < ran.out.index("briefing") < ran.out.index("Scout")
    assert Stored(database_url).count("engagements") == 0
    assert (postgres_under(tmp_path), list((tmp_path / "tmp").iterdir())) == ([], [])


async def test_missing_settings_stop_the_start_with_one_message(tmp_path):
    ran = await run("serve", folder=tmp_path, settings={"AUTHOR_DAILY_LIMIT": "many"})
    assert ran.code == 1
    assert all(name in ran.err for name in ("X_HANDLE", "X_API_KEY", "LLM_MODEL", "AUTHOR_DAILY_LIMIT"))
    assert "Traceback" not in ran.err


@pytest.mark.parametrize("url", ["postgres://me:hunter2@127.0.0.1:9/db", "postgres://me:hunter2%zz@127.0.0.1:9/db"])
async def test_an_unusable_database_is_one_line_with_no_password(tmp_path, url):
    ran = await run("migrate", folder=tmp_path, settings={"DATABASE_URL": url})
    assert (ran.code, len(ran.err.splitlines())) == (1, 1)
    assert "DATABASE_URL" in ran.err and "hunter2" not in ran.err


async def test_the_embedded_postgres_is_shared_and_the_last_live_process_stops_it(fleet, tmp_path):
    tmp_path.chmod(0o700)
    embedded = {"DATABASE_URL": "", "OPERATOR_TOKEN": "", "DATA_DIR": str(tmp_path / "my data" / ("long" * 30))}
    server = await fleet.serve(**embedded)
    token = (await fleet.run("token", **embedded)).out.strip()
    fleet.api.headers["Authorization"] = f"Bearer {token}"
    await fleet.reply_to(await fleet.say("ana", "@lastword hello"))
    assert token not in server.log.read_text()

    await server.kill()
    assert postgres_under(tmp_path)
    assert (await fleet.run("forget", "@Ana", **embedded)).out == "Erased the text of 1 post.\n"
    assert postgres_under(tmp_path) == []
    assert stat.S_IMODE(tmp_path.stat().st_mode) == 0o700


async def test_the_wheel_carries_its_prompts_and_migrations(fleet, cluster, tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "site")
    (tmp_path / "site/lastword/prompts/voice.md").write_text("The wheel's own voice.")
    url = cluster.create_empty().replace("postgresql://", "postgres://")
    await fleet.serve((LASTWORD, "serve"), PYTHONPATH=str(tmp_path / "site"), DATABASE_URL=url)
    await fleet.reply_to(await fleet.say("ana", "@lastword hello"))
    assert fleet.model.calls[0].body["messages"][0]["content"].startswith("The wheel's own voice.")


def test_help_and_importing_the_package_load_no_heavy_library():
    check = "import sys, lastword.cli; print(*{'openai', 'sqlalchemy', 'mcp', 'a2a'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", check], capture_output=True, text=True, check=True).stdout == "\n"


async def test_the_migrations_build_the_declared_schema(database_url):
    def differences(connection):
        ours = {"include_name": lambda name, kind, _: kind != "table" or not name.startswith("procrastinate")}
        return compare_metadata(MigrationContext.configure(connection, opts=ours), metadata)

    async with aclosing(Database(database_url)) as db, db.transaction() as tx:
        assert await tx.run_sync(differences) == []


def test_the_migrations_build_what_the_installed_procrastinate_expects(cluster, database_url):
    sql(fresh := cluster.create_empty(), SchemaManager.get_schema())
    functions = "SELECT oid::regprocedure::text FROM pg_proc WHERE proname LIKE 'procrastinate%'"
    assert set(sql(fresh, functions)) <= set(sql(database_url, functions))


async def test_rows_stored_under_the_first_schema_open_after_every_later_migration(rig, cluster):
    rig.database_url = cluster.create_empty()
    async with aclosing(Database(rig.database_url)) as db:
        await migrate(db, up_to="0003")
    rig.sql("""
        INSERT INTO authors (id, handle) VALUES (1, 'ana');
        INSERT INTO posts (id, author_id, text, created_at) VALUES (2, 1, 'Marmalade', now());
        INSERT INTO engagements (post_id, target_id, author_id, source, posted_at, status, reason, history)
        VALUES (2, 2, 1, 'webhook', now(), 'skipped', 'thread_cap', '[]')
    """)
    await rig.start()
    assert [(item["text"], item["reason"]) for item in await rig.items(words="marmalade")] == [
        ("Marmalade", "thread_cap")
    ]


async def test_a_worker_alone_answers_what_the_poll_finds(fleet, tmp_path):
    log = tmp_path / "worker.log"
    worker = await launch(["worker"], tmp_path, fleet.settings(CATCH_UP_SECONDS="0.5"), stdout=log, stderr=log)
    try:
        await eventually(lambda: fleet.x.requests[MENTIONS], 60)
        mention = fleet.world.post("ana", "@lastword hello")
        await eventually(lambda: fleet.world.answers_to(mention))
        assert [post.parent for post in fleet.read_posts()] == [mention]
    finally:
        worker.terminate()
        assert await worker.wait() == 0


async def test_a_database_from_a_newer_release_is_left_alone(database_url):
    Stored(database_url).change("alembic_version", version_num="9999")
    async with aclosing(Database(database_url)) as db:
        with pytest.raises(NewerSchema):
            await migrate(db)
