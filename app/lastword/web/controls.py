"""The Controls page, and the JSON routes that show and change the bot's status."""

from collections.abc import Awaitable, Callable

from starlette.requests import Request
from starlette.responses import Response

from lastword.core.errors import BadInput
from lastword.core.formatting import Json
from lastword.core.operators import acting_operator
from lastword.core.policy import Choices
from lastword.operator import choices, controls
from lastword.operator.json_views import status_json
from lastword.results.report import DEFAULT_DAYS, read_report
from lastword.store.database import Database
from lastword.web.console import page
from lastword.web.context import Site
from lastword.web.routes import Body, Routes

routes = Routes()


class _Choice(Body):
    mode: str | None = None
    daily_budget_usd: float | str | None = None


@routes.get("/controls")
async def show_page(request: Request, site: Site) -> Response:
    """With `confirm=auto`, the page shows the record and asks before moving to auto."""
    confirming = request.query_params.get("confirm") == "auto"
    report = await read_report(site.db, DEFAULT_DAYS, site.settings.policy) if confirming else None
    changes = await choices.latest_changes(site.db)
    return await page(request, "controls.html", report=report, changes=changes, max_budget=choices.MAX_BUDGET)


@routes.get("/api/status")
async def status(site: Site) -> Json:
    return status_json(await site.status(), site.settings.console_path)


@routes.post("/api/pause", action=controls.pause)
@routes.post("/api/resume", action=controls.resume)
@routes.post("/api/check", action=controls.check_again)
async def control(site: Site, action: Callable[[Database], Awaitable[None]]) -> Json:
    await action(site.db)
    return await status(site)


@routes.post("/api/controls")
async def choose(site: Site, body: _Choice) -> Json:
    wanted = Choices(
        None if body.mode is None else choices.parse_mode(body.mode),
        None if body.daily_budget_usd is None else choices.parse_budget(body.daily_budget_usd),
    )
    if wanted == Choices():
        raise BadInput("bad_request", "Give mode, daily_budget_usd or both.")
    await choices.choose(site.db, site.settings.policy, wanted, acting_operator() or "The operator")
    return await status(site)
