"""Prints to the terminal and reads from it. Other people's text is never read as markup."""

import json
import sys
from getpass import getpass
from pathlib import Path

from rich.console import Console
from rich.table import Table
from rich.text import Text

from lastword.cli.signals import interruptible
from lastword.core.formatting import inert

out = Console(markup=False, emoji=False, highlight=False, soft_wrap=True)
err = Console(markup=False, emoji=False, highlight=False, stderr=True, soft_wrap=True)


def warn(message: str) -> None:
    err.print(inert(message), style="yellow")


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2))


def say(who: str, text: str, who_style: str = "", style: str = "", note: str = "") -> None:
    """Print one line of a conversation."""
    out.print(Text.assemble((f"{who:>12}  ", who_style), (inert(text), style), (note and f"  [{note}]", "dim")))


def ask(prompt: str, *, secret: bool = False) -> str | None:
    """Read one line. Returns None at the end of input."""
    try:
        with interruptible():
            return (getpass(prompt) if secret and sys.stdin.isatty() else input(prompt)).strip()
    except EOFError:
        print()
        return None


def agrees(question: str, *, without_input: bool = False) -> bool:
    """Asks on stderr, so that the question is seen when the output is redirected."""
    err.print(f"{question} [y/N] ", end="")
    answer = ask("")
    return without_input if answer is None else is_yes(answer)


def is_yes(answer: str) -> bool:
    return answer.lower() in ("y", "yes")


def typed_path(typed: str) -> Path:
    """A terminal quotes the path of a file that is dropped on it, or escapes its spaces."""
    path = typed.strip().strip("'\"").replace("\\ ", " ")
    return Path.home() / path[2:] if path.startswith("~/") else Path(path)


def print_fields(fields: dict[str, str]) -> None:
    table = Table(box=None, show_header=False, pad_edge=False)
    table.add_column(style="dim", no_wrap=True)
    table.add_column(overflow="fold")
    for name, value in fields.items():
        if value:
            table.add_row(Text(name), Text(inert(value)))
    out.print(table, soft_wrap=False)
