"""Signs an operator in through X or an OpenID provider: the redirect to it, and its callback."""

from collections.abc import Awaitable, Callable
from functools import partial
from urllib.parse import parse_qsl, urlencode

import httpx2
import structlog
from authlib.common.errors import AuthlibBaseError
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from lastword.web.auth import sessions, sign_in
from lastword.web.auth.providers import NotAdmitted, Provider
from lastword.web.context import own_address

log = structlog.get_logger()

_COOKIE = "lastword_attempt_{state}"
"""Holds an attempt's state, PKCE verifier and nonce, so that only the browser that began it can finish it.

Each attempt has its own, since two tabs may be signing in at once.
"""
_ATTEMPT_SECONDS = 600
_MAX_DESTINATION = 1000
"""A longer one might not fit in the cookie."""

Handler = Callable[[Request, Provider, str], Awaitable[Response]]


def _attempt(request: Request) -> dict[str, str]:
    return dict(parse_qsl(request.cookies.get(_COOKIE.format(state=request.query_params.get("state")), "")))


async def _begin(request: Request, provider: Provider, callback_path: str) -> Response:
    attempt = await provider.client.create_authorization_url(own_address(request) + callback_path)
    response = RedirectResponse(attempt.pop("url"), 303)
    if len(destination := request.query_params.get("next", "/")) <= _MAX_DESTINATION:
        attempt["next"] = destination
    sessions.set_cookie(
        request, response, _COOKIE.format(state=attempt["state"]), urlencode(attempt), _ATTEMPT_SECONDS, callback_path
    )
    return response


async def _finish(request: Request, provider: Provider, callback_path: str) -> Response:
    attempt, answer = _attempt(request), request.query_params
    if not {"state", "code_verifier"} <= attempt.keys() or attempt["state"] != answer.get("state"):
        raise NotAdmitted("That sign-in was already used, took too long, or began in another browser. Start again.")
    if "code" not in answer:
        raise NotAdmitted(f"The sign-in was cancelled or refused at {provider.label}.")
    token = await provider.client.fetch_access_token(
        own_address(request) + callback_path, code=answer["code"], code_verifier=attempt["code_verifier"]
    )
    name = await provider.operator_for(token, attempt.get("nonce", ""))
    log.info("signed in", provider=provider.label)
    response = await sessions.start(request, name, attempt.get("next", "/"))
    response.delete_cookie(_COOKIE.format(state=attempt["state"]), callback_path)
    return response


async def _explaining_failure(step: Handler, provider: Provider, callback_path: str, request: Request) -> Response:
    try:
        return await step(request, provider, callback_path)
    except NotAdmitted as refusal:
        status, problem = 403, str(refusal)
    except AuthlibBaseError as error:
        log.warning("a sign-in failed", provider=provider.label, exc_info=True)
        status, problem = 403, _explain(provider, error)
    except (httpx2.HTTPError, ValueError) as error:
        log.warning("a sign-in provider is unavailable", provider=provider.label, exc_info=True)
        answer = f"HTTP {error.response.status_code}" if isinstance(error, httpx2.HTTPStatusError) else "no answer"
        status, problem = 502, f"{provider.label} could not sign you in ({answer}). Try again, or use the token."
    destination = request.query_params.get("next") or _attempt(request).get("next", "/")
    return sign_in.page(request, destination, status, provider_problem=problem)


def _explain(provider: Provider, error: AuthlibBaseError) -> str:
    match error.error:
        case "invalid_grant" | "invalid_request":  # X uses the second for a spent code.
            return f"{provider.label} refused the code, which has expired or was already used. Start again."
        case "invalid_client" | "unauthorized_client":
            return f"{provider.label} rejects Lastword's client id or secret. Check both in the settings."
    return f"The answer from {provider.label} could not be verified ({error.error})."


def routes(providers: dict[str, Provider]) -> list[Route]:
    found = []
    for name, provider in providers.items():
        callback_path = f"{sign_in.PATH}/{name}/callback"
        for path, step in ((f"{sign_in.PATH}/{name}", _begin), (callback_path, _finish)):
            found.append(Route(path, partial(_explaining_failure, step, provider, callback_path)))
    return found
