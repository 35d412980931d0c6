"""The Controls page and its JSON route."""

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from lastword.core.errors import BadInput
from lastword.core.operators import acting_operator
from lastword.core.policy import Choices
from lastword.operator import choices
from lastword.results.report import DEFAULT_DAYS, read_report
from lastword.web import api
from lastword.web.bodies import Body, post
from lastword.web.console import page
from lastword.web.context import site_of


class _Choice(Body):
    mode: str | None = None
    daily_budget_usd: float | str | None = None


async def show_page(request: Request) -> Response:
    """With `confirm=auto`, the page shows the record and asks before moving to auto."""
    db, policy = site_of(request).db, site_of(request).settings.policy
    report = await read_report(db, DEFAULT_DAYS, policy) if request.query_params.get("confirm") == "auto" else None
    changes = await choices.latest_changes(db)
    return await page(request, "controls.html", report=report, changes=changes, max_budget=choices.MAX_BUDGET)


async def choose(request: Request) -> Response:
    site, body = site_of(request), await _Choice.of(request)
    wanted = Choices(
        None if body.mode is None else choices.parse_mode(body.mode),
        None if body.daily_budget_usd is None else choices.parse_budget(body.daily_budget_usd),
    )
    if wanted == Choices():
        raise BadInput("bad_request", "Give mode, daily_budget_usd or both.")
    await choices.choose(site.db, site.settings.policy, wanted, acting_operator() or "The operator")
    return await api.status(request)


ROUTES = [Route("/controls", show_page), post("/api/controls", choose)]
