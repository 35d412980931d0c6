"""Commands that run the service."""

import gc
from typing import Annotated

import typer

from lastword.cli.common import command, database, out
from lastword.core.errors import UserError

commands = typer.Typer()
PANEL = "Run"


async def _run_until_stopped(address: tuple[str, int] | None) -> None:
    import structlog

    from lastword.config.load import load_settings, misspelt_names
    from lastword.config.settings import Need
    from lastword.runtime.http_server import bind, stop_signal, url_of
    from lastword.runtime.logs import configure_logging

    stop = stop_signal()
    settings = load_settings(Need.SERVING)
    if not address and settings.reply_mode == "off":
        raise UserError("REPLY_MODE is off, so a worker would have nothing to do.")
    sock = bind(*address) if address else None
    configure_logging(settings.log_level)
    log = structlog.get_logger()

    for name, meant in misspelt_names().items():
        log.warning("unknown name in .env", name=name, did_you_mean=meant)

    from lastword.runtime.process import running

    async with running(settings, sock):
        # What was loaded at start lives for good; spare the collector from walking it again and again.
        gc.freeze()
        gc.set_threshold(20_000)
        log.info("started", url=sock and url_of(sock), mode=settings.reply_mode)
        await stop.wait()
        log.info("stopping")
    log.info("stopped")


@commands.command(rich_help_panel=PANEL)
@command
async def serve(
    host: Annotated[str, typer.Option(help="Address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, envvar="PORT", help="Port to listen on.")] = 8000,
) -> None:
    """Run the webhook, the console, the API and a worker. Migrates first."""
    await _run_until_stopped((host, port))


@commands.command(rich_help_panel=PANEL)
@command
async def worker() -> None:
    """Run one more worker, with no HTTP."""
    await _run_until_stopped(None)


@commands.command(rich_help_panel=PANEL)
@command
async def migrate() -> None:
    """Bring the database up to date."""
    async with database():
        out.print("The database is up to date.")


@commands.command(rich_help_panel=PANEL)
@command
async def token() -> None:
    """Show the operator's token, which opens the console and the API."""
    from lastword.store import state

    async with database() as (settings, db):
        print(settings.operator_token or await state.generated_token(db))
