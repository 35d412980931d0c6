"""The Results page and its JSON."""

from starlette.requests import Request
from starlette.responses import Response

from lastword.core.formatting import Json
from lastword.results.report import MAX_DAYS, Report, parse_days, read_report, report_json
from lastword.web.console import page
from lastword.web.context import Site
from lastword.web.routes import Routes

routes = Routes()


async def _report(request: Request, site: Site) -> Report:
    return await read_report(site.db, parse_days(request.query_params.get("days", "")), site.settings.policy)


@routes.get("/results")
async def show_page(request: Request, site: Site) -> Response:
    return await page(request, "results.html", report=await _report(request, site), max_days=MAX_DAYS)


@routes.get("/api/report")
async def show_report(request: Request, site: Site) -> Json:
    return report_json(await _report(request, site))
