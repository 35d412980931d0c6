"""Counts requests, and makes them go wrong on demand."""

import asyncio
import time
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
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


def app_limit(seconds: float) -> Fault:
    """The app has used up its posts for the day, while the account's own limit has room."""
    daily = {"limit": "10000", "remaining": "0", "reset": rate_limit(seconds).headers["x-rate-limit-reset"]}
    own = rate_limit(min(seconds, 900), remaining=99)
    return replace(own, headers=own.headers | {f"x-app-limit-24hour-{name}": value for name, value in daily.items()})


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

    def __init__(self, part_of: Callable[[Request], "Traffic | None"] = lambda request: None) -> None:
        """`part_of` gives the traffic of the account that made a request, which counts and fails it as well."""
        self._part_of = part_of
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

    def _count_and_choose_fault(self, name: str) -> Fault | None:
        self.requests[name] += 1
        if planned := self._planned[name]:
            return planned.pop(0)
        return self._lasting.get(name) or self._lasting.get("*") or self.choose_fault(name)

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
            layers = list(filter(None, (self._part_of(request), self)))
            faults = [layer._count_and_choose_fault(name) for layer in layers]
            fault = next(filter(None, faults), Fault())
            response = await handle(request) if fault.after else None
            for layer in layers:
                await layer._answering.wait()
            if wait := sum(layer.latency for layer in layers) + fault.delay:
                await asyncio.sleep(wait)
            if fault.drop:
                return _Dropped()
            return _answer(fault) if fault.status else response or await handle(request)

        method, path = endpoint.split()
        return Route(path, serve, methods=[method])
