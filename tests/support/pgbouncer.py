"""PgBouncer in transaction mode in front of the tests' Postgres. Like it, it listens only on a private Unix socket."""

import asyncio
import os
import shutil
import tempfile
from contextlib import asynccontextmanager
from pathlib import Path

from psycopg.conninfo import conninfo_to_dict, make_conninfo

from lastword.store.embedded import without_root
from tests.support.rig import eventually

CONFIGURATION = """
[databases]
{dbname} = host={host} user={user}
[pgbouncer]
pool_mode = transaction
auth_type = any
unix_socket_dir = {sockets}
listen_port = 5432
server_login_retry = 1
"""


@asynccontextmanager
async def pgbouncer_for(database_url, folder):
    """Yields the address of the same database through the pooler, whose log is kept in `folder`."""
    program = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")
    assert program, "PgBouncer is not installed. On Debian, run: apt-get install pgbouncer"
    log = folder / "pgbouncer.log"
    with tempfile.TemporaryDirectory() as sockets, log.open("w") as output:
        configuration = folder / "pgbouncer.ini"
        configuration.write_text(CONFIGURATION.format(sockets=sockets, **conninfo_to_dict(database_url)))
        process = await asyncio.create_subprocess_exec(*without_root(), program, configuration, stderr=output)

        def listening():
            assert process.returncode is None, log.read_text()
            return Path(sockets, ".s.PGSQL.5432").exists()

        try:
            await eventually(listening)
            yield make_conninfo(database_url, host=sockets)
        finally:
            if process.returncode is None:
                process.kill()
            await process.wait()
