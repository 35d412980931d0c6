import asyncio
from contextlib import aclosing

import hypothesis
import pytest

from lastword.sandbox.server import open_sandbox
from tests.support.postgres import cluster_in
from tests.support.processes import Fleet
from tests.support.rig import Rig

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=200)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    with cluster_in(tmp_path_factory.mktemp("postgres")) as cluster:
        asyncio.run(cluster.build_template())
        yield cluster


@pytest.fixture
def database_url(cluster):
    return cluster.create()


@pytest.fixture
async def sandbox():
    async with open_sandbox() as sandbox:
        yield sandbox


@pytest.fixture
async def rig(database_url, sandbox):
    """Not started yet."""
    rig = Rig(sandbox, database_url)
    yield rig
    await rig.stop()
    await rig.api.aclose()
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
    async with aclosing(Fleet(sandbox, database_url, tmp_path)) as fleet:
        yield fleet
    fleet.assert_nothing_answered_twice()
