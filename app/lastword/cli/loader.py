"""Imports a command's module only when that command is run, because the libraries take seconds to load."""

from collections.abc import Mapping
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any

import typer
from typer.core import TyperCommand, TyperGroup

from lastword.cli.arguments import CHOSEN_ACCOUNT
from lastword.cli.signals import stop_signals_deferred


@dataclass(frozen=True)
class Command:
    function: str
    """As `module:function`, within `lastword.cli.commands`."""
    summary: str
    runs_until_stopped: bool = False
    """Such a command must call `stop_signal`. Until it does, a signal to stop is kept for it."""
    takes_numbers: bool = False
    """An argument such as -5 then reaches the command, and is not taken for an option."""
    refuses_account: bool = False
    """It acts on every account, which someone who names one would not expect."""


@dataclass(frozen=True)
class Group:
    summary: str
    commands: Mapping[str, Command]


class _LazyCommand(TyperCommand):
    """Has enough to be listed in the help, and hands over to the real command when its arguments are parsed."""

    def __init__(self, name: str, entry: Command, panel: str | None) -> None:
        super().__init__(name, help=entry.summary, rich_help_panel=panel)
        self._entry = entry

    def make_context(self, info_name: str | None, args: list[str], parent: Any = None, **extra: Any) -> Any:
        if self._entry.refuses_account and CHOSEN_ACCOUNT.get():
            parent.fail(f"`{self.name}` is not for one account alone, so leave out --account.")
        if self._entry.runs_until_stopped:
            parent.with_resource(stop_signals_deferred())
        single = typer.Typer(add_completion=False)
        context = {"ignore_unknown_options": self._entry.takes_numbers}
        function = resolve_name(f"lastword.cli.commands.{self._entry.function}")
        single.command(self.name, help=self.help, context_settings=context)(function)
        return typer.main.get_command(single).make_context(info_name, args, parent, **extra)


class LazyGroup(TyperGroup):
    def add_entries(self, entries: Mapping[str, Command | Group], panel: str | None = None) -> None:
        for name, entry in entries.items():
            if isinstance(entry, Group):
                group = LazyGroup(name=name, help=entry.summary, rich_help_panel=panel, no_args_is_help=True)
                group.add_entries(entry.commands)
                self.add_command(group)
            else:
                self.add_command(_LazyCommand(name, entry, panel))
