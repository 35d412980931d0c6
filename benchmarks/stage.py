"""A fresh database, sandbox and `serve` process for each measurement."""

from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from lastword.sandbox.server import open_sandbox
from tests.support.postgres import Cluster
from tests.support.processes import Fleet


@dataclass
class Row:
    measure: str
    result: str
    target: str = ""
    met: bool | None = None
    """None for a baseline."""


@dataclass
class Stage:
    cluster: Cluster
    folder: Path

    @asynccontextmanager
    async def fleet(self):
        async with open_sandbox() as sandbox, aclosing(Fleet(sandbox, self.cluster.create(), self.folder)) as fleet:
            yield fleet
            fleet.assert_nothing_answered_twice()

    @asynccontextmanager
    async def serving(self, **settings):
        async with self.fleet() as fleet:
            await fleet.serve(**{"DAILY_BUDGET_USD": "10000"} | settings)
            await fleet.converse("warm_up", 3)
            yield fleet
