"""Scout's routes. Their names and fields are fixed."""

import json
from collections.abc import AsyncGenerator
from contextlib import aclosing
from functools import partial

from starlette.requests import Request
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from lastword.core.advice import explain
from lastword.core.errors import UserError
from lastword.core.formatting import Json
from lastword.scout import cards, notes, requests
from lastword.scout.store import interactions, runs
from lastword.web.bodies import MAX_BODY, post
from lastword.web.console import page
from lastword.web.context import site_of


class _Events(StreamingResponse):
    """Streams NDJSON. The events are closed however the response ends, which stops a run that nobody is watching."""

    def __init__(self, events: AsyncGenerator[Json]) -> None:
        lines = (json.dumps(event) + "\n" async for event in events)
        super().__init__(lines, media_type="application/x-ndjson", headers={"X-Accel-Buffering": "no"})
        self._events = events

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async with aclosing(self._events):
            await super().__call__(scope, receive, send)


async def run(request: Request) -> Response:
    return _Events(await site_of(request).scout.run(requests.Search.model_validate_json(await request.body())))


async def search(request: Request) -> Response:
    return JSONResponse(await site_of(request).scout.search(requests.Search.model_validate_json(await request.body())))


async def stop(request: Request) -> Response:
    await site_of(request).scout.stop()
    return JSONResponse({"ok": True})


async def dismiss(dismissed: bool, request: Request) -> Response:
    thread_id = requests.Dismissal.model_validate_json(await request.body()).thread_id
    await (interactions.dismiss if dismissed else interactions.undismiss)(site_of(request).db, thread_id)
    return JSONResponse({"ok": True})


async def status(request: Request) -> Response:
    return JSONResponse({"ok": True, **await site_of(request).scout.status()})


async def last(request: Request) -> Response:
    db = site_of(request).db
    kept, cooldown = await cards.kept_lists(db), await runs.cooldown_seconds(db)
    snapshot = {name: kept[0][name] for name in ("savedAt", "agenda", "queries", "threads")} if kept else None
    return JSONResponse({"ok": True, "empty": snapshot is None, "snapshot": snapshot, "cooldownSeconds": cooldown})


async def log(request: Request) -> Response:
    db = site_of(request).db
    if request.method == "POST":
        entry = requests.LogEntry.model_validate_json(await request.body())
        await runs.add_to_log(db, entry.stage, entry.message)
    return JSONResponse({"ok": True, "entries": await runs.read_log(db)})


async def interacted(request: Request) -> Response:
    body = requests.Interacted.model_validate_json(await request.body())
    return JSONResponse(await site_of(request).scout.mark_interacted(body))


async def notes_zip(request: Request) -> Response:
    archive = notes.as_zip(await interactions.oldest_first(site_of(request).db))
    headers = {"Content-Disposition": 'attachment; filename="notes.zip"'}
    return Response(archive, media_type="application/zip", headers=headers)


async def configured(request: Request) -> Response:
    settings = site_of(request).settings
    parts = {
        "bearerToken": settings.x_bearer_token,
        "model": settings.model,
        "operator": settings.x_operator_username or settings.x_operator_user_id,
        "knowledgeDir": settings.knowledge_dir,
    }
    return JSONResponse({"ok": True, **{name: bool(value) for name, value in parts.items()}})


async def verify(request: Request) -> Response:
    try:
        await site_of(request).scout.verify_token()
    except UserError as error:
        return JSONResponse({"ok": False, "error": getattr(error, "cause", "unverified"), "message": explain(error)})
    return JSONResponse({"ok": True, "message": "X accepts the bearer token."})


async def show_page(request: Request) -> Response:
    return await page(request, "scout.html", settings=site_of(request).settings)


ROUTES = [
    Route("/scout", show_page),
    post("/api/scout/run", run),
    post("/api/search", search),
    post("/api/scout/stop", stop),
    post("/api/scout/dismiss", partial(dismiss, True)),
    post("/api/scout/undismiss", partial(dismiss, False)),
    Route("/api/scout/status", status),
    Route("/api/scout/last", last),
    Route("/api/scout/log", log, methods=["GET", "POST"], max_body_size=MAX_BODY),
    Route("/api/scout/notes.zip", notes_zip),
    post("/api/interacted", interacted),
    Route("/api/health", configured),
    Route("/api/session/verify", verify),
]
