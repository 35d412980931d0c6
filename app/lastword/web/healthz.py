"""`/healthz` for the host."""

import asyncio

from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from lastword.web.context import site_of


async def healthz(request: Request) -> Response:
    site = site_of(request)
    # Not cancelled on timeout: cancelling a query waits on the very server that is not answering.
    ping = asyncio.create_task(site.db.is_up())
    await asyncio.wait([ping], timeout=2)
    checks = {
        "database": ping.done() and ping.result(),
        "worker": site.bot is None or site.bot.worker.working,
        "intake": site.bot is None or not site.bot.batcher.stuck,
    }
    return JSONResponse({"ok": all(checks.values()), **checks}, 200 if all(checks.values()) else 503)


ROUTES = [Route("/healthz", healthz)]
