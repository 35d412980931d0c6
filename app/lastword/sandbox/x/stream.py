"""X's activity stream. As on X, an app gets two connections, and an event sent while none is open is lost."""

import asyncio
import json
from collections.abc import AsyncIterator
from dataclasses import dataclass, field

from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.types import Receive, Scope, Send

from lastword.core.formatting import Json
from lastword.sandbox.faults import Fault, Refusal, problem
from lastword.sandbox.x.keys import Keys
from lastword.sandbox.x.webhooks import Webhooks

_MAX_CONNECTIONS = 2
TOO_MANY_CONNECTIONS = Fault(429, {"title": "ConnectionException", "connection_issue": "TooManyConnections"})


class Connection(StreamingResponse):
    def __init__(self, open_connections: list["Connection"], keep_alive: float) -> None:
        super().__init__(self._lines(), media_type="application/json")
        self.unsent: asyncio.Queue[bytes | None] = asyncio.Queue()
        """None closes the connection."""
        self.silent = False
        """The connection stays open and carries nothing, as after a network fault."""
        self._open_connections = open_connections
        self._keep_alive = keep_alive

    async def _lines(self) -> AsyncIterator[bytes]:
        line: bytes | None = b""
        while line is not None:
            if not self.silent:
                yield line + b"\r\n"
            try:
                async with asyncio.timeout(self._keep_alive):
                    line = await self.unsent.get()
            except TimeoutError:
                line = b""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._open_connections.append(self)
        try:
            await super().__call__(scope, receive, send)
        finally:
            self._open_connections.remove(self)


@dataclass
class Stream:
    keys: Keys
    webhooks: Webhooks
    keep_alive: float = 20
    connections: list[Connection] = field(default_factory=list)

    async def connect(self, request: Request) -> Response:
        self.keys.caller(request, "app")
        if not self.webhooks.subscriptions:
            raise Refusal(problem(409, "Conflict", "The app has no subscriptions."))
        if len(self.connections) >= _MAX_CONNECTIONS:
            raise Refusal(TOO_MANY_CONNECTIONS)
        return Connection(self.connections, self.keep_alive)

    def publish(self, event: Json) -> None:
        """Send an X Activity event, if the app has subscribed to it."""
        if self.webhooks.subscribed_to(event["data"]["event_type"], event["data"]["filter"]):
            self.send_line(json.dumps(event, ensure_ascii=False).encode())

    def send_line(self, line: bytes) -> None:
        for connection in self.connections:
            connection.unsent.put_nowait(line)

    def disconnect(self) -> None:
        for connection in self.connections:
            connection.unsent.put_nowait(None)
