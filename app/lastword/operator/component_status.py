"""Works out the state of one component from its health record, its suspensions and the mentions that wait."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from enum import StrEnum

from lastword.core.formatting import day_and_time
from lastword.core.health import FRESH_FOR, USED_ON_DEMAND, Component
from lastword.core.states import Reason
from lastword.store.health import ComponentRecord
from lastword.store.queue import WaitingGroup
from lastword.store.suspensions import Suspension

START_A_WORKER = "Start `lastword serve`, or restart it if it is running."
_WORKER_SILENCE = timedelta(seconds=30)
_NAMES = {
    Component.EVENTS: "Events from X",
    Component.POLL: "The mentions poll",
    Component.READS: "Reading from X",
    Component.TIMELINE: "Reading our timeline",
    Component.POSTING: "Posting to X",
    Component.DELETING: "Deleting on X",
    Component.MODEL: "The model",
    Component.CHECKER: "The checker",
    Component.RANKING: "Ranking",
    Component.EMBEDDINGS: "Search by meaning",
    Component.FILES: "Prompts and facts",
    Component.SITES: "Reading the help site",
    Component.STATUS_PAGE: "Reading the status page",
    Component.DATABASE: "The database",
    Component.WORKER: "The worker",
    Component.ALERTS: "Alerts",
}


class ComponentState(StrEnum):
    OK = "ok"
    UNUSED = "unused"
    """It has neither worked nor failed yet, or it is turned off."""
    UNTRIED = "untried"
    """Its last request failed, and nothing has needed it since."""
    FAILING = "failing"
    HALTED = "halted"
    RATE_LIMITED = "rate_limited"


@dataclass(frozen=True, slots=True)
class ComponentStatus:
    component: Component
    state: ComponentState
    worked_at: datetime | None
    said: str | None
    """What it said when it last failed, even if it has worked since."""
    since: datetime | None = None
    """When its present fault began."""
    waiting: int = 0
    """How many mentions wait for it."""
    until: datetime | None = None
    """When a rate limit ends, or when it is next tried."""
    suspension: Suspension | None = None

    @property
    def name(self) -> str:
        return _NAMES[self.component]

    @property
    def needs_attention(self) -> bool:
        return self.state in (ComponentState.FAILING, ComponentState.HALTED, ComponentState.RATE_LIMITED)

    @property
    def summary(self) -> str:
        if self.state is ComponentState.UNTRIED:
            return "its last request failed, and it has not been tried since"
        if self.state is ComponentState.RATE_LIMITED and self.until:
            return f"rate-limited until {day_and_time(self.until)}"
        return f"{self.state} since {day_and_time(self.since)}" if self.since else self.state


def component_status(
    component: Component,
    record: ComponentRecord,
    suspension: Suspension | None,
    waiting: Sequence[WaitingGroup],
    now: datetime,
) -> ComponentStatus:
    failing = ComponentStatus(component, ComponentState.FAILING, record.worked_at, record.said, record.failing_since)
    if component is Component.WORKER and record.worked_at and now - record.worked_at >= _WORKER_SILENCE:
        said = f"No worker is taking mentions. {START_A_WORKER}"
        return replace(failing, said=said, since=record.worked_at, waiting=count_mentions(waiting))
    if suspension:
        return _suspended(failing, suspension, waiting)
    if record.failing_since is None:
        return replace(failing, state=ComponentState.OK if record.worked_at else ComponentState.UNUSED)
    failed_at = record.failed_at or record.failing_since
    is_fresh = now - failed_at < FRESH_FOR
    # No mention waits for search by meaning, but replies are worse without it.
    if component not in USED_ON_DEMAND or (is_fresh and component is Component.EMBEDDINGS):
        return failing
    if is_fresh and (stopped := _stopped_by(component, failed_at, waiting)):
        next_try_at = max(now, min(group.next_try_at for group in stopped))
        return replace(failing, waiting=count_mentions(stopped), until=next_try_at)
    return replace(failing, state=ComponentState.UNTRIED)


def _suspended(status: ComponentStatus, suspension: Suspension, waiting: Sequence[WaitingGroup]) -> ComponentStatus:
    reason = Reason.HALTED if suspension.halt else Reason.RATE_LIMITED
    stops_mentions = suspension.halt or status.component not in (Component.POLL, Component.DELETING)
    count = count_mentions([group for group in waiting if group.reason is reason]) if stops_mentions else 0
    status = replace(status, state=ComponentState(reason), waiting=count, suspension=suspension)
    return replace(status, said=suspension.detail, since=suspension.since, until=suspension.until)


def _stopped_by(component: Component, failed_at: datetime, waiting: Sequence[WaitingGroup]) -> list[WaitingGroup]:
    """The mentions that wait for a component. None count until one has met a failure, since the fault may be over."""
    if component is Component.RANKING:
        unranked = [group for group in waiting if not group.drafted]
        return unranked if any((group.oldest_posted_at or failed_at) < failed_at for group in unranked) else []
    moving = [group for group in waiting if group.reason in (None, Reason.RETRYING, Reason.UNCONFIRMED)]
    stopped = {
        Component.MODEL: [group for group in moving if not group.drafted],
        Component.CHECKER: [group for group in moving if group.drafted],
        Component.POSTING: [group for group in moving if group.drafted],
        Component.READS: [group for group in moving if group.reason],
        Component.TIMELINE: [group for group in moving if group.reason],
    }.get(component, [])
    return stopped if any(group.has_met_a_failure for group in stopped) else []


def count_mentions(groups: Sequence[WaitingGroup]) -> int:
    return sum(group.count for group in groups)
