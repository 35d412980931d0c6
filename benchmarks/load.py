"""A load generator light enough to share two cores with what it measures."""

import asyncio
import json
import re
import time
from contextlib import asynccontextmanager, closing
from dataclasses import dataclass
from statistics import quantiles
from urllib.parse import urlsplit


@dataclass
class Burst:
    started: float
    seconds: float
    latencies: list

    @property
    def rate(self):
        return len(self.latencies) / self.seconds

    @property
    def p99_ms(self):
        return quantiles(self.latencies, n=100)[98] * 1000


def signed_request(sandbox, tweet):
    body = json.dumps(sandbox.events_for(tweet)[0]).encode()
    headers = {"host": "localhost", "content-length": len(body), **sandbox.sign(body)}
    head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    return f"POST /webhooks/x HTTP/1.1\r\n{head}\r\n".encode() + body


@asynccontextmanager
async def connect(url):
    """Yields a function that sends one request on a kept-alive connection. Anything but a 200 is an error."""
    address = urlsplit(url)
    reader, writer = await asyncio.open_connection(address.hostname, address.port)

    async def send(request):
        writer.write(request)
        head = await reader.readuntil(b"\r\n\r\n")
        assert head.startswith(b"HTTP/1.1 200"), head
        await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))

    with closing(writer):
        yield send


async def fire(url, requests, connections):
    """Each connection sends its next request when the last is answered."""
    pending, latencies = iter(requests), []

    async def connection():
        async with connect(url) as send:
            for request in pending:
                sent = time.time()
                await send(request)
                latencies.append(time.time() - sent)

    started = time.time()
    await asyncio.gather(*(connection() for _ in range(connections)))
    return Burst(started, time.time() - started, latencies)


class Echo:
    """Sends each of the bot's posts back to its webhook, as X does."""

    def __init__(self, sandbox, url):
        self._sandbox, self._url = sandbox, url
        self._posts = asyncio.Queue()
        sandbox.posting.listeners.append(self._posts.put_nowait)

    async def run(self, connections=8):
        async def connection():
            async with connect(self._url) as send:
                while True:
                    await send(signed_request(self._sandbox, await self._posts.get()))
                    self._posts.task_done()

        await asyncio.gather(*(connection() for _ in range(connections)))

    async def delivered(self):
        await self._posts.join()
