"""Runs the `lastword` command in a fork of a process that has already imported it, with its waits shortened.

A fork has its own environment, streams and signals and can be killed, but it saves two seconds of imports.
"""

import asyncio
import gc
import multiprocessing
import os
import signal
import sys
from dataclasses import asdict, replace
from functools import partialmethod
from pkgutil import resolve_name

from lastword.replies.timing import Timing

QUICK = Timing(post_deadline=3, settle=0.2, first_retry=0.05, last_retry=0.3, tick=0.1, outage=1, grace=2)
QUICK = replace(QUICK, follow_up_poll=0.3, job_poll_while_listening=0.5, digest_delay=0, digest_interval=0)
QUICK = replace(QUICK, stream_silence=3, stream_http_retry=0.05, stream_limit_retry=0.1, stream_recheck=0.3)
QUICK = replace(QUICK, rush=0.5, status_page=0.2)
"""For a service in the test's own process."""
QUICK_PROCESS = replace(QUICK, post_deadline=5, heartbeat=0.3, presumed_dead=4, grace=6)
"""These leave room for a busy machine, where a live process must not be taken for a dead one."""

_forks = multiprocessing.get_context("forkserver")
# The commands themselves load after the fork, because their consoles read the environment when imported.
_LIBRARIES = ["anyio._backends._asyncio", "httpcore", "httpcore2", "rich.console", "rich.table", "typer", "uvloop"]
_forks.set_forkserver_preload(["lastword.runtime.process", "lastword.llm.endpoint", *_LIBRARIES, __name__])


def _main(arguments, folder, env, stdin, stdout, stderr):
    # A collection would touch every inherited object, and so copy all the parent's memory.
    gc.freeze()
    os.chdir(folder)
    os.environ.clear()
    # Tests speak plain HTTP, so the clients need not load the certificate authorities.
    os.environ.update({"SSL_CERT_DIR": str(folder)} | env)
    os.dup2(os.open(stdin, os.O_RDONLY), 0)
    for number, path in ((1, stdout), (2, stderr)):
        os.dup2(os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT), number)
    sys.stdin = os.fdopen(0)
    sys.argv = ["lastword", *arguments]
    Timing.__init__ = partialmethod(Timing.__init__, **asdict(QUICK_PROCESS))
    resolve_name("lastword.cli:main")()


class Forked:
    """Behaves like asyncio's Process. Its streams are files, given by path."""

    def __init__(self, arguments, folder, env, stdin, stdout, stderr):
        self._process = _forks.Process(target=_main, args=(arguments, folder, env, stdin, stdout, stderr), daemon=True)
        self._process.start()
        self.pid = self._process.pid

    @property
    def returncode(self):
        return self._process.exitcode

    def send_signal(self, number):
        if self.returncode is None:
            os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)

    async def wait(self):
        while self.returncode is None:
            await asyncio.sleep(0.02)
        return self.returncode
