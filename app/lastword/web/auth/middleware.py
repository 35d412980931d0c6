"""Requires a sign-in or a token on every path that is not listed as open, so a new route is protected by default."""

from collections.abc import Collection
from urllib.parse import urlencode, urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from lastword.core.operators import acting_as
from lastword.setup import webhook
from lastword.store.database import UNAVAILABLE
from lastword.web import assistant
from lastword.web.account_paths import path_in_account
from lastword.web.auth import sessions, sign_in
from lastword.web.context import site_of
from lastword.web.problems import Problem, respond, wants_page

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}
_CROSS_SITE = 403, "cross_site", "This request did not come from the console's own pages."


class RequireAuth:
    def __init__(self, app: ASGIApp, open_paths: Collection[str]) -> None:
        self._app = app
        self._open = open_paths

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or scope["path"] == webhook.PATH:
            return await self._app(scope, receive, send)
        if scope["type"] != "http":
            return None
        request, is_static = Request(scope), scope["path"].startswith("/static/")

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                caching = "no-cache" if is_static else "no-store"
                MutableHeaders(scope=message).update(_HEADERS | {"Cache-Control": caching})
            await send(message)

        try:
            refusal = None if is_static else await self._refusal(request)
        except (Problem, *UNAVAILABLE) as error:
            refusal = await respond(request, error)
        with acting_as(getattr(request.state, "operator", None)):
            return await (refusal or self._app)(scope, receive, send_with_headers)

    async def _refusal(self, request: Request) -> Response | None:
        path, unsafe = path_in_account(request.scope), request.method not in ("GET", "HEAD")
        if path in self._open:
            if unsafe and _same_origin(request) is False:
                raise Problem(*_CROSS_SITE)
            return None
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        assistant_token = site_of(request).settings.assistant_token if path in (assistant.MCP, assistant.A2A) else None
        if scheme.lower() == "bearer" and await sign_in.token_is_right(request, token, assistant_token):
            request.state.operator = None
            return None
        if await sessions.resume(request):
            # A browser sends the cookie even when another site's page made the request.
            if unsafe and not _same_origin(request):
                raise Problem(*_CROSS_SITE)
            return None
        if not unsafe and (wants_page(request) or path == "/"):
            destination = f"{request.scope['path']}?{request.url.query}".rstrip("?")
            return RedirectResponse(f"{sign_in.PATH}?{urlencode({'next': destination})}", 303)
        message = "Sign in, or send OPERATOR_TOKEN as a bearer token."
        if _same_origin(request):
            message = "You are no longer signed in. Sign in again in another tab, which keeps what you have typed here."
        raise Problem(401, "unauthorized", message, {"WWW-Authenticate": "Bearer"})


def _same_origin(request: Request) -> bool | None:
    """Returns None if the request has no header that tells. A request from a browser always has one."""
    site, origin = request.headers.get("sec-fetch-site"), request.headers.get("origin")
    if site and site != "same-origin":
        return False
    if origin:
        return origin.partition("://")[2] in (
            request.headers.get("host"),
            urlsplit(site_of(request).settings.base_url or "//.").netloc,
        )
    return True if site else None
