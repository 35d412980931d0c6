"""Refuses a stranger everywhere but the few open paths, so that a new route starts out closed."""

import hmac

from starlette.requests import Request
from starlette.types import ASGIApp, Receive, Scope, Send

from lastword.web.problems import Problem, respond

OPEN = frozenset({"/healthz", "/webhooks/x"})


class Gatekeeper:
    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app = app
        self._token = token.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        if scope["type"] == "http" and scope["path"] not in OPEN:
            request = Request(scope)
            scheme, _, given = request.headers.get("authorization", "").partition(" ")
            if not (scheme.lower() == "bearer" and hmac.compare_digest(given.encode(), self._token)):
                app = await respond(request, Problem(401, "unauthorized", "Send OPERATOR_TOKEN as a bearer token."))
        await app(scope, receive, send)
