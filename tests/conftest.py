import asyncio
import gc
from contextlib import aclosing

import hypothesis
import pytest
import uvloop
from sqlalchemy import Engine, event

from lastword.runtime.logs import configure_logging
from lastword.sandbox.server import open_sandbox
from lastword.store.database import Database
from tests.support.postgres import cluster_in
from tests.support.processes import QuickFleet
from tests.support.rig import READ, Rig

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=200)
hypothesis.settings.load_profile("seeded")


def pytest_configure():
    """structlog's default draws each traceback with its source and locals, which stalls the service for seconds."""
    configure_logging()


def pytest_collection_finish():
    """The imported libraries live for good, so the collector need not walk them again during every test."""
    gc.freeze()
    gc.set_threshold(20_000)


def pytest_asyncio_loop_factories():
    """The service runs on uvloop."""
    return {"uvloop": uvloop.new_event_loop}


@pytest.fixture(scope="session", autouse=True)
def no_certificate_authorities(tmp_path_factory):
    """Spares the service's own HTTP clients from loading them at every start."""
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("SSL_CERT_FILE", raising=False)
        patch.setenv("SSL_CERT_DIR", str(tmp_path_factory.mktemp("authorities")))
        yield


@pytest.fixture(scope="session", autouse=True)
def statements_compiled_once():
    """SQLAlchemy's cache is keyed by the dialect object, so every engine gets the first one's dialect and cache."""
    first = Database("").engine.sync_engine

    def share(connection):
        connection.dialect = first.dialect
        connection.execution_options(compiled_cache=first._compiled_cache)

    event.listen(Engine, "engine_connect", share)


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    with cluster_in(tmp_path_factory.mktemp("postgres")) as cluster:
        cluster.skip_disk_flushes()
        cluster.end_abandoned_transactions()
        asyncio.run(cluster.build_template())
        yield cluster


@pytest.fixture
def database_url(cluster):
    yield (url := cluster.create())
    cluster.drop(url)


@pytest.fixture
async def sandbox(request):
    """Fails a test that leaves one of the bot's posts unread, since that post may be one that it never expected."""
    posted, failures = [], request.session.testsfailed
    async with open_sandbox() as sandbox:
        sandbox.posting.listeners.append(posted.append)
        yield sandbox
    if request.session.testsfailed == failures:
        unread = [(post.parent and post.parent.text, post.body) for post in posted if post not in READ]
        assert not unread, "Read each of the bot's posts with reply_to, outcome or read_posts."


@pytest.fixture
async def rig(database_url, sandbox):
    """Not started yet."""
    rig = Rig(sandbox, database_url)
    yield rig
    await rig.finish_ready_work()
    await rig.stop()
    await rig.aclose()
    rig.assert_nothing_answered_twice()


@pytest.fixture
async def bot(rig):
    """Started, with default settings."""
    await rig.start()
    return rig


@pytest.fixture(params=["activity", "legacy"])
def either_format(request, sandbox):
    sandbox.format = request.param


@pytest.fixture
async def fleet(database_url, sandbox, tmp_path):
    async with aclosing(QuickFleet(sandbox, database_url, tmp_path)) as fleet:
        yield fleet
    fleet.assert_nothing_answered_twice()
