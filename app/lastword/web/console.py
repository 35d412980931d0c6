"""The console's pages. They only read; their buttons call the JSON API."""

import asyncio
from typing import Any

from starlette.requests import Request
from starlette.responses import Response

from lastword.core.labels import Kind
from lastword.core.states import Reason, Status
from lastword.operator.mentions import open_mention
from lastword.operator.redrafting import stale_offer
from lastword.setup.remaining_steps import remaining_steps
from lastword.setup.webhook import registrar_for
from lastword.store import activity, decisions, engagements, inbox, inbox_rows
from lastword.store.database import Database
from lastword.store.inbox_rows import View
from lastword.web.context import Site, site_of
from lastword.web.filter_form import FilterForm
from lastword.web.rendering import render
from lastword.web.routes import Routes
from lastword.web.switcher import account_summaries

routes = Routes()
_COUNT_UP_TO = 10_000
_MATCHES_UP_TO = 1000


async def page(request: Request, template: str, /, **context: Any) -> Response:
    """Renders a signed-in page with what its banners and its account switcher need."""
    summaries = await account_summaries(request)
    return render(request, template, bot_status=await site_of(request).status(), summaries=summaries, **context)


async def _show_companions(request: Request, site: Site) -> Response:
    """With replies off, this page takes the place of the overview, and of an inbox that was not asked for by view."""
    return await page(
        request,
        "companions.html",
        scout=await site.scout.status(),
        counts=await inbox.counts(site.db, _COUNT_UP_TO),
        held=(await inbox.page(site.db, inbox.Filter(View.NEEDS_YOU), limit=5)).items,
        settings=site.settings,
        reads_account=site.credentials.user is not None,
    )


@routes.get("/")
async def show_inbox(request: Request, site: Site) -> Response:
    """`also` names the rows that the page's script has just acted on, wherever they now belong."""
    if not (site.bot or request.query_params):
        return await _show_companions(request, site)
    db, parameters = site.db, dict(request.query_params)
    also = [post_id for post_id in parameters.pop("also", "").split(",") if post_id.isalnum()]
    form = FilterForm.of(parameters)
    (found, matches), counts = await asyncio.gather(_search(db, form), inbox.counts(db, _COUNT_UP_TO))
    # A later page that has been cleared would claim that nothing is left, so the first is shown in its place.
    if instead_of_empty := form.query.cursor is not None and not (found.items or form.problem):
        form = FilterForm.of(parameters | {"cursor": ""})
        found, matches = await _search(db, form)
    response = await page(
        request,
        "inbox.html",
        form=form,
        query=form.query,
        filtered=form.filtered,
        link=form.link,
        page=found,
        instead_of_empty=instead_of_empty,
        acted_on=await inbox_rows.by_id(db, also) if also else [],
        stale=await stale_offer(db) if site.bot else None,
        steps=await remaining_steps(db, site.settings, site.bot.facts) if site.bot else [],
        matches=matches,
        match_limit=_MATCHES_UP_TO,
        counts=counts,
        count_limit=_COUNT_UP_TO,
        statuses=list(Status),
        reasons=sorted(Reason),
        kinds=sorted(Kind),
    )
    response.status_code = form.status_code
    return response


async def _search(db: Database, form: FilterForm) -> tuple[inbox.Page, int | None]:
    """A page of rows and, if they are filtered, how many match in all."""
    # Rows that ignored a bad filter would look like its matches, and could be rejected as such.
    if form.problem:
        return inbox.Page([], None), None
    query = form.query
    found = await inbox.page(db, query.filter, query.cursor, query.limit)
    if not form.filtered:
        return found, None
    is_whole = query.cursor is None and found.next is None
    return found, len(found.items) if is_whole else await inbox.count_matches(db, query.filter, _MATCHES_UP_TO)


@routes.get("/engagements/{post_id}")
async def show_engagement(request: Request, site: Site, post_id: str) -> Response:
    db = site.db
    detail = await open_mention(db, post_id)
    item = detail.item
    by_author = item.author and await decisions.count_held(db, engagements.by_author(item.author.id))
    here = item.conversation_id and await decisions.count_held(db, engagements.in_conversation(item.conversation_id))
    return await page(request, "engagement.html", detail=detail, held_by_author=by_author, held_in_conversation=here)


@routes.get("/overview")
async def show_overview(request: Request, site: Site) -> Response:
    if not site.bot:
        return await _show_companions(request, site)
    registrar = registrar_for(site.settings, site.credentials, site.db)
    recent, counts = await asyncio.gather(activity.recent(site.db), inbox.counts(site.db, _COUNT_UP_TO))
    webhook = registrar and await registrar.recent_status(site.db)
    return await page(request, "overview.html", activity=recent, counts=counts, webhook=webhook)
