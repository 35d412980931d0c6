"""Scout's routes. Their names and fields are fixed."""

import json
from collections.abc import AsyncGenerator
from contextlib import aclosing

from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.types import Receive, Scope, Send

from lastword.core.advice import explain
from lastword.core.errors import UserError
from lastword.core.formatting import Json
from lastword.scout import cards, notes, requests
from lastword.scout.store import interactions, runs
from lastword.web.console import page
from lastword.web.context import Site
from lastword.web.routes import Routes, attachment

routes = Routes()


class _Events(StreamingResponse):
    """Streams NDJSON. The events are closed however the response ends, which stops a run that nobody is watching."""

    def __init__(self, events: AsyncGenerator[Json]) -> None:
        lines = (json.dumps(event) + "\n" async for event in events)
        super().__init__(lines, media_type="application/x-ndjson", headers={"X-Accel-Buffering": "no"})
        self._events = events

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async with aclosing(self._events):
            await super().__call__(scope, receive, send)


@routes.post("/api/scout/run")
async def run(site: Site, body: requests.Search) -> Response:
    return _Events(await site.scout.run(body))


@routes.post("/api/search")
async def search(site: Site, body: requests.Search) -> Json:
    return await site.scout.search(body)


@routes.post("/api/scout/stop")
async def stop(site: Site) -> Json:
    await site.scout.stop()
    return {"ok": True}


@routes.post("/api/scout/dismiss", dismissed=True)
@routes.post("/api/scout/undismiss", dismissed=False)
async def dismiss(site: Site, body: requests.Dismissal, dismissed: bool) -> Json:
    await (interactions.dismiss if dismissed else interactions.undismiss)(site.db, body.thread_id)
    return {"ok": True}


@routes.get("/api/scout/status")
async def status(site: Site) -> Json:
    return {"ok": True, **await site.scout.status()}


@routes.get("/api/scout/last")
async def last(site: Site) -> Json:
    kept, cooldown = await cards.kept_lists(site.db), await runs.cooldown_seconds(site.db)
    snapshot = {name: kept[0][name] for name in ("savedAt", "agenda", "queries", "threads")} if kept else None
    return {"ok": True, "empty": snapshot is None, "snapshot": snapshot, "cooldownSeconds": cooldown}


@routes.get("/api/scout/log")
async def log(site: Site) -> Json:
    return {"ok": True, "entries": await runs.read_log(site.db)}


@routes.post("/api/scout/log")
async def add_to_log(site: Site, body: requests.LogEntry) -> Json:
    await runs.add_to_log(site.db, body.stage, body.message)
    return await log(site)


@routes.post("/api/interacted")
async def interacted(site: Site, body: requests.Interacted) -> Json:
    return await site.scout.mark_interacted(body)


@routes.get("/api/scout/notes.zip")
async def notes_zip(site: Site) -> Response:
    archive = notes.as_zip(await interactions.oldest_first(site.db))
    return Response(archive, media_type="application/zip", headers=attachment(site, "notes.zip"))


@routes.get("/api/health")
async def configured(site: Site) -> Json:
    settings = site.settings
    parts = {
        "bearerToken": settings.x_bearer_token,
        "model": settings.model,
        "operator": settings.x_operator_username or settings.x_operator_user_id,
        "knowledgeDir": settings.knowledge_dir,
    }
    return {"ok": True, **{name: bool(value) for name, value in parts.items()}}


@routes.get("/api/session/verify")
async def verify(site: Site) -> Json:
    try:
        await site.scout.verify_token()
    except UserError as error:
        return {"ok": False, "error": getattr(error, "cause", "unverified"), "message": explain(error)}
    return {"ok": True, "message": "X accepts the bearer token."}


@routes.get("/scout")
async def show_page(site: Site, request: Request) -> Response:
    return await page(request, "scout.html", settings=site.settings)
