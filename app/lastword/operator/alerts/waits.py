"""Announces a rate limit that goes on, whether it is one long limit or a short one that keeps being renewed."""

from lastword.core.formatting import span
from lastword.operator.alerts.watched import Watched
from lastword.operator.component_status import ComponentState
from lastword.store import alerts


async def announce_waits(watched: Watched) -> None:
    """A wait is over only when the component has worked again, since a limit lapses before each renewal."""
    db, console, status, announced = watched.db, watched.console, watched.status, watched.announced
    for problem in watched.problems:
        if problem.is_long_wait and (name := f"{watched.prefix}{problem.component} (wait)") not in announced:
            message = f"Lastword is being kept waiting. {problem.headline} {problem.advice_for_alerts}"
            await alerts.announce_outage(db, name, f"{message}\n{console.overview}")
    for component in status.components.values():
        name, worked_at = f"{watched.prefix}{component.component} (wait)", component.worked_at
        if name in announced and component.state is ComponentState.OK and worked_at and worked_at > announced[name]:
            lasted = span((status.now - announced[name]).total_seconds())
            message = f"Lastword has recovered. {component.name}: working again, {lasted} after the alert."
            await alerts.announce_recovery(db, [name], f"{message}\n{console.overview}")
