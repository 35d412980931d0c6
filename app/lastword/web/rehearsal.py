"""The Rehearsal page and its JSON routes. A step is only asked for here: the running bot's scheduler runs it."""

from decimal import Decimal
from typing import Annotated

from pydantic import Field
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response

from lastword.core.errors import Declined
from lastword.core.formatting import Json
from lastword.operator.case_export import rehearsed_case
from lastword.web.console import page
from lastword.web.context import Site
from lastword.web.routes import Body, Routes, attachment
from lastword.writing.trying.rehearsal import files, history, run
from lastword.writing.trying.rehearsal.estimate import estimate
from lastword.writing.trying.rehearsal.report import read_report

routes = Routes()
_PAGE_SIZE = 50


class _Reading(Body):
    days: Annotated[int, Field(ge=1, le=history.MAX_DAYS)] = history.DEFAULT_DAYS
    fresh: bool = False


class _Drafting(Body):
    continuing: bool = False


class _Agreement(_Drafting):
    max_usd: Annotated[float, Field(gt=0, le=10_000)]


@routes.get("/rehearsal")
async def show_page(request: Request, site: Site) -> Response:
    report, skip = await read_report(site.db), request.query_params.get("skip", "")
    start = int(skip[:6]) if skip.isdecimal() else 0
    return await page(
        request,
        "rehearsal.html",
        report=report,
        start=start,
        page_size=_PAGE_SIZE,
        default_days=history.DEFAULT_DAYS,
        max_days=history.MAX_DAYS,
        reading_price=history.READING_PRICE,
        reading_limit=history.most_that_reading_costs(history.REACH),
        max_mentions=files.MAX_MENTIONS,
        max_bytes=files.MAX_BYTES,
    )


@routes.get("/api/rehearsal")
async def show(site: Site) -> Json:
    return (await read_report(site.db)).to_json()


@routes.post("/api/rehearsal/read")
async def read_from_x(site: Site, body: _Reading) -> Response:
    db = site.running_bot.db
    if not body.fresh and (bought := await history.already_bought(db, body.days, history.REACH)):
        await run.choose(db, bought)
        return JSONResponse({"reading": False})
    await run.ask_to_read(db, body.days, history.REACH, history.most_that_reading_costs(history.REACH), in_console=True)
    return JSONResponse({"reading": True}, 202)


@routes.post("/api/rehearsal/file", max_bytes=files.MAX_BYTES)
async def upload(request: Request, site: Site) -> Json:
    await run.choose_file(site.db, request.query_params.get("name", "The file"), await request.body())
    return await show(site)


@routes.post("/api/rehearsal/estimate")
async def price(site: Site, body: _Drafting) -> Json:
    bots = (await site.running_bot.load_rehearsal()).bots
    expected = await estimate(site.db, bots, await run.to_draft(site.db, continuing=body.continuing))
    if not expected.mentions:
        raise Declined("no_mentions", "There are no mentions to rehearse. Read some from X, or upload a file.")
    amounts = {"estimate_usd": float(expected.usd), "max_usd": float(expected.allowance)}
    return amounts | {"summary": expected.offer(expected.allowance)}


@routes.post("/api/rehearsal/start")
async def start(site: Site, body: _Agreement) -> Response:
    db = site.running_bot.db
    await run.ask_to_draft(db, Decimal(str(body.max_usd)), continuing=body.continuing, in_console=True)
    return JSONResponse({}, 202)


@routes.post("/api/rehearsal/stop")
async def stop(site: Site) -> Json:
    await run.stop(site.db)
    return {}


@routes.get("/api/rehearsal/cases/{id}")
async def download_case(site: Site, id: str) -> Response:
    case = await rehearsed_case(site.db, id, site.settings.x_handle or "lastword", None)
    return PlainTextResponse(case, headers=attachment(site, "case.toml"))
