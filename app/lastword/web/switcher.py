"""What the account switcher shows of each account."""

from dataclasses import dataclass

from lastword.store import inbox, suspensions
from lastword.store.inbox_rows import View
from lastword.store.suspensions import Side
from lastword.web.context import Site

_COUNT_UP_TO = 100


@dataclass(frozen=True)
class AccountSummary:
    handle: str
    name: str
    needs_you: int
    """Counting stops at 100."""
    halted: bool


async def summarize(site: Site) -> AccountSummary:
    counts = await inbox.counts(site.db, _COUNT_UP_TO)
    in_force = await suspensions.in_force(site.db, Side.REPLIES) if site.bot else []
    return AccountSummary(site.handle, site.name, counts[View.NEEDS_YOU], any(each.halt for each in in_force))
