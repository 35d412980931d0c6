"""The `lastword` command.

The libraries take seconds to load, so a command's module is imported only when it is run. The names and the help
are read from the modules' source.
"""

import ast
from importlib.metadata import version
from pathlib import Path
from pkgutil import resolve_name
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from lastword.cli import commands
from lastword.cli.arguments import CHOSEN_ACCOUNT, handle_option
from lastword.cli.signals import forced_exit, stop_signals_deferred
from lastword.core.accounts import COMMANDS_THAT_REFUSE_AN_ACCOUNT


class _LazyCommand(TyperCommand):
    """Has enough to be listed in the help, and hands over to the real command when its arguments are parsed."""

    def __init__(self, module: str, function: ast.AsyncFunctionDef, panel: str | None) -> None:
        name = function.name.rstrip("_").replace("_", "-")
        super().__init__(name, help=ast.get_docstring(function), rich_help_panel=panel)
        self._function = f"{commands.__name__}.{module}:{function.name}"
        self._full_name = f"{module} {name}" if module in commands.GROUPS else name

    def make_context(self, info_name: str | None, args: list[str], parent: Any = None, **extra: Any) -> Any:
        if self._full_name in COMMANDS_THAT_REFUSE_AN_ACCOUNT and CHOSEN_ACCOUNT.get():
            parent.fail(f"`{self._full_name}` is not for one account alone, so leave out --account.")
        if self._full_name in commands.RUN_UNTIL_STOPPED:
            parent.with_resource(stop_signals_deferred())
        single = typer.Typer(add_completion=False)
        # In `set budget -5`, the number must reach the command, and not be taken for an option.
        context = {"ignore_unknown_options": self._full_name == "set"}
        single.command(self.name, context_settings=context)(resolve_name(self._function))
        return typer.main.get_command(single).make_context(info_name, args, parent, **extra)


class _Lastword(TyperGroup):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        for panel, modules in commands.PANELS.items():
            for module in modules:
                self._add_module(module, panel)

    def _add_module(self, module: str, panel: str) -> None:
        source = ast.parse(Path(commands.__file__).with_name(f"{module}.py").read_bytes())
        group: TyperGroup = self
        if module in commands.GROUPS:
            group = TyperGroup(name=module, help=ast.get_docstring(source), rich_help_panel=panel, no_args_is_help=True)
            self.add_command(group)
        for node in source.body:
            if isinstance(node, ast.AsyncFunctionDef) and "command" in map(ast.unparse, node.decorator_list):
                group.add_command(_LazyCommand(module, node, panel if group is self else None))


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
    with forced_exit():
        app(prog_name="lastword")
