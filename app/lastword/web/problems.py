"""Turns what went wrong into a status, a stable code and a plain sentence."""

import structlog
from pydantic import ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from lastword.replies.reading import NoSuchMention
from lastword.replies.switches import NoSuchAuthor
from lastword.store.database import UNAVAILABLE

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
            faults = (f"{'.'.join(map(str, e['loc'])) or 'body'}: {e['msg']}" for e in error.errors()[:5])
            return Problem(400, "bad_request", "; ".join(faults).replace("Value error, ", "") + ".")
        case NoSuchMention() | NoSuchAuthor():
            return Problem(404, "not_found", str(error))
        case HTTPException():
            code = error.detail.lower().replace(" ", "_")
            return Problem(error.status_code, code, f"{error.detail}.", dict(error.headers or {}))
    log.warning("the database is unavailable")
    return Problem(503, "database_unavailable", "The database is unavailable.", {"Retry-After": "5"})


async def respond(request: Request, error: Exception) -> Response:
    problem = as_problem(error)
    return JSONResponse({"error": problem.code, "message": str(problem)}, problem.status, problem.headers)


HANDLERS = dict.fromkeys((Problem, ValidationError, NoSuchMention, NoSuchAuthor, HTTPException, *UNAVAILABLE), respond)
