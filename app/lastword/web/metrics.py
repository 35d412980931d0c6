"""`/metrics` for Prometheus."""

from collections.abc import Iterable

from prometheus_client import (
    CONTENT_TYPE_PLAIN_0_0_4,
    CollectorRegistry,
    Gauge,
    Metric,
    ProcessCollector,
    generate_latest,
)
from prometheus_client.registry import Collector
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from lastword.core.health import Component
from lastword.operator.status import read_status
from lastword.store import inbox
from lastword.web.context import Site, sites_of


class _Accounts(Collector):
    """Merges the accounts' gauges, which have the same names. If there are several, a label tells them apart."""

    def __init__(self, gauges_by_handle: dict[str, CollectorRegistry]) -> None:
        self._gauges = gauges_by_handle

    def collect(self) -> Iterable[Metric]:
        merged: dict[str, Metric] = {}
        for handle, gauges in self._gauges.items():
            label = {"account": handle} if len(self._gauges) > 1 else {}
            for each in gauges.collect():
                metric = merged.setdefault(each.name, Metric(each.name, each.documentation, each.type))
                metric.samples += [sample._replace(labels=label | sample.labels) for sample in each.samples]
        return merged.values()


async def metrics(request: Request) -> Response:
    """Read from the database, so that every process reports the whole deployment."""
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    registry.register(_Accounts({site.handle: await _gauges_of(site) for site in sites_of(request)}))
    return Response(generate_latest(registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)


async def _gauges_of(site: Site) -> CollectorRegistry:
    bot_status = await read_status(site.db, site.settings.policy)
    registry = CollectorRegistry()

    def gauge(name: str, meaning: str, *labels: str) -> Gauge:
        return Gauge(f"lastword_{name}", meaning, labels, registry=registry)

    mentions = gauge("engagements", "Mentions by where they stand.", "status", "reason")
    for (status, reason), count in (await inbox.count_by_outcome(site.db)).items():
        mentions.labels(status, reason or "").set(count)
    spent = gauge("spent_today_usd", "Estimated spending in this UTC day.", "purse")
    for budget, usd in bot_status.spent.items():
        spent.labels(budget).set(float(usd))
    gauge("daily_budget_usd", "The day's budget for replies.").set(float(bot_status.budget))
    gauge("paused", "1 while the operator has paused replies.").set(bot_status.paused)
    gauge("halted", "1 while a halt stands.").set(bot_status.halted)
    gauge("rate_limited", "Endpoints that are now rate-limited.").set(sum(not b.halt for b in bot_status.suspensions))
    up = gauge("link_up", "0 while a component is failing, halted or rate-limited and that holds something up.", "link")
    worked = gauge("link_worked_timestamp_seconds", "When a component last worked; 0 if never.", "link")
    waiting = gauge("link_waiting", "Mentions that wait for a component.", "link")
    for component, status_of_link in bot_status.components.items():
        worked_at = status_of_link.worked_at.timestamp() if status_of_link.worked_at else 0
        up.labels(component).set(not status_of_link.needs_attention)
        worked.labels(component).set(worked_at)
        waiting.labels(component).set(status_of_link.waiting)
        if name := {Component.EVENTS: "event", Component.POLL: "poll"}.get(component):
            gauge(f"last_{name}_timestamp_seconds", f"Time of the last {name}; 0 if none.").set(worked_at)
    return registry


ROUTES = [Route("/metrics", metrics)]
