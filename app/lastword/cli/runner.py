"""Runs an async command, and turns the errors that an operator can fix into a message."""

import functools
from collections.abc import Callable, Coroutine
from typing import Any, ParamSpec

import typer
import uvloop
from pydantic import ValidationError

from lastword.cli.arguments import CHOSEN_ACCOUNT
from lastword.cli.terminal import err
from lastword.core.advice import advice_for
from lastword.core.errors import UserError
from lastword.core.escaping import inert
from lastword.core.validation import describe
from lastword.runtime.logs import configure_logging

P = ParamSpec("P")


def command(function: Callable[P, Coroutine[Any, Any, None]]) -> Callable[P, None]:
    """Such an error ends the command with exit status 1 and no traceback."""

    @functools.wraps(function)
    def run(*args: P.args, **kwargs: P.kwargs) -> None:
        configure_logging("error")
        try:
            uvloop.run(function(*args, **kwargs))
        except (UserError, ValidationError) as error:
            message = describe(error) if isinstance(error, ValidationError) else str(error)
            err.print(inert(advice_for(CHOSEN_ACCOUNT.get(), message)), style="red")
            raise typer.Exit(1) from None

    return run
