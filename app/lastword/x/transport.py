"""Sends requests to X. Each is checked with the meter, signed and given a time limit. Only reads are retried."""

import asyncio
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import httpx
import structlog
from tenacity import AsyncRetrying, retry_if_exception_type, stop_after_attempt, wait_random_exponential

from lastword.core.costs import Meter
from lastword.core.failures import ALL_OF_X, Failure, Outage
from lastword.core.health import Component
from lastword.x.auth import Credential
from lastword.x.errors import app_scope, classify, credential_scope, endpoint_scope, message_of, name_of
from lastword.x.vocabulary import Vocabulary

log = structlog.get_logger()

TIMEOUT = 15.0
_COMPONENTS = {"GET": Component.READS, "DELETE": Component.DELETING}
_NOT_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout)


def connect(base_url: str) -> httpx.AsyncClient:
    return httpx.AsyncClient(base_url=base_url, timeout=TIMEOUT, headers={"User-Agent": "lastword"})


class Scopes(NamedTuple):
    """The scopes in which a rate limit or a halt stops a request, widest first."""

    all_of_x: str
    app_endpoint: str
    """The endpoint, for every account of the app."""
    credential: str
    endpoint: str


@dataclass
class Transport:
    http: httpx.AsyncClient
    credential: Credential
    vocabulary: Vocabulary = field(default_factory=Vocabulary, compare=False)
    """The one that X last accepted from this process."""

    def scopes(self, endpoint: str) -> Scopes:
        credential = self.credential
        return Scopes(ALL_OF_X, app_scope(endpoint), credential_scope(credential), endpoint_scope(credential, endpoint))

    async def read(self, meter: Meter, route: str, *ids: str, params: dict[str, str] | None = None) -> dict[str, Any]:
        retrying = AsyncRetrying(
            retry=retry_if_exception_type(Outage),
            stop=stop_after_attempt(3),
            wait=wait_random_exponential(multiplier=0.2, max=2),
            reraise=True,
        )
        return await retrying(self.request, meter, "GET", route, *ids, params=params)

    async def request(self, meter: Meter, method: str, route: str, *ids: str, **options: Any) -> dict[str, Any]:
        return body_of(await self.send(meter, method, route, *ids, **options))

    async def send(
        self,
        meter: Meter,
        method: str,
        route: str,
        *ids: str,
        params: dict[str, str] | None = None,
        json: dict[str, Any] | None = None,
        deadline: float | None = None,
    ) -> httpx.Response:
        """`route` has `{}` for each of `ids`, so that one rate limit covers them all."""
        endpoint, component = f"{method} {route}", _COMPONENTS.get(method, Component.POSTING)
        await meter.permit(self.scopes(endpoint))
        now = asyncio.get_running_loop().time()
        if deadline is not None and deadline <= now:
            raise Outage(f"The time for {name_of(endpoint)} ran out before it was sent.", maybe_done=False)
        try:
            async with asyncio.timeout_at(deadline or now + TIMEOUT):
                response = await self.http.request(
                    method, route.format(*ids), params=params, json=json, auth=self.credential
                )
            if not response.is_success:
                # The refusal of a post might quote its text.
                said = message_of(response) if method == "GET" else None
                log.warning("X answered with an error", endpoint=endpoint, status=response.status_code, said=said)
                raise classify(response, self.credential, endpoint)
        except (httpx.RequestError, TimeoutError) as error:
            detail = f"X did not answer {name_of(endpoint)}: {type(error).__name__}."
            waited = asyncio.get_running_loop().time() - now
            outage = Outage(detail, maybe_done=not isinstance(error, _NOT_SENT), waited=waited)
            await meter.report(component, outage)
            raise outage from error
        except Failure as failure:
            await meter.report(component, failure)
            raise
        return response


def body_of(response: httpx.Response) -> dict[str, Any]:
    try:
        return dict(response.json())
    except (ValueError, TypeError) as error:
        raise Outage("X's answer was not a JSON object.") from error
