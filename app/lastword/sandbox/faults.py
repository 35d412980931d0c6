"""Counts requests, and makes them go wrong on demand."""

import asyncio
import time
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

Handler = Callable[[Request], Awaitable[Response]]


@dataclass(frozen=True)
class Fault:
    status: int | None = None
    """With no status, the request gets its normal answer, unless `drop` is set."""
    body: Any = None
    headers: dict[str, str] = field(default_factory=dict)
    after: bool = False
    """The request takes effect before it fails, as when X accepts a post and then answers with an error."""
    delay: float = 0
    drop: bool = False


def problem(status: int, title: str, detail: str = "", kind: str = "") -> Fault:
    type_ = f"https://api.x.com/2/problems/{kind}" if kind else "about:blank"
    return Fault(status, {"title": title, "detail": detail or title, "type": type_, "status": status})


def rate_limit(seconds: float, remaining: int = 0) -> Fault:
    reset = str(int(time.time() + seconds) + 1)
    headers = {
        "x-rate-limit-limit": "100",
        "x-rate-limit-remaining": str(remaining),
        "x-rate-limit-reset": reset,
    }
    return Fault(429, problem(429, "Too Many Requests").body, headers)


OUTAGE = problem(503, "Service Unavailable")
NO_CREDITS = problem(402, "Payment Required", "credits depleted", "credits-depleted")
UNAUTHORIZED = problem(401, "Unauthorized")
LOCKED = problem(403, "Forbidden", "Your account is temporarily locked. Please log in to unlock your account.")
NOT_ENROLLED = Fault(
    403, problem(403, "Client Forbidden", kind="client-forbidden").body | {"reason": "client-not-enrolled"}
)
ONLY_ERRORS = Fault(200, {"errors": [{"title": "Internal Server Error", "detail": "Something went wrong."}]})


class Refusal(Exception):
    """Raised by a handler to answer with an error."""

    def __init__(self, fault: Fault) -> None:
        self.fault = fault


def _answer(fault: Fault) -> Response:
    return JSONResponse(fault.body, fault.status or 200, fault.headers)


class _Dropped(Response):
    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Promise a body and send none, which makes the server close the connection."""
        await send({"type": "http.response.start", "status": 200, "headers": [(b"content-length", b"99")]})


class Traffic:
    """Endpoints are named as in X's docs, such as `GET /2/tweets/{id}`."""

    def __init__(self) -> None:
        self.requests: Counter[str] = Counter()
        self.latency = 0.0
        self.choose_fault: Callable[[str], Fault | None] = lambda endpoint: None
        """Chooses a fault, or none, for each request that has no fault planned."""
        self._planned: dict[str, list[Fault]] = defaultdict(list)
        self._lasting: dict[str, Fault] = {}
        self._answering = asyncio.Event()
        self._answering.set()

    def fail_next(self, endpoint: str, *faults: Fault) -> None:
        self._planned[endpoint] += faults

    def fail_all(self, endpoint: str, fault: Fault) -> None:
        """Fail every request to the endpoint until `mend` is called. `*` stands for every endpoint."""
        self._lasting[endpoint] = fault

    def mend(self, endpoint: str | None = None) -> None:
        """Cancel the faults that `fail_next` and `fail_all` set, for one endpoint or for all."""
        for faults in (self._planned, self._lasting):
            for name in [endpoint] if endpoint else list(faults):
                faults.pop(name, None)

    @contextmanager
    def stalled(self) -> Iterator[None]:
        """Requests are counted, but none is answered until the block ends."""
        self._answering.clear()
        try:
            yield
        finally:
            self._answering.set()

    def route(self, endpoint: str, handler: Handler, name_of: Callable[[bytes], str] | None = None) -> Route:
        """`name_of` tells apart, by their bodies, requests to one endpoint that are counted and failed separately."""

        async def handle(request: Request) -> Response:
            try:
                return await handler(request)
            except Refusal as refusal:
                return _answer(refusal.fault)

        async def serve(request: Request) -> Response:
            try:
                body = await request.body()
            except ClientDisconnect:
                return Response(status_code=400)
            name = name_of(body) if name_of else endpoint
            self.requests[name] += 1
            planned = self._planned[name]
            lasting = self._lasting.get(name) or self._lasting.get("*")
            fault = (planned.pop(0) if planned else lasting or self.choose_fault(name)) or Fault()
            response = await handle(request) if fault.after else None
            await self._answering.wait()
            if wait := self.latency + fault.delay:
                await asyncio.sleep(wait)
            if fault.drop:
                return _Dropped()
            return _answer(fault) if fault.status else response or await handle(request)

        method, path = endpoint.split()
        return Route(path, serve, methods=[method])
