"""JSON request bodies."""

from collections.abc import Awaitable, Callable
from typing import Self

from pydantic import BaseModel, ConfigDict
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

MAX_BODY = 64 * 1024


class Body(BaseModel):
    # Unknown fields are refused. If a misspelt "text" were ignored, the request would approve the stored draft.
    model_config = ConfigDict(extra="forbid", strict=True)

    @classmethod
    async def of(cls, request: Request) -> Self:
        return cls.model_validate_json(await request.body() or b"{}")


def post(path: str, endpoint: Callable[[Request], Awaitable[Response]]) -> Route:
    return Route(path, endpoint, methods=["POST"], max_body_size=MAX_BODY)
