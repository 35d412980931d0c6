"""How the bot is doing. The API, `lastword status`, banners, metrics and alerts all read it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal
from enum import StrEnum

from lastword.core.costs import Budget
from lastword.core.formatting import counted, day_and_time, span
from lastword.core.health import INBOUND, Link, worker_is_silent
from lastword.core.policy import Policy
from lastword.core.states import Mode, Reason
from lastword.store import health, ledger, queue, snapshots, suspensions
from lastword.store.database import Database
from lastword.store.health import LinkRecord
from lastword.store.queue import WaitingGroup
from lastword.store.suspensions import Side, Suspension

_RECENTLY = timedelta(minutes=2)
_NAMES = {
    Link.EVENTS: "Events from X",
    Link.POLL: "The mentions poll",
    Link.READS: "Reading from X",
    Link.TIMELINE: "Reading our timeline",
    Link.POSTING: "Posting to X",
    Link.MODEL: "The model",
    Link.CHECKER: "The checker",
    Link.FILES: "Prompts and facts",
    Link.DATABASE: "The database",
    Link.WORKER: "The worker",
}


class LinkState(StrEnum):
    OK = "ok"
    UNUSED = "unused"
    """It has neither worked nor failed yet, or it is turned off."""
    FAILING = "failing"
    HALTED = "halted"
    RATE_LIMITED = "rate_limited"


@dataclass(frozen=True, slots=True)
class LinkStatus:
    link: Link
    state: LinkState
    worked_at: datetime | None
    said: str | None
    """What it said when it last failed, even if it has worked since."""
    since: datetime | None = None
    """When its present fault began."""
    waiting: int = 0
    """How many mentions wait for it."""
    until: datetime | None = None
    """When a rate limit ends, or when it is next tried."""

    @property
    def name(self) -> str:
        return _NAMES[self.link]

    @property
    def needs_attention(self) -> bool:
        """One failed request is no outage if the mention that made it has ended and nothing else waits."""
        if self.state is LinkState.FAILING:
            return self.waiting > 0 or self.link in (*INBOUND, Link.FILES, Link.WORKER)
        return self.state in (LinkState.HALTED, LinkState.RATE_LIMITED)

    @property
    def problem(self) -> str:
        if self.state is LinkState.RATE_LIMITED and self.until:
            return f"rate-limited until {day_and_time(self.until)}"
        return f"{self.state} since {day_and_time(self.since)}" if self.since else self.state

    @property
    def headline(self) -> str:
        return f"{self.name}: {self.problem}."


@dataclass(frozen=True, slots=True)
class BotStatus:
    now: datetime
    mode: Mode
    paused: bool
    links: dict[Link, LinkStatus]
    suspensions: list[Suspension]
    spent: dict[Budget, Decimal]
    budget: Decimal
    bot_budget: Decimal
    max_age: timedelta
    waiting: int
    first_too_old_at: datetime | None
    """When the oldest waiting mention will be skipped as too old."""

    @property
    def over_budget(self) -> bool:
        return self.spent[Budget.REPLIES] >= self.bot_budget

    @property
    def halted(self) -> bool:
        return any(suspension.halt for suspension in self.suspensions)

    @property
    def faults(self) -> list[LinkStatus]:
        return [link for link in self.links.values() if link.needs_attention]

    def explain(self, link: LinkStatus) -> str:
        """The sentences that follow a faulty link's headline."""
        said = "There is nothing to fix." if link.state is LinkState.RATE_LIMITED else link.said
        if said and not said.rstrip('"”').endswith((".", "!", "?")):
            # It may end in X's or the provider's own words, which would run into the next sentence.
            said += "."
        return f"{said} {self.describe_waiting(link.waiting)}" if link.waiting else said or ""

    def describe_waiting(self, count: int) -> str:
        limit = f"A mention is skipped once it is {span(self.max_age.total_seconds())} old"
        first = f", the first on {day_and_time(self.first_too_old_at)}" if self.first_too_old_at else ""
        return f"{counted(count, 'mention is', 'mentions are')} waiting. {limit}{first}."


