"""Signing in to the console with the operator's token."""

import hmac
import secrets
from urllib.parse import parse_qsl

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from lastword.store import sign_ins
from lastword.web.context import site_of
from lastword.web.login_throttle import LoginThrottle
from lastword.web.rendering import render

COOKIE = "lastword"
PATH = "/sign-in"


def _digest(request: Request, cookie: str) -> str:
    """Keyed with the token, so that changing the token ends every sign-in."""
    return hmac.digest(site_of(request).operator_token.encode(), cookie.encode(), "sha256").hex()


async def is_signed_in(request: Request) -> bool:
    cookie = request.cookies.get(COOKIE)
    return cookie is not None and await sign_ins.holds(site_of(request).db, _digest(request, cookie))


async def token_is_right(request: Request, given: str, other_token: str | None = None) -> bool:
    site = site_of(request)
    throttle: LoginThrottle = request.app.state.throttle
    # Fly's proxy sets this header itself. Anywhere else a client could forge it.
    on_fly = site.settings.fly_app_name and request.headers.get("fly-client-ip")
    client = on_fly or (request.client.host if request.client else "")
    return await throttle.check(client, given.strip(), [site.operator_token, other_token or site.operator_token])


async def sign_in(request: Request) -> Response:
    if request.method != "POST":
        return render(request, "sign_in.html", next=request.query_params.get("next", "/"))
    form = dict(parse_qsl((await request.body()).decode(errors="replace")))
    return await _start_session(request, form.get("token", ""), form.get("next", "/"))


async def enter_demo(request: Request) -> Response:
    return await _start_session(request, request.query_params.get("token", ""), "/")


async def _start_session(request: Request, token: str, destination: str) -> Response:
    if not await token_is_right(request, token):
        return render(request, "sign_in.html", 401, next=destination, wrong=True)
    cookie = secrets.token_urlsafe(32)
    await sign_ins.add(site_of(request).db, _digest(request, cookie))
    stays_here = destination.startswith("/") and destination[1:2] not in ("/", "\\") and destination.isprintable()
    response = RedirectResponse(destination if stays_here else "/", 303)
    secure = "https" in (request.url.scheme, request.headers.get("x-forwarded-proto"))
    max_age = int(sign_ins.LIFETIME.total_seconds())
    response.set_cookie(COOKIE, cookie, max_age, httponly=True, samesite="lax", secure=secure)
    return response


async def sign_out(request: Request) -> Response:
    await sign_ins.remove(site_of(request).db, _digest(request, request.cookies.get(COOKIE, "")))
    response = RedirectResponse(PATH, 303)
    response.delete_cookie(COOKIE)
    return response


ROUTES = [
    Route(PATH, sign_in, methods=["GET", "POST"], max_body_size=4096),
    Route("/sign-out", sign_out, methods=["POST"]),
]
DEMO_ROUTE = Route("/enter", enter_demo)
