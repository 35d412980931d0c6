"""The operator's JSON API."""

from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from lastword.replies import reading, switches, views
from lastword.store import inbox
from lastword.web.context import site_of
from lastword.web.queries import ListQuery


async def list_engagements(request: Request) -> Response:
    query = ListQuery.of(request)
    return JSONResponse(views.page_json(await inbox.page(site_of(request).db, query.filter, query.cursor, query.limit)))


async def show_engagement(request: Request) -> Response:
    return JSONResponse(views.dossier_json(await reading.dossier(site_of(request).db, request.path_params["post_id"])))


async def status(request: Request) -> Response:
    site = site_of(request)
    return JSONResponse(views.condition_json(await reading.condition(site.db, site.settings.policy)))


async def pause(request: Request) -> Response:
    await switches.pause(site_of(request).db)
    return await status(request)


async def resume(request: Request) -> Response:
    await switches.resume(site_of(request).db)
    return await status(request)


ROUTES = [
    Route("/api/engagements", list_engagements),
    Route("/api/engagements/{post_id}", show_engagement),
    Route("/api/status", status),
    Route("/api/pause", pause, methods=["POST"]),
    Route("/api/resume", resume, methods=["POST"]),
]
