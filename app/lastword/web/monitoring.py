"""`/healthz` for the host, and `/metrics` for Prometheus."""

import asyncio
from collections.abc import Callable, Iterable
from decimal import Decimal
from functools import partial

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, Metric, ProcessCollector, generate_latest
from prometheus_client.registry import Collector
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from lastword.core.health import Component
from lastword.intake.routing import Router
from lastword.replies.queue.jobs import JobQueue
from lastword.store import inbox
from lastword.store.database import Database
from lastword.web.context import Site, sites_of


def healthz_route(db: Database, jobs: JobQueue, router: Router) -> Route:
    async def healthz(request: Request) -> Response:
        # The ping is not cancelled when it is late, because cancelling waits for the server that is not answering.
        ping = asyncio.create_task(db.is_up())
        await asyncio.wait([ping], timeout=2)
        checks = {
            "database": ping.done() and ping.result(),
            "worker": not router.batchers or jobs.working,
            "intake": not any(batcher.stuck for batcher in router.batchers),
        }
        return JSONResponse({"ok": all(checks.values()), **checks}, 200 if all(checks.values()) else 503)

    return Route("/healthz", healthz)


class _Gauges(Collector):
    def __init__(self) -> None:
        self._by_name: dict[str, Metric] = {}

    def set(self, name: str, meaning: str, value: float | Decimal, **labels: str) -> None:
        metric = self._by_name.setdefault(name, Metric(f"lastword_{name}", meaning, "gauge"))
        metric.add_sample(metric.name, labels, float(value))

    def collect(self) -> Iterable[Metric]:
        return self._by_name.values()


async def metrics(request: Request) -> Response:
    """The figures are read from the database, so that every process reports the whole deployment."""
    registry, gauges, sites = CollectorRegistry(), _Gauges(), sites_of(request)
    for site in sites:
        await _measure(site, partial(gauges.set, account=site.handle) if sites[1:] else gauges.set)
    ProcessCollector(registry=registry)
    registry.register(gauges)
    return Response(generate_latest(registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)


async def _measure(site: Site, gauge: Callable[..., None]) -> None:
    bot_status = await site.status()
    for (status, reason), count in (await inbox.count_by_outcome(site.db)).items():
        gauge("engagements", "Mentions by where they stand.", count, status=status, reason=reason or "")
    for budget, usd in bot_status.spent.items():
        gauge("spent_today_usd", "Estimated spending in this UTC day.", usd, purse=budget)
    gauge("daily_budget_usd", "The day's budget for replies.", bot_status.budget)
    gauge("paused", "1 while the operator has paused replies.", bot_status.paused)
    gauge("halted", "1 while a halt stands.", bot_status.halted)
    gauge("rate_limited", "Endpoints that are now rate-limited.", sum(not each.halt for each in bot_status.suspensions))
    for link, part in bot_status.components.items():
        worked_at = part.worked_at.timestamp() if part.worked_at else 0
        gauge("link_up", "0 while a component's fault holds something up.", not part.needs_attention, link=link)
        gauge("link_worked_timestamp_seconds", "When a component last worked; 0 if never.", worked_at, link=link)
        gauge("link_waiting", "Mentions that wait for a component.", part.waiting, link=link)
        if name := {Component.EVENTS: "event", Component.POLL: "poll"}.get(link):
            gauge(f"last_{name}_timestamp_seconds", f"Time of the last {name}; 0 if none.", worked_at)
