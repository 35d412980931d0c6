"""The `lastword` command as real processes: forked with short waits, or started exactly as it is installed."""

import asyncio
import os
import sys
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import httpx

from lastword.runtime.http_server import bind
from tests.support.launcher import Forked
from tests.support.rig import NO_AUTHORITIES, Operator, eventually

LASTWORD = str(Path(sys.executable).with_name("lastword"))
# Nothing listens here. No other setting is inherited, so a test can reach nothing but loopback.
NOWHERE = dict.fromkeys(("X_API_BASE_URL", "X_MEDIA_BASE_URL", "LLM_BASE_URL"), "http://127.0.0.1:9")


def environment(folder, settings):
    return {"PATH": os.environ["PATH"], "HOME": str(folder), "COLUMNS": "160"} | NOWHERE | settings


def free_port():
    with bind("127.0.0.1", 0) as sock:
        return sock.getsockname()[1]


@dataclass
class Ran:
    code: int
    out: str
    err: str


async def launch(arguments, folder, settings, *, program=None, stdin=Path(os.devnull), stdout, stderr):
    """Without a `program`, forks. Pass LASTWORD where the installation, the imports or the real timings matter."""
    env = environment(folder, settings)
    if program is None:
        return Forked(arguments, folder, env, stdin, stdout, stderr)
    with stdin.open() as typed, stdout.open("a") as out, stderr.open("a") as err:
        return await asyncio.create_subprocess_exec(
            program, *arguments, cwd=folder, env=env, stdin=typed, stdout=out, stderr=err
        )


async def run(*arguments, folder, settings=None, typed="", program=None, seconds=240):
    with tempfile.TemporaryDirectory() as streams:
        stdin, out, err = (Path(streams, name) for name in ("in", "out", "err"))
        stdin.write_bytes(typed.encode())
        process = await launch(arguments, folder, settings or {}, program=program, stdin=stdin, stdout=out, stderr=err)
        try:
            await asyncio.wait_for(process.wait(), seconds)
        finally:
            with suppress(ProcessLookupError):
                process.terminate()
        return Ran(process.returncode, out.read_bytes().decode(), err.read_bytes().decode())


class Serve:
    def __init__(self, folder, settings, command=(None, "serve")):
        self.folder, self.settings, self.command, self.port = folder, settings, command, free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.log = folder / f"serve-{self.port}.log"
        self.process = None

    async def start(self):
        program, *arguments = *self.command, f"--port={self.port}"
        self.process = await launch(
            arguments, self.folder, self.settings, program=program, stdout=self.log, stderr=self.log
        )
        async with httpx.AsyncClient(trust_env=False, verify=NO_AUTHORITIES) as http:

            async def healthy():
                assert self.process.returncode is None, self.log.read_text()
                with suppress(httpx.TransportError):
                    return (await http.get(f"{self.url}/healthz")).is_success

            await eventually(healthy, 90)
        return self

    async def kill(self):
        self.process.kill()
        await self.process.wait()

    async def stop(self):
        if self.process and self.process.returncode is None:
            self.process.terminate()
            await asyncio.wait_for(self.process.wait(), 60)


class Fleet(Operator):
    """Any number of `serve` processes on one database, as installed and with their real timings."""

    program = LASTWORD

    def __init__(self, sandbox, database_url, folder):
        super().__init__(sandbox, database_url)
        self.folder = folder
        self.members = []

    async def serve(self, command=None, **overrides):
        command = command or (self.program, "serve")
        self.members.append(member := Serve(self.folder, self.settings(**overrides), command))
        await member.start()
        self.point_at(member.url)
        return member

    async def run(self, *arguments, typed="", **overrides):
        settings = self.settings(**overrides)
        return await run(*arguments, folder=self.folder, settings=settings, typed=typed, program=self.program)

    async def aclose(self):
        await asyncio.gather(*(member.stop() for member in self.members))
        await super().aclose()


class QuickFleet(Fleet):
    """Its processes are forked, and have short waits."""

    program = None
