"""`make chaos`: a seeded storm over several accounts and processes, then a check of the promises from X's side.

The seed fixes each stream of choices. How they interleave with real processes still varies from run to run.
"""

import argparse
import asyncio
import logging
import sys
import tempfile
from collections import Counter
from contextlib import aclosing, nullcontext, suppress
from pathlib import Path

from benchmarks.promises import broken_promises
from benchmarks.storm import NOTICE_REPLY_LIMIT, Storm
from benchmarks.storm_account import voice_of
from lastword.sandbox.faults import Fault
from lastword.sandbox.server import TIMELINE, open_sandbox
from tests.support.pgbouncer import pgbouncer_for
from tests.support.postgres import cluster_in
from tests.support.processes import Fleet
from tests.support.proxy import proxy_to
from tests.support.rig import eventually

SETTINGS = {"DAILY_BUDGET_USD": "1000", "AUTHOR_DAILY_LIMIT": "1000", "CATCH_UP_SECONDS": "3", "X_STREAM": "on"}
SETTINGS["NOTICE_REPLY_LIMIT"] = str(NOTICE_REPLY_LIMIT)


def set_up_accounts(fleet, count):
    """Returns the deployment's settings. Every other further account has OAuth 2.0 in place of OAuth 1.0a."""
    for number in range(2, count + 1):
        handle = f"account{number}"
        oauth2 = {
            "X_ACCESS_TOKEN": "",
            "X_ACCESS_TOKEN_SECRET": "",
            "X_REFRESH_TOKEN": fleet.sandbox.oauth2.seed(owner=handle),
        }
        fleet.add_account(handle, {"voice.md": voice_of(handle)}, **oauth2 if number % 2 else {})
    (prompts := fleet.folder / "first-account").mkdir()
    (prompts / "voice.md").write_text(voice_of(fleet.world.bot.handle))
    return SETTINGS | fleet.sandbox.app_settings() | {"PROMPTS_DIR": str(prompts)}


async def run(seed, mentions, folder, *, reconcile=True, processes=2, accounts=3, pgbouncer=False):
    """Returns what happened, and every promise that was broken."""
    with cluster_in(folder) as cluster:
        url = cluster.create_empty()
        async with (
            open_sandbox() as sandbox,
            pgbouncer_for(url, folder) if pgbouncer else nullcontext(url) as behind_the_proxy,
            proxy_to(behind_the_proxy) as proxy,
            aclosing(Fleet(sandbox, url, folder)) as fleet,
        ):
            settings = set_up_accounts(fleet, accounts) | {"DATABASE_URL": proxy.url}
            storm = Storm(fleet, cluster, proxy, seed)
            sandbox.posting.refuses_duplicates = False
            await asyncio.gather(*(fleet.serve(**settings) for _ in range(processes)))
            sandbox.posting.listeners.append(storm.inspect)
            if reconcile:
                sandbox.posting.listeners.append(lambda reply: storm.network.random() < 0.3 and storm.deliver(reply))
            else:
                sandbox.x.fail_all(TIMELINE, Fault(200, {"meta": {"result_count": 0}}))
            sandbox.x.choose_fault, sandbox.model.improvise = storm.x_fault, storm.model_answer
            sandbox.model.judge = storm.checker_answer
            talking = asyncio.create_task(storm.talk(mentions))
            sabotage = asyncio.create_task(storm.sabotage(talking))
            await asyncio.gather(
                talking,
                sabotage,
                *(account.keep_retracting(sabotage) for account in storm.accounts),
                *(account.keep_giving_notices(sabotage) for account in storm.accounts),
            )
            sandbox.x.choose_fault = lambda endpoint: None
            await storm.burst_and_restart(3 * mentions)
            with suppress(AssertionError):
                await eventually(storm.quiet, 150)
            sandbox.posting.listeners.clear()
            await asyncio.gather(*storm.deliveries)
            broken = list(broken_promises(storm))
            outcomes = Counter(row.reason or row.status for each in storm.accounts for row in each.rows().values())
    broken += [
        f"logged an unexpected error: {m.log.name}" for m in fleet.members if '"unexpected error"' in m.log.read_text()
    ]
    return storm.counts + outcomes, broken


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1])
    parser.add_argument("--mentions", type=int, default=500)
    parser.add_argument("--accounts", type=int, default=3)
    parser.add_argument("--processes", type=int, default=2)
    parser.add_argument("--pgbouncer", action="store_true", help="reach Postgres through PgBouncer in transaction mode")
    parser.add_argument(
        "--without-reconciliation", dest="reconcile", action="store_false", help="hide the bot's own posts from it"
    )
    options = vars(parser.parse_args())
    logging.getLogger("uvicorn.error").setLevel(logging.CRITICAL)  # it reports each dropped connection
    failed = False
    for seed in options.pop("seeds"):
        with tempfile.TemporaryDirectory() as folder:
            counts, broken = asyncio.run(run(seed, folder=Path(folder), **options))
        print(
            f"seed {seed}: {f'{len(broken)} BROKEN' if broken else 'clean'}. {dict(counts)}",
            *broken[:20],
            sep="\n  ",
            flush=True,
        )
        failed |= bool(broken)
    sys.exit(failed)


if __name__ == "__main__":
    main()
