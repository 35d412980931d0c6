"""The operator's JSON API. The console's buttons call the same routes."""

from collections.abc import Awaitable, Callable, Collection
from functools import partial
from typing import Annotated

from pydantic import Field
from starlette.requests import Request
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.routing import Route

from lastword.core.errors import Declined
from lastword.core.length import MAX_LENGTH, weighted_length
from lastword.core.states import UNDER_WAY
from lastword.operator import controls, export, json_views
from lastword.operator.filters import ListQuery
from lastword.operator.mentions import find_mention, open_mention
from lastword.operator.status import read_status
from lastword.store import activity, decisions, inbox
from lastword.store.database import Database
from lastword.web.bodies import Body, post
from lastword.web.context import site_of

Bulk = Callable[[Database, Collection[str], decisions.Versions | None], Awaitable[list[str]]]
_PostId = Annotated[str, Field(pattern=r"^\w{1,40}$")]


class _Reply(Body):
    text: str | None = None
    override_cap: bool = False
    version: int | None = None


class _Retraction(Body):
    text: str | None = None
    version: int | None = None


class _Draft(Body):
    hint: str = Field("", max_length=1000)
    version: int | None = None


class _Text(Body):
    text: str


class _Many(Body):
    post_ids: list[_PostId] = Field(max_length=1000)
    versions: dict[_PostId, Annotated[int, Field(ge=0, lt=2**31)]] | None = None


async def list_engagements(request: Request) -> Response:
    query = ListQuery.of(request.query_params)
    page = await inbox.page(site_of(request).db, query.filter, query.cursor, query.limit)
    return JSONResponse(json_views.page_json(page))


async def export_engagements(request: Request) -> Response:
    lines = export.as_csv(site_of(request).db, ListQuery.of(request.query_params).filter)
    headers = {"Content-Disposition": 'attachment; filename="engagements.csv"'}
    return StreamingResponse(lines, media_type="text/csv", headers=headers)


async def show(request: Request) -> Response:
    """After an action, 202 says that the mention is still on its way."""
    detail = await open_mention(site_of(request).db, request.path_params["post_id"])
    pending = request.method == "POST" and (detail.item.status in UNDER_WAY or detail.item.retracting)
    return JSONResponse(json_views.detail_json(detail), 202 if pending else 200)


async def reply(request: Request) -> Response:
    body, actions = await _Reply.of(request), site_of(request).running_bot.actions
    await actions.reply(request.path_params["post_id"], body.text, override_cap=body.override_cap, version=body.version)
    return await show(request)


async def draft(request: Request) -> Response:
    body, redrafter = await _Draft.of(request), site_of(request).running_bot.redrafter
    await redrafter.redraft(request.path_params["post_id"], body.hint, version=body.version)
    return await show(request)


async def retract(request: Request) -> Response:
    body, actions = await _Retraction.of(request), site_of(request).running_bot.actions
    await actions.retract(request.path_params["post_id"], body.text, version=body.version)
    return await show(request)


async def reread(request: Request) -> Response:
    await site_of(request).running_bot.actions.reread(request.path_params["post_id"])
    return await show(request)


async def retry(request: Request) -> Response:
    await controls.retry(site_of(request).db, request.path_params["post_id"])
    return await show(request)


async def to_one(action: Bulk, request: Request) -> Response:
    item = await find_mention(site_of(request).db, request.path_params["post_id"])
    if not await action(site_of(request).db, [item.post_id], None):
        raise Declined("wrong_status", f"That cannot be done to a mention that is {item.status}.")
    return await show(request)


async def to_many(action: Bulk, request: Request) -> Response:
    body = await _Many.of(request)
    changed = await action(site_of(request).db, body.post_ids, body.versions)
    return JSONResponse({"changed": changed, "unchanged": sorted(set(body.post_ids) - set(changed))})


async def block(blocked: bool, request: Request) -> Response:
    ids, held = await controls.set_blocked(site_of(request).db, request.path_params["author"], blocked=blocked)
    return JSONResponse({"author_ids": ids, "blocked": blocked, "held": held})


async def prioritize(priority: bool, request: Request) -> Response:
    ids = await controls.set_priority(site_of(request).db, request.path_params["author"], priority=priority)
    return JSONResponse({"author_ids": ids, "priority": priority})


async def hand_back(request: Request) -> Response:
    ids = await controls.hand_back(site_of(request).db, request.path_params["author"])
    return JSONResponse({"author_ids": ids, "with_person": False})


async def mute(muted: bool, request: Request) -> Response:
    conversation_id = request.path_params["conversation_id"]
    held = await controls.set_muted(site_of(request).db, conversation_id, muted=muted)
    return JSONResponse({"conversation_id": conversation_id, "muted": muted, "held": held})


async def status(request: Request) -> Response:
    site = site_of(request)
    return JSONResponse(
        json_views.status_json(await read_status(site.db, site.settings.policy), site.settings.console_path)
    )


async def control(action: Callable[[Database], Awaitable[None]], request: Request) -> Response:
    await action(site_of(request).db)
    return await status(request)


async def overview(request: Request) -> Response:
    db = site_of(request).db
    return JSONResponse(
        {
            "counts": json_views.counts_json(await inbox.counts(db)),
            **json_views.activity_json(await activity.recent(db)),
        }
    )


async def length(request: Request) -> Response:
    return JSONResponse({"length": weighted_length((await _Text.of(request)).text.strip()), "limit": MAX_LENGTH})


ROUTES = [
    Route("/api/engagements", list_engagements),
    Route("/api/engagements.csv", export_engagements),
    post("/api/engagements/reject", partial(to_many, decisions.reject)),
    post("/api/engagements/review", partial(to_many, decisions.mark_reviewed)),
    post("/api/engagements/unreject", partial(to_many, decisions.unreject)),
    post("/api/engagements/unreview", partial(to_many, decisions.unmark_reviewed)),
    Route("/api/engagements/{post_id}", show),
    post("/api/engagements/{post_id}/reply", reply),
    post("/api/engagements/{post_id}/draft", draft),
    post("/api/engagements/{post_id}/reject", partial(to_one, decisions.reject)),
    post("/api/engagements/{post_id}/review", partial(to_one, decisions.mark_reviewed)),
    post("/api/engagements/{post_id}/unreject", partial(to_one, decisions.unreject)),
    post("/api/engagements/{post_id}/unreview", partial(to_one, decisions.unmark_reviewed)),
    post("/api/engagements/{post_id}/retry", retry),
    post("/api/engagements/{post_id}/reread", reread),
    post("/api/engagements/{post_id}/retract", retract),
    post("/api/authors/{author}/hand-back", hand_back),
    post("/api/authors/{author}/prioritize", partial(prioritize, True)),
    post("/api/authors/{author}/deprioritize", partial(prioritize, False)),
    post("/api/authors/{author}/block", partial(block, True)),
    post("/api/authors/{author}/unblock", partial(block, False)),
    post("/api/conversations/{conversation_id}/mute", partial(mute, True)),
    post("/api/conversations/{conversation_id}/unmute", partial(mute, False)),
    Route("/api/status", status),
    post("/api/pause", partial(control, controls.pause)),
    post("/api/resume", partial(control, controls.resume)),
    post("/api/check", partial(control, controls.check_again)),
    Route("/api/overview", overview),
    post("/api/length", length),
]