async def read_status(db: Database, policy: Policy) -> BotStatus:
    conditions, records, waiting = await snapshots.conditions(db), await health.read_all(db), await queue.waiting(db)
    now = conditions.now
    # With replies off nothing uses the links or tests a halt, so their old faults would never clear.
    replying = policy.mode is not Mode.OFF
    in_force = await suspensions.in_force(db, Side.REPLIES) if replying else []

    def status_of(link: Link) -> LinkStatus:
        if link is Link.DATABASE:
            return LinkStatus(link, LinkState.OK, now, None)
        suspended = [each for each in in_force if each.link is link]
        checker_off = link is Link.CHECKER and not (policy.check_drafts or suspended)
        if checker_off or not (replying or link is Link.FILES):
            return LinkStatus(link, LinkState.UNUSED, records[link].worked_at, records[link].said)
        if link is Link.WORKER:
            return _worker_status(records[link], waiting, now)
        return _link_status(link, records[link], suspended, waiting, now)

    oldest = min((group.oldest_posted_at for group in waiting if group.oldest_posted_at), default=None)
    return BotStatus(
        now=now,
        mode=policy.mode,
        paused=conditions.paused,
        links={link: status_of(link) for link in Link},
        suspensions=in_force,
        spent=await ledger.today(db),
        budget=policy.daily_budget,
        bot_budget=policy.bot_budget,
        max_age=policy.max_age,
        waiting=_count(waiting),
        first_too_old_at=oldest and oldest + policy.max_age,
    )


def _link_status(
    link: Link, record: LinkRecord, in_force: Sequence[Suspension], waiting: Sequence[WaitingGroup], now: datetime
) -> LinkStatus:
    if in_force:
        first = in_force[0]
        state, reason = (
            (LinkState.HALTED, Reason.HALTED) if first.halt else (LinkState.RATE_LIMITED, Reason.RATE_LIMITED)
        )
        stopped = [group for group in waiting if group.reason is reason and (first.halt or link is not Link.POLL)]
        return LinkStatus(link, state, record.worked_at, first.detail, first.since, _count(stopped), first.until)
    if record.failing_since is None:
        return LinkStatus(link, LinkState.OK if record.worked_at else LinkState.UNUSED, record.worked_at, record.said)

    failed_recently = record.failed_at is not None and now - record.failed_at < _RECENTLY
    # A link that failed long ago and has had nothing to do since holds up no one.
    reasons = (None, Reason.RETRYING, Reason.UNCONFIRMED) if failed_recently else ()
    moving = [group for group in waiting if group.reason in reasons]
    retrying = [group for group in moving if group.reason]
    stopped = {
        Link.MODEL: [group for group in moving if not group.drafted],
        Link.CHECKER: [group for group in moving if group.drafted],
        Link.POSTING: [group for group in moving if group.drafted],
        Link.READS: retrying,
        Link.TIMELINE: retrying,
    }.get(link, [])
    next_try = min((max(group.next_try_at, now) for group in stopped), default=None)
    return LinkStatus(
        link, LinkState.FAILING, record.worked_at, record.said, record.failing_since, _count(stopped), next_try
    )


def _worker_status(record: LinkRecord, waiting: Sequence[WaitingGroup], now: datetime) -> LinkStatus:
    if not worker_is_silent(record.worked_at, now):
        return LinkStatus(Link.WORKER, LinkState.OK if record.worked_at else LinkState.UNUSED, record.worked_at, None)
    said = "No worker is taking mentions. Start `lastword serve`, or restart it if it is running."
    return LinkStatus(Link.WORKER, LinkState.FAILING, record.worked_at, said, record.worked_at, _count(waiting))


def _count(groups: Sequence[WaitingGroup]) -> int:
    return sum(group.count for group in groups)
