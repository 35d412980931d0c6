"""The installed `lastword` command, as real processes."""

import asyncio
import os
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import httpx

from lastword.runtime.http_server import bind
from tests.support.rig import Operator, eventually

LASTWORD = str(Path(sys.executable).with_name("lastword"))
# Nothing listens here. No other setting is inherited, so a test can reach nothing but loopback.
NOWHERE = {"X_API_BASE_URL": "http://127.0.0.1:9", "LLM_BASE_URL": "http://127.0.0.1:9"}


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


async def run(*arguments, folder, settings=None, typed="", program=LASTWORD):
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(
        program, *arguments, cwd=folder, env=environment(folder, settings or {}), stdin=pipe, stdout=pipe, stderr=pipe
    )
    try:
        out, err = await asyncio.wait_for(process.communicate(typed.encode()), 120)
    finally:
        with suppress(ProcessLookupError):
            process.terminate()
    return Ran(process.returncode, out.decode(), err.decode())


class Serve:
    def __init__(self, folder, settings, command=(LASTWORD, "serve")):
        self.folder, self.settings, self.command, self.port = folder, settings, command, free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.log = folder / f"serve-{self.port}.log"
        self.process = None

    async def start(self):
        with self.log.open("a") as log:
            self.process = await asyncio.create_subprocess_exec(
                *self.command,
                f"--port={self.port}",
                cwd=self.folder,
                env=environment(self.folder, self.settings),
                stdout=log,
                stderr=log,
            )
        async with httpx.AsyncClient(trust_env=False) as http:

            async def healthy():
                assert self.process.returncode is None, self.log.read_text()
                await asyncio.sleep(0.1)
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
    """Any number of `serve` processes on one database, with their real timings."""

    def __init__(self, sandbox, database_url, folder):
        super().__init__(sandbox, database_url)
        self.folder = folder
        self.members = []

    async def serve(self, command=(LASTWORD, "serve"), **overrides):
        self.members.append(member := Serve(self.folder, self.settings(**overrides), command))
        await member.start()
        self.point_at(member.url)
        return member

    async def run(self, *arguments, typed="", **overrides):
        return await run(*arguments, folder=self.folder, settings=self.settings(**overrides), typed=typed)

    async def aclose(self):
        await asyncio.gather(*(member.stop() for member in self.members))
        await self.api.aclose()
