"""The Notices page and its JSON routes."""

from starlette.requests import Request
from starlette.responses import Response

from lastword.core.formatting import Json
from lastword.core.notices import DEFAULT_HOURS, MAX_CHARS, MAX_HOURS
from lastword.knowledge.notices import edit_notice, end_notice, open_notice
from lastword.operator.json_views import notice_json
from lastword.store import notices
from lastword.web.console import page
from lastword.web.context import Site
from lastword.web.routes import Body, Routes

routes = Routes()


class _Opening(Body):
    text: str
    hours: float = DEFAULT_HOURS
    serious: bool = False


class _Edit(Body):
    text: str | None = None
    hours: float | None = None
    serious: bool | None = None


@routes.get("/notices")
async def show_page(request: Request, site: Site) -> Response:
    return await page(
        request,
        "notices.html",
        changes=await notices.latest_changes(site.db),
        reply_limit=site.settings.notice_reply_limit,
        default_hours=DEFAULT_HOURS,
        max_hours=MAX_HOURS,
        max_chars=MAX_CHARS,
    )


@routes.get("/api/notices")
async def list_open(site: Site) -> Json:
    return {"items": list(map(notice_json, await notices.open_notices(site.db)))}


@routes.post("/api/notices")
async def open_one(site: Site, body: _Opening) -> Json:
    return notice_json(await open_notice(site.db, body.text, body.hours, serious=body.serious))


@routes.post("/api/notices/{id:int}")
async def edit(site: Site, id: int, body: _Edit) -> Json:
    return notice_json(await edit_notice(site.db, id, body.text, body.hours, serious=body.serious))


@routes.post("/api/notices/{id:int}/end")
async def end(site: Site, id: int) -> Json:
    return notice_json(await end_notice(site.db, id))
