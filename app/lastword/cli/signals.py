"""How commands respond to SIGTERM, Ctrl-C and a closed terminal."""

import asyncio
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)


def _receives_signals() -> bool:
    """Python lets only the main thread handle signals, and a command may be called from another."""
    return threading.current_thread() is threading.main_thread()


@contextmanager
def stop_signals_deferred() -> Iterator[None]:
    """Keep a signal pending until `stop_signal` is called, so that one sent during the imports still stops cleanly."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, _STOP_SIGNALS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def stop_signal() -> asyncio.Event:
    """Return an event that is set when the process is asked to stop."""
    stop = asyncio.Event()
    if _receives_signals():
        for number in _STOP_SIGNALS:
            under_nohup = number == signal.SIGHUP and signal.getsignal(number) is signal.SIG_IGN
            if not under_nohup:
                asyncio.get_running_loop().add_signal_handler(number, stop.set)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOP_SIGNALS)
    return stop


@contextmanager
def interruptible() -> Iterator[None]:
    """Let Ctrl-C interrupt a blocking call. asyncio's own handler would wait for the call to return."""
    if not _receives_signals():
        yield
        return
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
