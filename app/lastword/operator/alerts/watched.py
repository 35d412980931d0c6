"""Decides whose fault each one is, so that a fault of several accounts gets one alert and not one for each."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from lastword.core.console_links import ConsoleLinks
from lastword.core.health import Component
from lastword.operator.component_status import ComponentState, ComponentStatus
from lastword.operator.status import BotStatus, Problem
from lastword.store.alerts import SHARED
from lastword.store.database import Database

# When X is down, the poll, reads and posting all fail, and that is one outage.
_SHARED_SERVICES = {
    "Events from X": [Component.EVENTS],
    "X": [Component.POLL, Component.READS, Component.TIMELINE, Component.POSTING, Component.DELETING],
    "The model": [Component.MODEL, Component.CHECKER, Component.RANKING],
    "The worker": [Component.WORKER],
}
SERVICES = _SHARED_SERVICES | {"Prompts and facts": [Component.FILES]}
_NEVER = datetime.min.replace(tzinfo=UTC)


@dataclass(frozen=True)
class Watched:
    """An account, or the whole deployment, as the alerts see it."""

    db: Database
    console: ConsoleLinks
    status: BotStatus
    announced: Mapping[str, datetime]
    prefix: str = ""
    """Begins the names of its outages."""
    announced_elsewhere: Collection[Component] = ()

    @property
    def problems(self) -> list[Problem]:
        return [each for each in self.status.problems if each.component not in self.announced_elsewhere]


def with_deployment(accounts: Sequence[Watched]) -> Sequence[Watched]:
    """Takes the shared faults from the accounts, and gives them to the deployment, which uses the first's tables."""
    first, statuses = accounts[0], [account.status for account in accounts]
    if len(accounts) == 1 and not any(name.startswith(SHARED) for name in first.announced):
        return accounts
    general = _in_general_outage(statuses, first.announced)
    shared = [[part for part in status.components.values() if _is_shared(part, general)] for status in statuses]
    faults = {each: [part for parts in shared for part in parts if part.component is each] for each in Component}
    components = {
        each: _worst(parts) if parts else _latest([status.components[each] for status in statuses])
        for each, parts in faults.items()
    }
    most_pressed = min(statuses, key=lambda status: (not status.first_too_old_at, status.first_too_old_at))
    deployment = replace(
        first,
        status=replace(most_pressed, components=components),
        prefix=SHARED,
        announced_elsewhere=[each for each, parts in faults.items() if not parts],
    )
    own = (
        replace(account, announced_elsewhere=[part.component for part in parts])
        for account, parts in zip(accounts, shared, strict=True)
    )
    return [deployment, *own]


def _in_general_outage(statuses: Sequence[BotStatus], announced: Collection[str]) -> set[Component]:
    """An outage is general once several accounts have it, and stays so until the last of them has recovered."""
    failing = [{p.component for p in status.problems if p.state is ComponentState.FAILING} for status in statuses]
    return {
        component
        for service, components in _SHARED_SERVICES.items()
        if SHARED + service in announced or sum(not own.isdisjoint(components) for own in failing) > 1
        for component in components
    }


def _is_shared(part: ComponentStatus, general: Collection[Component]) -> bool:
    if part.suspension:
        return part.suspension.is_shared
    return part.state is ComponentState.FAILING and part.component in general


def _worst(parts: Sequence[ComponentStatus]) -> ComponentStatus:
    worst = min(parts, key=lambda part: (part.state is not ComponentState.HALTED, part.since))
    return replace(worst, waiting=sum(part.waiting for part in parts))


def _latest(parts: Sequence[ComponentStatus]) -> ComponentStatus:
    """The most recent news of a component, from an account that has no fault of its own in it if there is one."""
    return max(parts, key=lambda part: (not part.needs_attention, part.since or part.worked_at or _NEVER))
