"""The routes that price and redraft the held stale drafts."""

from pydantic import Field
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from lastword.operator.redrafting import MAX_TOGETHER, stale_offer
from lastword.web.bodies import Body, post
from lastword.web.context import site_of


class _Chosen(Body):
    post_ids: list[str] = Field(max_length=MAX_TOGETHER)


async def show_offer(request: Request) -> Response:
    offer = await stale_offer(site_of(request).db)
    return JSONResponse({"count": offer.count, "post_ids": offer.post_ids, "estimated_usd": float(offer.usd)})


async def redraft(request: Request) -> Response:
    post_ids = (await _Chosen.of(request)).post_ids
    problems = await site_of(request).running_bot.redrafter.redraft_stale(post_ids)
    changed = sorted(set(post_ids) - set(problems))
    summary = " ".join([f"{len(changed)} redrafted and held.", *sorted(set(problems.values()))[:3]])
    return JSONResponse({"changed": changed, "unchanged": sorted(problems), "problems": problems, "summary": summary})


ROUTES = [Route("/api/stale-drafts", show_offer), post("/api/stale-drafts/redraft", redraft)]
