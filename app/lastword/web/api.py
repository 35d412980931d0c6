"""The JSON routes for mentions and their authors. The console's buttons call the same routes."""

from collections.abc import Awaitable, Callable, Collection
from typing import Annotated

from pydantic import Field
from starlette.requests import Request
from starlette.responses import JSONResponse, Response, StreamingResponse

from lastword.core.advice import advice_for
from lastword.core.errors import Declined
from lastword.core.formatting import Json
from lastword.core.length import MAX_LENGTH, weighted_length
from lastword.core.states import UNDER_WAY
from lastword.operator import controls, json_views
from lastword.operator.lists import ListQuery, csv_lines
from lastword.operator.mentions import find_mention, open_mention
from lastword.operator.redrafting import MAX_TOGETHER, stale_offer
from lastword.store import activity, decisions, inbox
from lastword.store.database import Database
from lastword.web.context import Site
from lastword.web.routes import Body, Routes, attachment

routes = Routes()
_Decision = Callable[[Database, Collection[str], decisions.Versions | None], Awaitable[list[str]]]
_PostId = Annotated[str, Field(pattern=r"^\w{1,40}$")]


class _Edit(Body):
    text: str | None = None
    version: int | None = None


class _Reply(_Edit):
    override_cap: bool = False


class _Draft(Body):
    hint: str = Field("", max_length=1000)
    version: int | None = None


class _Text(Body):
    text: str


class _Many(Body):
    post_ids: list[_PostId] = Field(max_length=1000)
    versions: dict[_PostId, Annotated[int, Field(ge=0, lt=2**31)]] | None = None


class _StaleDrafts(Body):
    post_ids: list[str] = Field(max_length=MAX_TOGETHER)


@routes.get("/api/engagements")
async def list_engagements(request: Request, site: Site) -> Json:
    query = ListQuery.of(request.query_params)
    return json_views.page_json(await inbox.page(site.db, query.filter, query.cursor, query.limit))


@routes.get("/api/engagements.csv")
async def export_engagements(request: Request, site: Site) -> Response:
    lines = csv_lines(site.db, ListQuery.of(request.query_params).filter)
    return StreamingResponse(lines, media_type="text/csv", headers=attachment(site, "engagements.csv"))


@routes.get("/api/engagements/{post_id}")
async def show(site: Site, post_id: str) -> Json:
    return json_views.detail_json(await open_mention(site.db, post_id))


async def _after_action(site: Site, post_id: str) -> Response:
    """Shows the mention, with the status 202 if the action is still on its way."""
    detail = await open_mention(site.db, post_id)
    pending = detail.item.status in UNDER_WAY or detail.item.retracting
    return JSONResponse(json_views.detail_json(detail), 202 if pending else 200)


@routes.post("/api/engagements/{post_id}/reply")
async def reply(site: Site, post_id: str, body: _Reply) -> Response:
    await site.running_bot.actions.reply(post_id, body.text, override_cap=body.override_cap, version=body.version)
    return await _after_action(site, post_id)


@routes.post("/api/engagements/{post_id}/draft")
async def draft(site: Site, post_id: str, body: _Draft) -> Response:
    await site.running_bot.redrafter.redraft(post_id, body.hint, version=body.version)
    return await _after_action(site, post_id)


@routes.post("/api/engagements/{post_id}/retract")
async def retract(site: Site, post_id: str, body: _Edit) -> Response:
    await site.running_bot.actions.retract(post_id, body.text, version=body.version)
    return await _after_action(site, post_id)


@routes.post("/api/engagements/{post_id}/reread")
async def reread(site: Site, post_id: str) -> Response:
    await site.running_bot.actions.reread(post_id)
    return await _after_action(site, post_id)


@routes.post("/api/engagements/{post_id}/retry")
async def retry(site: Site, post_id: str) -> Response:
    await controls.retry(site.db, post_id)
    return await _after_action(site, post_id)


@routes.post("/api/engagements/{post_id}/reject", decide=decisions.reject)
@routes.post("/api/engagements/{post_id}/unreject", decide=decisions.unreject)
@routes.post("/api/engagements/{post_id}/review", decide=decisions.mark_reviewed)
@routes.post("/api/engagements/{post_id}/unreview", decide=decisions.unmark_reviewed)
async def decide_one(site: Site, post_id: str, decide: _Decision) -> Response:
    item = await find_mention(site.db, post_id)
    if not await decide(site.db, [item.post_id], None):
        raise Declined("wrong_status", f"That cannot be done to a mention that is {item.status}.")
    return await _after_action(site, post_id)


@routes.post("/api/engagements/reject", decide=decisions.reject)
@routes.post("/api/engagements/unreject", decide=decisions.unreject)
@routes.post("/api/engagements/review", decide=decisions.mark_reviewed)
@routes.post("/api/engagements/unreview", decide=decisions.unmark_reviewed)
async def decide_many(site: Site, body: _Many, decide: _Decision) -> Json:
    changed = await decide(site.db, body.post_ids, body.versions)
    return {"changed": changed, "unchanged": sorted(set(body.post_ids) - set(changed))}


@routes.get("/api/stale-drafts")
async def price_stale_drafts(site: Site) -> Json:
    offer = await stale_offer(site.db)
    return {"count": offer.count, "post_ids": offer.post_ids, "estimated_usd": float(offer.usd)}


@routes.post("/api/stale-drafts/redraft")
async def redraft_stale_drafts(site: Site, body: _StaleDrafts) -> Json:
    problems = await site.running_bot.redrafter.redraft_stale(body.post_ids)
    changed = sorted(set(body.post_ids) - set(problems))
    summary = " ".join([f"{len(changed)} redrafted and held.", *sorted(set(problems.values()))[:3]])
    summary = advice_for(site.settings.further_account, summary)
    return {"changed": changed, "unchanged": sorted(problems), "problems": problems, "summary": summary}


@routes.post("/api/authors/{author}/block", blocked=True)
@routes.post("/api/authors/{author}/unblock", blocked=False)
async def block(site: Site, author: str, blocked: bool) -> Json:
    ids, held = await controls.set_blocked(site.db, author, blocked=blocked)
    return {"author_ids": ids, "blocked": blocked, "held": held}


@routes.post("/api/authors/{author}/prioritize", priority=True)
@routes.post("/api/authors/{author}/deprioritize", priority=False)
async def prioritize(site: Site, author: str, priority: bool) -> Json:
    return {"author_ids": await controls.set_priority(site.db, author, priority=priority), "priority": priority}


@routes.post("/api/authors/{author}/hand-back")
async def hand_back(site: Site, author: str) -> Json:
    return {"author_ids": await controls.hand_back(site.db, author), "with_person": False}


@routes.post("/api/conversations/{conversation_id}/mute", muted=True)
@routes.post("/api/conversations/{conversation_id}/unmute", muted=False)
async def mute(site: Site, conversation_id: str, muted: bool) -> Json:
    held = await controls.set_muted(site.db, conversation_id, muted=muted)
    return {"conversation_id": conversation_id, "muted": muted, "held": held}


@routes.get("/api/overview")
async def overview(site: Site) -> Json:
    counts = json_views.counts_json(await inbox.counts(site.db))
    return {"counts": counts, **json_views.activity_json(await activity.recent(site.db))}


@routes.post("/api/length")
async def length(body: _Text) -> Json:
    return {"length": weighted_length(body.text.strip()), "limit": MAX_LENGTH}
