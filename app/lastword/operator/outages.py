"""Turns the picture of health into alerts: one when an outage has lasted, and one when it ends."""

from collections import defaultdict
from datetime import timedelta

from lastword.core.formatting import span
from lastword.core.health import Link
from lastword.operator.status import BotStatus, LinkState, LinkStatus
from lastword.store import alerts
from lastword.store.database import Database

# When X is down, the poll, reads and posting all fail, and that is one outage.
_SERVICES = {
    Link.EVENTS: "Events from X",
    Link.POLL: "X",
    Link.READS: "X",
    Link.TIMELINE: "X",
    Link.POSTING: "X",
    Link.MODEL: "The model",
    Link.CHECKER: "The model",
    Link.WORKER: "The worker",
}
_HALT = " (halt)"


async def announce_outages(db: Database, status: BotStatus, after: timedelta) -> None:
    """A halt needs a person, so it is announced at once. Any other fault is announced once it has lasted `after`."""
    faulty: dict[str, list[LinkStatus]] = defaultdict(list)
    for link, service in _SERVICES.items():
        if status.links[link].state in (LinkState.FAILING, LinkState.HALTED):
            faulty[service].append(status.links[link])
    announced = await alerts.announced_outages(db)

    for service, links in faulty.items():
        halted = [link for link in links if link.state is LinkState.HALTED]
        lasting = [link for link in links if link.needs_attention and link.since and status.now - link.since >= after]
        if halted and service + _HALT not in announced:
            await alerts.announce_outage(db, service + _HALT, f"Lastword has halted. {_describe(status, halted)}")
        elif lasting and not {service, service + _HALT} & announced.keys():
            await alerts.announce_outage(db, service, f"Lastword has an outage. {_describe(status, lasting)}")

    for service in {name.removesuffix(_HALT) for name in announced}:
        links = faulty[service]
        # It is over when nothing is held up, and something has worked since the faults that remain began.
        worked = [status.links[link].worked_at for link, name in _SERVICES.items() if name == service]
        if all(
            not link.needs_attention and any(at and link.since and at > link.since for at in worked) for link in links
        ):
            began = min(since for name, since in announced.items() if name.removesuffix(_HALT) == service)
            message = f"{service}: working again, {span((status.now - began).total_seconds())} after the alert."
            await alerts.announce_recovery(db, [service, service + _HALT], f"Lastword has recovered. {message}")


def _describe(status: BotStatus, links: list[LinkStatus]) -> str:
    worst = max(links, key=lambda link: link.waiting)
    return " ".join([*(link.headline for link in links), status.explain(worst)])
