"""The `lastword` command. `commands/` lists the subcommands and holds their code."""

from importlib.metadata import version
from typing import Annotated, Any

import typer

from lastword.cli.arguments import CHOSEN_ACCOUNT, handle_option
from lastword.cli.commands import PANELS
from lastword.cli.loader import LazyGroup
from lastword.cli.signals import prompt_exit


class _Lastword(LazyGroup):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        for panel, entries in PANELS.items():
            self.add_entries(entries, panel)


app = typer.Typer(
    cls=_Lastword,
    help="An AI account on X that knows when to stop.",
    no_args_is_help=True,
    add_completion=False,
    # A traceback with locals would print the keys.
    pretty_exceptions_enable=False,
)


@app.callback(invoke_without_command=True)
def _options(
    account: Annotated[str | None, handle_option("Which of several accounts. Default: the one in X_HANDLE.")] = None,
    show_version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    CHOSEN_ACCOUNT.set(account)
    if show_version:
        print(version("lastword"))
        raise typer.Exit


def main() -> None:
    with prompt_exit():
        app(prog_name="lastword")
