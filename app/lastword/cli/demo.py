"""The demo command."""

from typing import Annotated

import typer

from lastword.cli.common import command

commands = typer.Typer()


@commands.command(rich_help_panel="Try")
@command
async def demo(
    once: Annotated[bool, typer.Option("--once", help="Exit after the story.")] = False,
    port: Annotated[int, typer.Option(min=0, max=65535, help="Port to serve on; 0 picks a free one.")] = 0,
) -> None:
    """Run the real service against a pretend X, with no keys, and play a short story."""
    from lastword.listening import stop_signal

    stop = stop_signal()
    from lastword.cli.theatre import perform

    await perform(port, stop, once=once)
