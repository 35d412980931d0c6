"""Declares routes, so that a handler names what it needs and returns its answer."""

from collections.abc import Awaitable, Callable
from inspect import signature
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from lastword.web.body_limits import limit_size
from lastword.web.context import Site, site_of

MAX_BODY = 64 * 1024
_Handler = TypeVar("_Handler", bound=Callable[..., Awaitable[object]])


class Body(BaseModel):
    # Unknown fields are refused. If a misspelt "text" were ignored, the request would approve the stored draft.
    model_config = ConfigDict(extra="forbid", strict=True)


class Routes(list[Route]):
    """A list of routes, with decorators that add to it.

    A handler's parameters are filled in by name: `request`, the account's `site`, any part of the path, any keyword
    given to the decorator, and `body`, which is the request's JSON read as the annotated model. Whatever the handler
    returns is sent as JSON, unless it is a `Response`.
    """

    def get(self, path: str, **fixed: Any) -> Callable[[_Handler], _Handler]:
        return self._adding("GET", path, MAX_BODY, fixed)

    def post(self, path: str, max_bytes: float = MAX_BODY, **fixed: Any) -> Callable[[_Handler], _Handler]:
        return self._adding("POST", path, max_bytes, fixed)

    def _adding(
        self, method: str, path: str, max_bytes: float, fixed: dict[str, Any]
    ) -> Callable[[_Handler], _Handler]:
        def add(handler: _Handler) -> _Handler:
            parameters = signature(handler).parameters

            async def endpoint(request: Request) -> Response:
                request = limit_size(request, max_bytes)
                known = {"request": request, "site": site_of(request), **request.path_params, **fixed}
                if "body" in parameters:
                    known["body"] = parameters["body"].annotation.model_validate_json(await request.body() or b"{}")
                answer = await handler(**{name: known[name] for name in parameters})
                return answer if isinstance(answer, Response) else JSONResponse(answer)

            self.append(Route(path, endpoint, methods=[method]))
            return handler

        return add


def attachment(site: Site, name: str) -> dict[str, str]:
    """The header of a download. A further account's handle comes before the name, to tell its files apart."""
    prefix = f"{site.settings.further_account}-" if site.settings.further_account else ""
    return {"Content-Disposition": f'attachment; filename="{prefix}{name}"'}
