"""`make bench`: drives the installed service over HTTP, with durable commits. ARGS may name measures."""

import os
import sys
import tempfile
from pathlib import Path

import uvloop

from benchmarks import companions, console, replies
from benchmarks.stage import Stage
from tests.support.postgres import cluster_in, sql

MEASURES = {measure.__name__: measure for module in (replies, console, companions) for measure in module.MEASURES}


async def main(names):
    if unknown := set(names) - set(MEASURES):
        sys.exit(f"No measure is called {', '.join(unknown)}. Choose from {', '.join(MEASURES)}.")
    missed = False
    with tempfile.TemporaryDirectory() as folder, cluster_in(Path(folder)) as cluster:
        await cluster.build_template()
        assert sql(cluster.url, "SELECT current_setting('fsync'), current_setting('synchronous_commit')") == [
            ("on", "on")
        ]
        print(f"{os.cpu_count()} cores\n\n| Measure | Result | Target | |\n|---|---|---|---|")
        for name in names or MEASURES:
            async for row in MEASURES[name](Stage(cluster, Path(folder))):
                verdict = {None: "", True: "met", False: "MISSED"}[row.met]
                print(f"| {row.measure} | {row.result} | {row.target} | {verdict} |", flush=True)
                missed |= row.met is False
    sys.exit(missed)


if __name__ == "__main__":
    uvloop.run(main(sys.argv[1:]))
