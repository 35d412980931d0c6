"""Turns the bot's status into alerts: one when an outage has lasted, and one when it ends."""

from collections.abc import Sequence
from datetime import timedelta

from lastword.core.formatting import span
from lastword.core.health import Component
from lastword.operator.alerts.watched import SERVICES, Watched
from lastword.operator.component_status import ComponentState, ComponentStatus
from lastword.operator.status import Problem
from lastword.store import alerts


async def announce_outages(watched: Watched, after: timedelta) -> None:
    """A halt or a broken edit needs a person, so it is announced at once. Other faults must first last `after`."""
    db, console, status, announced = watched.db, watched.console, watched.status, watched.announced
    outages = [problem for problem in watched.problems if problem.state is not ComponentState.RATE_LIMITED]
    for service, components in SERVICES.items():
        problems = [problem for problem in outages if problem.component in components]
        halts = [problem for problem in problems if problem.state is ComponentState.HALTED]
        lasting = [problem for problem in problems if problem.lasted >= after or problem.component is Component.FILES]
        names = [watched.prefix + service, f"{watched.prefix}{service} (halt)"]
        told_at = [announced[name] for name in names if name in announced]

        if halts and names[1] not in announced:
            await alerts.announce_outage(db, names[1], f"Lastword has halted. {_describe(halts)}\n{console.overview}")
        elif lasting and not told_at:
            message = f"Lastword has an outage. {_describe(lasting)}\n{console.overview}"
            await alerts.announce_outage(db, names[0], message)
        elif told_at and not problems and _has_worked_again([status.components[each] for each in components]):
            lasted = span((status.now - min(told_at)).total_seconds())
            message = f"Lastword has recovered. {service}: working again, {lasted} after the alert.\n{console.overview}"
            await alerts.announce_recovery(db, names, message)


def _has_worked_again(parts: Sequence[ComponentStatus]) -> bool:
    """An outage that has only become a rate limit, or that nothing has tested, is not known to be over."""
    if any(part.state in (ComponentState.FAILING, ComponentState.HALTED) for part in parts):
        return False
    worked = [part.worked_at for part in parts if part.worked_at]
    return all(any(at > part.since for at in worked) for part in parts if part.since)


def _describe(problems: Sequence[Problem]) -> str:
    sentences = [*(each.headline for each in problems), *(each.advice_for_alerts for each in problems)]
    return " ".join(dict.fromkeys(sentences))
