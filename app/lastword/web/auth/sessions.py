"""The cookie that keeps someone signed in to the console. One sign-in serves every account, and the first stores it."""

import hashlib
import hmac
import secrets

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from lastword.web.auth import sign_ins
from lastword.web.auth.sign_ins import SignIn
from lastword.web.context import Site, first_site


def _cookie_name(request: Request) -> str:
    """A browser shares a host's cookies between ports, so the demo's would otherwise replace that of `serve`."""
    return "lastword_demo" if first_site(request).demo else "lastword"


def _digest(request: Request, cookie: str) -> str:
    return hmac.digest(first_site(request).operator_token.encode(), cookie.encode(), "sha256").hex()


def set_cookie(request: Request, response: Response, name: str, value: str, seconds: int, path: str = "/") -> None:
    secure = "https" in (request.url.scheme, request.headers.get("x-forwarded-proto"))
    response.set_cookie(name, value, seconds, path=path, httponly=True, samesite="lax", secure=secure)


async def current(request: Request) -> SignIn | None:
    site, cookie = first_site(request), request.cookies.get(_cookie_name(request))
    found = await sign_ins.find(site.db, _digest(request, cookie)) if cookie else None
    # During a deploy, a machine with the earlier list can still sign in someone who has been taken off it.
    return found if found and found.name in (None, *site.settings.operators.names) else None


async def start(request: Request, name: str | None, destination: str) -> Response:
    cookie = secrets.token_urlsafe(32)
    await sign_ins.add(first_site(request).db, _digest(request, cookie), name)
    stays_here = destination.startswith("/") and destination[1:2] not in ("/", "\\") and destination.isprintable()
    response = RedirectResponse(destination if stays_here else "/", 303)
    set_cookie(request, response, _cookie_name(request), cookie, int(sign_ins.LIFETIME.total_seconds()))
    return response


async def end(request: Request, destination: str) -> Response:
    await sign_ins.remove(first_site(request).db, _digest(request, request.cookies.get(_cookie_name(request), "")))
    response = RedirectResponse(destination, 303)
    response.delete_cookie(_cookie_name(request))
    return response


async def end_outdated(site: Site) -> None:
    """Runs at start, so that putting back an earlier token or name does not bring its sessions back."""
    # The hash is a slow one because the token may be a password that a person chose.
    digest = hashlib.scrypt(site.operator_token.encode(), salt=b"lastword token", n=2**12, r=8, p=1).hex()
    await sign_ins.remove_outdated(site.db, digest, site.settings.operators.names)
