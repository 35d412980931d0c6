"""X's webhook. A mention is committed to the database before X gets its 200."""

import asyncio

import structlog
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from lastword.intake.batching import STORE_TIMEOUT_SECONDS
from lastword.intake.routing import NotReady, Router
from lastword.setup.webhook import PATH
from lastword.store.database import UNAVAILABLE
from lastword.web.body_limits import limit_size
from lastword.web.problems import Problem
from lastword.x.deliveries import BadDelivery, read_delivery
from lastword.x.signatures import WebhookKeys

log = structlog.get_logger()

MAX_BODY = 1024 * 1024


def _refuse(status: int, code: str, message: str) -> Problem:
    log.warning("webhook request refused", status=status, cause=message)
    return Problem(status, code, message)


def webhook_route(router: Router, keys: WebhookKeys) -> Route:
    async def endpoint(request: Request) -> Response:
        if request.method != "POST":
            try:
                return JSONResponse({"response_token": keys.answer_crc(request.query_params.get("crc_token", ""))})
            except ValueError as error:
                raise _refuse(400, "bad_crc", str(error)) from None

        try:
            body = await limit_size(request, MAX_BODY).body()
        except Problem as problem:
            log.warning("webhook request refused", status=problem.status, cause=str(problem))
            raise
        except ClientDisconnect:
            raise _refuse(400, "bad_delivery", "The sender hung up before the body ended.") from None
        if not keys.verify(request.headers, body):
            raise _refuse(401, "bad_signature", "The signature is missing or wrong.")
        try:
            delivery = read_delivery(body)
            for fields in delivery.malformed:
                log.warning("malformed event dropped", fields=fields)
            async with asyncio.timeout(STORE_TIMEOUT_SECONDS):
                await router.receive(delivery)
        except BadDelivery as error:
            raise _refuse(400, "bad_delivery", str(error)) from None
        except NotReady as error:
            raise _refuse(503, "not_ready", str(error)) from None
        except (TimeoutError, *UNAVAILABLE):
            raise _refuse(503, "database_unavailable", "The database is unavailable.") from None
        return JSONResponse({"ok": True})

    return Route(PATH, endpoint, methods=["GET", "POST"])
