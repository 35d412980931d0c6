"""A load generator light enough to share two cores with what it measures."""

import asyncio
import json
import re
import time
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


async def fire(url, requests, connections):
    """Each connection sends its next request when the last is answered. Anything but a 200 is an error."""
    address, pending, latencies = urlsplit(url), iter(requests), []

    async def connection():
        reader, writer = await asyncio.open_connection(address.hostname, address.port)
        for request in pending:
            sent = time.time()
            writer.write(request)
            head = await reader.readuntil(b"\r\n\r\n")
            assert head.startswith(b"HTTP/1.1 200"), head
            await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
            latencies.append(time.time() - sent)
        writer.close()

    started = time.time()
    await asyncio.gather(*(connection() for _ in range(connections)))
    return Burst(started, time.time() - started, latencies)
