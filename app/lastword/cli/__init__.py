"""The `lastword` command. Each command imports what it needs when it runs, so that --help is quick."""

from importlib.metadata import version
from typing import Annotated

import typer

from lastword.cli import assistant, auth, demo, going_live, operate, run, scout, voice, webhook

app = typer.Typer(
    help="An AI account on X that knows when to stop.",
    no_args_is_help=True,
    add_completion=False,
    # A traceback with locals would print the keys.
    pretty_exceptions_enable=False,
)
for module in (demo, voice, going_live, run, operate, assistant, scout):
    app.add_typer(module.commands)
for name, module in {"auth": auth, "webhook": webhook}.items():
    app.add_typer(module.commands, name=name, rich_help_panel=going_live.PANEL)


@app.callback(invoke_without_command=True)
def _options(show_version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False) -> None:
    if show_version:
        print(version("lastword"))
        raise typer.Exit


def main() -> None:
    app(prog_name="lastword")
