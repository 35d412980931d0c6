"""The console's pages. They only read; their buttons call the JSON API."""

import asyncio
from typing import Any
from urllib.parse import urlencode

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from lastword.core.states import Reason
from lastword.operator.filters import ListQuery
from lastword.operator.mentions import read_detail
from lastword.operator.status import read_status
from lastword.setup.webhook import registrar_for
from lastword.store import activity, inbox
from lastword.store.inbox import View
from lastword.web.context import site_of
from lastword.web.rendering import render

_COUNT_UP_TO = 10_000


async def page(request: Request, template: str, **context: Any) -> Response:
    """Render a signed-in page with the bot's status, which the banners on every such page need."""
    site = site_of(request)
    return render(request, template, bot_status=await read_status(site.db, site.settings.policy), **context)


async def show_inbox(request: Request) -> Response:
    db = site_of(request).db
    narrowed = any(request.query_params.get(name) for name in ("status", "reason"))
    query = ListQuery.of({"view": View.ALL if narrowed else View.NEEDS_YOU, **request.query_params})
    filters = query.model_dump(mode="json", exclude_defaults=True, exclude={"cursor"})
    found, counts = await asyncio.gather(
        inbox.page(db, query.filter, query.cursor, query.limit), inbox.counts(db, _COUNT_UP_TO)
    )
    return await page(
        request,
        "inbox.html",
        query=query,
        filtered=bool(filters.keys() - {"view", "limit"}),
        link=lambda **changes: "?" + urlencode(filters | changes),
        page=found,
        counts=counts,
        count_limit=_COUNT_UP_TO,
        reasons=sorted(Reason),
    )


async def show_engagement(request: Request) -> Response:
    detail = await read_detail(site_of(request).db, request.path_params["post_id"])
    return await page(request, "engagement.html", detail=detail)


async def show_overview(request: Request) -> Response:
    site = site_of(request)
    registrar = registrar_for(site.settings, site.credentials, site.db)
    recent, counts = await asyncio.gather(activity.recent(site.db), inbox.counts(site.db, _COUNT_UP_TO))
    webhook = registrar and await registrar.recent_status(site.db)
    return await page(request, "overview.html", activity=recent, counts=counts, webhook=webhook)


ROUTES = [Route("/", show_inbox), Route("/engagements/{post_id}", show_engagement), Route("/overview", show_overview)]
