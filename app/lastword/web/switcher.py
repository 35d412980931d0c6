"""What the account switcher shows."""

from starlette.requests import Request

from lastword.store import inbox, suspensions
from lastword.store.inbox_rows import View
from lastword.store.suspensions import Side
from lastword.web.context import Site, sites_of

_COUNT_UP_TO = 100


async def account_summaries(request: Request) -> list[dict[str, object]]:
    """There are none if there is only one account, or for someone who has not signed in."""
    sites = sites_of(request)
    return [await _summarize(each) for each in sites] if sites[1:] and hasattr(request.state, "operator") else []


async def _summarize(site: Site) -> dict[str, object]:
    needs_you = (await inbox.counts(site.db, _COUNT_UP_TO))[View.NEEDS_YOU]
    in_force = await suspensions.in_force(site.db, Side.REPLIES) if site.bot else []
    halted = any(each.halt for each in in_force)
    return {"handle": site.handle, "name": site.name, "needs_you": needs_you, "halted": halted}
