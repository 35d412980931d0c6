"""Runs an async command, and turns the errors that an operator can fix into a message."""

import asyncio
import functools
import signal
from collections.abc import Callable, Coroutine
from typing import Any, ParamSpec

import typer
import uvloop
from pydantic import ValidationError

from lastword.cli.arguments import CHOSEN_ACCOUNT
from lastword.cli.signals import STOP_SIGNALS, receives_signals
from lastword.cli.terminal import err
from lastword.core.advice import advice_for
from lastword.core.errors import UserError
from lastword.core.formatting import inert
from lastword.core.validation import describe
from lastword.runtime.logs import configure_logging

P = ParamSpec("P")


def command(function: Callable[P, Coroutine[Any, Any, None]]) -> Callable[P, None]:
    """An error that the operator can fix ends the command with its message, exit status 1 and no traceback."""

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


def stop_signal() -> asyncio.Event:
    """Return an event that is set when the process is asked to stop."""
    stop = asyncio.Event()
    if receives_signals():
        for number in STOP_SIGNALS:
            under_nohup = number == signal.SIGHUP and signal.getsignal(number) is signal.SIG_IGN
            if not under_nohup:
                asyncio.get_running_loop().add_signal_handler(number, stop.set)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
    return stop
