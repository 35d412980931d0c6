"""`lastword serve` and `worker`."""

import gc
from contextlib import suppress
from typing import Annotated

import structlog
import typer

from lastword.cli.runner import command, stop_signal
from lastword.config.accounts import account_folders
from lastword.config.load import load_settings, misspelt_names
from lastword.config.needs import Need
from lastword.runtime.http_server import bind, url_of
from lastword.runtime.logs import configure_logging
from lastword.runtime.process import running
from lastword.store.controls import policy_in_use
from lastword.store.database import UNAVAILABLE


@command
async def serve(
    host: Annotated[str, typer.Option(help="Address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, envvar="PORT", help="Port to listen on.")] = 8000,
) -> None:
    """Run the webhook, the console, the API and a worker. Migrates first."""
    await _run_until_stopped((host, port))


@command
async def worker() -> None:
    """Run one more worker, with no HTTP."""
    await _run_until_stopped(None)


async def _run_until_stopped(address: tuple[str, int] | None) -> None:
    stop = stop_signal()
    settings = load_settings(Need.SERVING)
    sock = bind(*address) if address else None
    configure_logging(settings.log_level)
    log = structlog.get_logger()

    for file, name, meant in misspelt_names(account_folders(settings).values()):
        log.warning("unknown name in .env", file=str(file), name=name, did_you_mean=meant)

    async with running(settings, sock) as site:
        mode = None
        # Work has already begun, so a busy database must not end the process here.
        with suppress(*UNAVAILABLE):
            mode = (await policy_in_use(site.db, settings.policy)).mode
        # Objects made during start-up are never freed, so the garbage collector need not scan them.
        gc.freeze()
        gc.set_threshold(20_000)
        log.info("started", url=sock and url_of(sock), mode=mode)
        await stop.wait()
        log.info("stopping")
    log.info("stopped")
