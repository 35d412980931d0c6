"""`/healthz` for the host."""

import asyncio

from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from lastword.intake.routing import Router
from lastword.replies.queue.jobs import JobQueue
from lastword.store.database import Database


def healthz_route(db: Database, jobs: JobQueue, router: Router) -> Route:
    async def healthz(request: Request) -> Response:
        # Not cancelled on timeout: cancelling a query waits on the very server that is not answering.
        ping = asyncio.create_task(db.is_up())
        await asyncio.wait([ping], timeout=2)
        checks = {
            "database": ping.done() and ping.result(),
            "worker": not router.batchers or jobs.working,
            "intake": not any(batcher.stuck for batcher in router.batchers),
        }
        return JSONResponse({"ok": all(checks.values()), **checks}, 200 if all(checks.values()) else 503)

    return Route("/healthz", healthz)
