"""The Lessons page and its JSON routes. Every route answers with the lessons as they now are."""

from collections.abc import Awaitable, Callable
from dataclasses import asdict

from starlette.requests import Request
from starlette.responses import Response

from lastword.core.formatting import Json
from lastword.lessons import service
from lastword.lessons.proposer import MAX_CHARS
from lastword.store.database import Database
from lastword.web.console import page
from lastword.web.context import Site
from lastword.web.routes import Body, Routes

routes = Routes()


class _Acceptance(Body):
    text: str | None = None


async def page_context(db: Database) -> dict[str, object]:
    return {"lessons": await service.listing(db), "limit": service.MAX_ACCEPTED, "max_chars": MAX_CHARS}


@routes.get("/lessons")
async def show_page(request: Request, site: Site) -> Response:
    return await page(request, "lessons.html", **await page_context(site.db))


@routes.get("/api/lessons")
async def list_lessons(site: Site) -> Json:
    return asdict(await service.listing(site.db))


@routes.post("/api/lessons/propose")
async def propose(site: Site) -> Json:
    await service.propose(site.db, site.running_bot.proposer.current, site.settings.policy)
    return await list_lessons(site)


@routes.post("/api/lessons/{lesson_id:int}/accept")
async def accept(site: Site, lesson_id: int, body: _Acceptance) -> Json:
    await service.accept(site.db, lesson_id, body.text)
    return await list_lessons(site)


@routes.post("/api/lessons/{lesson_id:int}/drop", action=service.drop)
@routes.post("/api/lessons/{lesson_id:int}/remove", action=service.remove)
async def discard(site: Site, lesson_id: int, action: Callable[[Database, int], Awaitable[None]]) -> Json:
    await action(site.db, lesson_id)
    return await list_lessons(site)
