"""Limits the size of a request body, and the time and the memory that unfinished ones may take.

Anyone can start an upload to the webhook or the sign-in form, because a body is checked only once it is whole.
"""

import asyncio
from dataclasses import dataclass

from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from lastword.web.account_paths import path_in_account
from lastword.web.problems import Problem

MAX_UNFINISHED_BYTES = 16 * 1024 * 1024


def limit_size(request: Request, max_bytes: float) -> Request:
    """Returns the request with a body that raises once it is too large.

    Starlette's `max_body_size` is not used, because it answers in plain text whatever the error handlers say.
    """
    too_large = Problem(413, "too_large", f"That is too long. The limit is {max_bytes:,} bytes.")
    if int(request.headers.get("content-length", 0)) > max_bytes:
        raise too_large
    received = 0

    async def receive() -> Message:
        nonlocal received
        message = await request.receive()
        received += len(message.get("body", b""))
        if received > max_bytes:
            raise too_large
        return message

    return Request(request.scope, receive)


@dataclass(eq=False)
class _Upload:
    deadline: float | None = None
    waiting: asyncio.Timeout | None = None
    finished: bool = False

    async def next_part(self, receive: Receive, seconds: float) -> Message:
        now = asyncio.get_running_loop().time()
        if self.deadline is None:
            self.deadline = now + seconds
        try:
            if now < self.deadline:
                async with asyncio.timeout_at(self.deadline) as self.waiting:
                    return await receive()
        except TimeoutError:
            pass
        finally:
            self.waiting = None
        raise Problem(408, "request_timeout", "The request's body did not arrive in time.", {"Connection": "close"})

    def end_now(self) -> None:
        self.deadline = asyncio.get_running_loop().time()
        if self.waiting and not self.waiting.expired():
            self.waiting.reschedule(self.deadline)


class LimitUploads:
    """When memory runs short the oldest uploads are ended, so that stalled ones cannot keep a real delivery out."""

    def __init__(self, app: ASGIApp, seconds: float, exempt: str = "") -> None:
        """`exempt` is a path whose body is read only after signing in, and which has limits of its own."""
        self._app = app
        self._exempt = exempt
        self._seconds = seconds
        self._unfinished: dict[_Upload, int] = {}
        """The bytes that each has sent, oldest first."""
        self._total = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or path_in_account(scope) == self._exempt:
            return await self._app(scope, receive, send)
        upload = _Upload()

        async def receive_within_limits() -> Message:
            # After the body, a streaming response waits here for the client to hang up.
            if upload.finished:
                return await receive()
            message = await upload.next_part(receive, self._seconds)
            if message.get("more_body"):
                self._count(upload, len(message["body"]))
            else:
                upload.finished = True
                self._forget(upload)
            return message

        try:
            await self._app(scope, receive_within_limits, send)
        finally:
            self._forget(upload)

    def _count(self, upload: _Upload, size: int) -> None:
        self._unfinished[upload] = self._unfinished.get(upload, 0) + size
        self._total += size
        while self._total > MAX_UNFINISHED_BYTES:
            oldest = next(iter(self._unfinished))
            oldest.end_now()
            self._forget(oldest)

    def _forget(self, upload: _Upload) -> None:
        self._total -= self._unfinished.pop(upload, 0)
