"""Turns what went wrong into a status, a stable code and a plain sentence, as JSON or as a page."""

from contextlib import suppress

import structlog
from pydantic import ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from lastword.core.advice import advice_for
from lastword.core.errors import BadInput, CodedError, NotFound, UserError
from lastword.core.validation import describe
from lastword.scout.service import TryLater
from lastword.store.database import UNAVAILABLE
from lastword.web.account_paths import path_in_account
from lastword.web.context import site_of
from lastword.web.rendering import render
from lastword.web.switcher import account_summaries

log = structlog.get_logger()


class Problem(Exception):
    def __init__(self, status: int, code: str, message: str, headers: dict[str, str] | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.code = code
        self.headers = headers


def as_problem(error: Exception) -> Problem:
    match error:
        case Problem():
            return error
        case ValidationError():
            return Problem(400, "bad_request", describe(error))
        case TryLater():
            return Problem(429, error.code, str(error), {"Retry-After": str(error.retry_after)})
        case CodedError():
            status = 400 if isinstance(error, BadInput) else 404 if isinstance(error, NotFound) else 409
            return Problem(status, error.code, str(error))
        case UserError():
            return Problem(502, "upstream", str(error))
        case HTTPException():
            code = error.detail.lower().replace(" ", "_")
            return Problem(error.status_code, code, f"{error.detail}.", dict(error.headers or {}))
    log.warning("the database is unavailable")
    return Problem(503, "database_unavailable", "The database is unavailable.", {"Retry-After": "5"})


def wants_page(request: Request) -> bool:
    return "text/html" in request.headers.get("accept", "") and not path_in_account(request.scope).startswith("/api/")


async def respond(request: Request, error: Exception) -> Response:
    problem = as_problem(error)
    answer = {"error": problem.code, "message": advice_for(site_of(request).settings.further_account, str(problem))}
    if wants_page(request):
        summaries = []
        if not isinstance(error, UNAVAILABLE):
            with suppress(*UNAVAILABLE):
                summaries = await account_summaries(request)
        return render(request, "problem.html", problem.status, summaries=summaries, **answer)
    return JSONResponse(answer, problem.status, problem.headers)


HANDLERS = dict.fromkeys((Problem, ValidationError, UserError, HTTPException, *UNAVAILABLE), respond)
