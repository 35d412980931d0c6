"""The cookie that keeps someone signed in to the console. It serves every account, and only its digest is stored."""

import hashlib
import hmac
import secrets
from datetime import timedelta

from sqlalchemy import delete, func, insert, select, update
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from lastword.store.tables import controls, operator_accounts, sign_ins
from lastword.web.context import Site, first_site

_LIFETIME = timedelta(days=30)
_IS_FRESH = sign_ins.c.created_at > func.now() - _LIFETIME


def _cookie_name(request: Request) -> str:
    """A browser shares a host's cookies between ports, so the demo's would otherwise replace that of `serve`."""
    return "lastword_demo" if first_site(request).demo else "lastword"


def _digest(request: Request, cookie: str) -> str:
    return hmac.digest(first_site(request).operator_token.encode(), cookie.encode(), "sha256").hex()


def set_cookie(request: Request, response: Response, name: str, value: str, seconds: int, path: str = "/") -> None:
    secure = "https" in (request.url.scheme, request.headers.get("x-forwarded-proto"))
    response.set_cookie(name, value, seconds, path=path, httponly=True, samesite="lax", secure=secure)


async def resume(request: Request) -> bool:
    """Returns whether the request is signed in, and if so sets `request.state.operator`.

    That is an entry of OPERATORS, or None for someone who used the token.
    """
    if not (cookie := request.cookies.get(_cookie_name(request))):
        return False
    site, is_this_one = first_site(request), sign_ins.c.digest == _digest(request, cookie)
    row = (await site.db.execute(select(sign_ins.c.name).where(is_this_one, _IS_FRESH))).first()
    # During a deploy, a machine with the earlier list can still sign in someone who has been taken off it.
    if row is None or row.name not in (None, *site.settings.operators.names):
        return False
    request.state.operator = row.name
    return True


async def start(request: Request, name: str | None, destination: str) -> Response:
    db, cookie = first_site(request).db, secrets.token_urlsafe(32)
    await db.execute(delete(sign_ins).where(~_IS_FRESH))
    await db.execute(insert(sign_ins).values(digest=_digest(request, cookie), name=name))
    stays_here = destination.startswith("/") and destination[1:2] not in ("/", "\\") and destination.isprintable()
    response = RedirectResponse(destination if stays_here else "/", 303)
    set_cookie(request, response, _cookie_name(request), cookie, int(_LIFETIME.total_seconds()))
    return response


async def end(request: Request, destination: str) -> Response:
    digest = _digest(request, request.cookies.get(_cookie_name(request), ""))
    await first_site(request).db.execute(delete(sign_ins).where(sign_ins.c.digest == digest))
    response = RedirectResponse(destination, 303)
    response.delete_cookie(_cookie_name(request))
    return response


async def end_outdated(site: Site) -> None:
    """Ends every session if the token has changed, and forgets anyone who is no longer in OPERATORS.

    It runs at start, so that putting back an earlier token or name does not bring its sessions back.
    """
    # The hash is a slow one because the token may be a password that a person chose.
    digest = hashlib.scrypt(site.operator_token.encode(), salt=b"lastword token", n=2**12, r=8, p=1).hex()
    names = site.settings.operators.names
    async with site.db.transaction() as tx:
        before = (await tx.execute(select(controls.c.token_digest).with_for_update())).scalar()
        if before not in (None, digest):
            await tx.execute(delete(sign_ins))
        await tx.execute(update(controls).values(token_digest=digest))
        await tx.execute(delete(sign_ins).where(sign_ins.c.name.is_not(None), sign_ins.c.name.not_in(names)))
        await tx.execute(delete(operator_accounts).where(operator_accounts.c.handle.not_in(names)))
