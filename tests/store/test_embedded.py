import shutil
import stat
import subprocess

import pytest

from lastword.store.embedded import EmbeddedPostgres
from tests.support.postgres import sql
from tests.support.processes import LASTWORD, run


@pytest.fixture(scope="module")
def stopped(tmp_path_factory):
    """A DATA_DIR with one stored row."""
    with EmbeddedPostgres(folder := tmp_path_factory.mktemp("stopped")).attach() as url:
        sql(url, "CREATE TABLE kept AS SELECT 'marmalade' AS word")
    return folder


def copy(source, target):
    """Keeps the owners, which shutil does not."""
    subprocess.run(["cp", "-a", source, target], check=True)
    return target


async def test_the_installation_and_the_data_may_be_under_a_private_folder(tmp_path):
    (home := tmp_path / "home").mkdir(mode=0o700)
    package = EmbeddedPostgres(home).binaries().resolve().parents[1]
    for folder in package.parent.glob(f"{package.name}*"):
        shutil.copytree(folder, home / "site" / folder.name, ignore=shutil.ignore_patterns("pginstall", "include"))
    settings = {"PYTHONPATH": str(home / "site"), "DATA_DIR": str(home / "data"), "TMPDIR": str(home)}
    ran = await run("migrate", folder=home, settings=settings, program=LASTWORD)
    assert ran.code == 0, ran.err
    assert (home / "data/postgres/data/postmaster.opts").read_text().startswith(str(home / "site"))
    assert stat.S_IMODE(home.stat().st_mode) == 0o700


@pytest.mark.parametrize("left", ["{pid}\n{rest}", "", "\0" * 90], ids=["another process", "empty", "zeros"])
def test_it_starts_after_a_power_cut_whatever_the_pid_file_holds(stopped, tmp_path, left):
    server = EmbeddedPostgres(copy(stopped, tmp_path / "data"))
    pid_file, sockets = server.data / "postmaster.pid", tmp_path / "sockets"
    with server.attach():
        rest = pid_file.read_text().partition("\n")[2]
        server.stop("immediate")
    # The bystander belongs to the server's user, who could therefore signal it.
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, user=server.data.stat().st_uid) as bystander:
        sockets.mkdir()
        (server.home / "socket-folder").write_text(str(sockets))
        for lock_file in (pid_file, sockets / ".s.PGSQL.5432.lock"):
            lock_file.write_text(left.format(pid=bystander.pid, rest=rest))
        with server.attach() as url:
            assert sql(url, "SELECT word FROM kept") == [("marmalade",)]
    assert bystander.returncode == 0


def test_a_copy_of_a_running_database_opens_by_itself_and_leaves_the_original_running(stopped, tmp_path):
    with EmbeddedPostgres(stopped).attach() as original:
        with EmbeddedPostgres(copy(stopped, tmp_path / "copy")).attach() as url:
            sql(url, "DELETE FROM kept")
        assert sql(original, "SELECT word FROM kept") == [("marmalade",)]
