"""The Posts page and its JSON routes. A post is cancelled by rejecting it, like any other row."""

from datetime import datetime

from pydantic import Field
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from lastword.core.errors import BadInput, NotFound
from lastword.core.formatting import Json
from lastword.core.own_posts import due_time
from lastword.core.states import UNDER_WAY
from lastword.operator.composing import DEFAULT_DRAFTS, MAX_DRAFTS, compose_drafts, hold_draft
from lastword.operator.json_views import item_json
from lastword.operator.mentions import find_mention
from lastword.store import inbox_rows
from lastword.web.console import page
from lastword.web.context import Site
from lastword.web.routes import Body, Routes

routes = Routes()


class _New(Body):
    text: str
    at: str | None = None


class _Edit(Body):
    text: str | None = None
    at: str | None = None
    version: int | None = None


class _Topic(Body):
    topic: str
    count: int = Field(DEFAULT_DRAFTS, ge=1, le=MAX_DRAFTS)


@routes.get("/posts")
async def show_page(request: Request, site: Site) -> Response:
    waiting = await inbox_rows.waiting_standalone_posts(site.db)
    return await page(request, "posts.html", waiting=waiting, zone=site.settings.owner_zone)


@routes.get("/api/posts")
async def list_waiting(site: Site) -> Json:
    return {"items": list(map(item_json, await inbox_rows.waiting_standalone_posts(site.db)))}


@routes.post("/api/posts")
async def create(site: Site, body: _New) -> Response:
    return await _answer(site, await site.running_bot.actions.post_standalone(body.text, at=await _due(site, body.at)))


@routes.post("/api/posts/drafts")
async def ask_for_drafts(site: Site, body: _Topic) -> Json:
    drafter, items, declined = site.running_bot.drafter.current, [], []
    async for draft in compose_drafts(site.db, drafter, body.topic, body.count, site.settings.policy):
        if draft.text:
            items.append(item_json(await find_mention(site.db, await hold_draft(site.db, draft))))
        else:
            declined.append(draft.note)
    return {"items": items, "declined": declined}


@routes.post("/api/posts/{post_id}")
async def edit(site: Site, post_id: str, body: _Edit) -> Response:
    item = await find_mention(site.db, post_id)
    if item.author:
        raise NotFound("standalone post", item.post_id)
    if body.at is None and (body.text is None or item.status not in UNDER_WAY):
        raise BadInput("bad_request", 'Say when it should go out, with "at": a time, or "now".')
    version = item.version if body.version is None else body.version
    await site.running_bot.actions.reply(item.post_id, body.text, version=version, at=await _due(site, body.at))
    return await _answer(site, item.post_id)


async def _due(site: Site, at: str | None) -> datetime | None:
    return None if at is None else due_time(at, site.settings.owner_zone, await site.db.now())


async def _answer(site: Site, post_id: str) -> Response:
    item = await find_mention(site.db, post_id)
    return JSONResponse(item_json(item), 202 if item.status in UNDER_WAY else 200)
