"""How commands respond to SIGTERM, Ctrl-C and a closed terminal."""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
_SECONDS_TO_EXIT = 3


def receives_signals() -> bool:
    """Python lets only the main thread handle signals, and a command may be called from another."""
    return threading.current_thread() is threading.main_thread()


@contextmanager
def stop_signals_deferred() -> Iterator[None]:
    """Keep a signal pending until `stop_signal` is called, so that one sent during the imports still stops cleanly."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


@contextmanager
def interruptible() -> Iterator[None]:
    """Let Ctrl-C interrupt a blocking call. asyncio's own handler would wait for the call to return."""
    if not receives_signals():
        yield
        return
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)


@contextmanager
def forced_exit() -> Iterator[None]:
    """End the process soon after the block. Python would wait for ever for a thread that hangs, such as a plugin's."""
    status = 1
    try:
        yield
        status = 0
    except SystemExit as ending:
        status = ending.code if isinstance(ending.code, int) else int(ending.code is not None)
        raise
    finally:
        with suppress(OSError):
            sys.stdout.flush()
        deadline = threading.Timer(_SECONDS_TO_EXIT, os._exit, [status])
        deadline.daemon = True
        deadline.start()
