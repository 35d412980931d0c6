"""`make bench`: drives the installed service over HTTP, with durable commits. ARGS may name measures."""

import argparse
import os
import sys
import tempfile
from pathlib import Path

import uvloop

from benchmarks import accounts, companions, console, cost, facts, meaning, rehearsal, replies, report, scale, viral
from benchmarks.setup import Setup
from tests.support.postgres import cluster_in, sql
from tests.support.processes import LASTWORD

MEASURES = {
    measure.__name__: measure
    for module in (replies, accounts, cost, viral, scale, console, report, companions, facts, meaning, rehearsal)
    for measure in module.MEASURES
}


async def main(names, program, documents, questions, reworded):
    if unknown := set(names) - set(MEASURES):
        sys.exit(f"No measure is called {', '.join(unknown)}. Choose from {', '.join(MEASURES)}.")
    missed = False
    with tempfile.TemporaryDirectory() as folder, cluster_in(Path(folder)) as cluster:
        assert sql(cluster.url, "SELECT current_setting('fsync'), current_setting('synchronous_commit')") == [
            ("on", "on")
        ]
        print(f"{os.cpu_count()} cores\n\n| Measure | Result | Target | |\n|---|---|---|---|")
        for name in names or MEASURES:
            async for row in MEASURES[name](Setup(cluster, Path(folder), program, documents, questions, reworded)):
                verdict = {None: "", True: "met", False: "MISSED"}[row.met]
                print(f"| {row.measure} | {row.result} | {row.target} | {verdict} |", flush=True)
                missed |= row.met is False
    sys.exit(missed)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measures", nargs="*")
    parser.add_argument("--program", default=LASTWORD, help="another installation's `lastword`, to compare with")
    parser.add_argument("--facts", type=Path, help="a folder or an archive of documents, for the facts rows")
    parser.add_argument("--questions", type=Path, help='a JSON list of {"question", "file"} about those documents')
    parser.add_argument("--reworded", type=Path, nargs=2, metavar=("DOCUMENTS", "QUESTIONS"), help="for `reworded`")
    options = parser.parse_args()
    if bool(options.facts) != bool(options.questions) or ("facts" in options.measures and not options.facts):
        parser.error("The facts rows need both --facts and --questions.")
    uvloop.run(
        main(
            options.measures,
            options.program,
            options.facts and options.facts.resolve(),
            options.questions,
            options.reworded,
        )
    )
