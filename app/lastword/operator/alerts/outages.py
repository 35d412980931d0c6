"""Turns the bot's status into alerts: one when an outage or a rate limit has lasted, and one when it ends.

A fault that several accounts share belongs to the deployment, so that it gets one alert and not one for each account.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

from sqlalchemy import delete
from sqlalchemy.dialects.postgresql import insert

from lastword.core.advice import ConsoleLinks
from lastword.core.formatting import span
from lastword.core.health import Component
from lastword.operator.component_status import ComponentState, ComponentStatus
from lastword.operator.status import BotStatus, Problem
from lastword.store import alerts
from lastword.store.database import Database
from lastword.store.tables import announced_outages

SHARED = "shared "
"""Begins the name of an outage that concerns the whole deployment."""
# When X is down, the poll, reads and posting all fail, and that is one outage.
_SHARED_SERVICES = {
    "Events from X": [Component.EVENTS],
    "X": [Component.POLL, Component.READS, Component.TIMELINE, Component.POSTING, Component.DELETING],
    "The model": [Component.MODEL, Component.CHECKER, Component.RANKING],
    "The worker": [Component.WORKER],
}
_SERVICES = _SHARED_SERVICES | {"Prompts and facts": [Component.FILES]}
_NEVER = datetime.min.replace(tzinfo=UTC)


@dataclass(frozen=True)
class Watched:
    """An account, or the whole deployment, as the alerts see it."""

    db: Database
    console: ConsoleLinks
    status: BotStatus
    announced: dict[str, datetime]
    prefix: str = ""
    """It comes before the name of each outage, and marks those that belong to the deployment."""
    announced_elsewhere: Collection[Component] = ()

    @property
    def problems(self) -> list[Problem]:
        return [each for each in self.status.problems if each.component not in self.announced_elsewhere]

    async def announce(self, name: str, opening: str, problems: Sequence[Problem]) -> None:
        sentences = [opening, *(each.headline for each in problems), *(each.advice_for_alerts for each in problems)]
        message = f"{' '.join(dict.fromkeys(sentences))}\n{self.console.overview}"
        # Only the first process to announce an outage adds its alert.
        announced = insert(announced_outages).values(name=name).on_conflict_do_nothing()
        async with self.db.transaction() as tx:
            if since := await tx.scalar(announced.returning(announced_outages.c.since)):
                await alerts.add(tx, f"outage {name} {since}", message)

    async def announce_recovery(self, names: list[str], service: str) -> None:
        lasted = self.status.now - min(self.announced[name] for name in names if name in self.announced)
        message = f"Lastword has recovered. {service}: working again, {span(lasted.total_seconds())} after the alert."
        ended = delete(announced_outages).where(announced_outages.c.name.in_(names))
        async with self.db.transaction() as tx:
            if since := await tx.scalar(ended.returning(announced_outages.c.since)):
                await alerts.add(tx, f"recovery {names[0]} {since}", f"{message}\n{self.console.overview}")

    async def take_over_announced(self, account: "Watched") -> None:
        """An outage that one account announced before it proved to be shared gets no second alert, and one recovery."""
        outages = (each for each in account.status.problems if each.state is not ComponentState.RATE_LIMITED)
        shared = {each.component for each in outages if each.component in account.announced_elsewhere}
        for service, components in _SHARED_SERVICES.items():
            if service in account.announced and shared.intersection(components):
                name, since = self.prefix + service, account.announced.pop(service)
                await self.db.execute(insert(announced_outages).values(name=name, since=since).on_conflict_do_nothing())
                await account.db.execute(delete(announced_outages).where(announced_outages.c.name == service))
                self.announced.setdefault(name, since)


async def with_deployment(accounts: Sequence[Watched]) -> Sequence[Watched]:
    """Moves shared faults from the accounts to the deployment, whose alerts are stored with the first account's."""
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
    own = [
        replace(account, announced_elsewhere=[part.component for part in parts])
        for account, parts in zip(accounts, shared, strict=True)
    ]
    for account in own:
        await deployment.take_over_announced(account)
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


async def announce_outages(watched: Watched, after: timedelta) -> None:
    """A halt or a broken edit needs a person, so it is announced at once. Other faults must first last `after`."""
    outages = [problem for problem in watched.problems if problem.state is not ComponentState.RATE_LIMITED]
    for service, components in _SERVICES.items():
        problems = [problem for problem in outages if problem.component in components]
        halts = [problem for problem in problems if problem.state is ComponentState.HALTED]
        lasting = [problem for problem in problems if problem.lasted >= after or problem.component is Component.FILES]
        outage, halt = watched.prefix + service, f"{watched.prefix}{service} (halt)"
        announced = [name for name in (outage, halt) if name in watched.announced]
        if halts and halt not in announced:
            await watched.announce(halt, "Lastword has halted.", halts)
        elif lasting and not announced:
            await watched.announce(outage, "Lastword has an outage.", lasting)
        elif announced and not problems and _has_worked_again([watched.status.components[each] for each in components]):
            await watched.announce_recovery([outage, halt], service)


async def announce_waits(watched: Watched) -> None:
    """A short rate limit lapses before each renewal, so a wait is over only when the component has worked again."""
    long_waits = {problem.component: problem for problem in watched.problems if problem.is_long_wait}
    for component, part in watched.status.components.items():
        name = f"{watched.prefix}{component} (wait)"
        announced_at = watched.announced.get(name)
        if not announced_at and component in long_waits:
            await watched.announce(name, "Lastword is being kept waiting.", [long_waits[component]])
        elif announced_at and part.state is ComponentState.OK and part.worked_at and part.worked_at > announced_at:
            await watched.announce_recovery([name], part.name)


def _has_worked_again(parts: Sequence[ComponentStatus]) -> bool:
    """An outage that has only become a rate limit, or that nothing has tested, is not known to be over."""
    if any(part.state in (ComponentState.FAILING, ComponentState.HALTED) for part in parts):
        return False
    worked = [part.worked_at for part in parts if part.worked_at]
    return all(any(at > part.since for at in worked) for part in parts if part.since)
