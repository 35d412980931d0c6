"""Raises the alerts that are due, and delivers the stored ones."""

import math
import time
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from typing import Any

import structlog
from sqlalchemy import ColumnElement, Row, exists, func, or_, select, update

from lastword.config.settings import Settings
from lastword.core.formatting import day_and_time, span
from lastword.core.health import Component
from lastword.core.states import Reason
from lastword.operator.alerts.destination import Destination, NotDelivered, Unanswered
from lastword.operator.alerts.holds import announce_holds, hold_conditions
from lastword.operator.alerts.outages import SHARED, Watched, announce_outages, announce_waits, with_deployment
from lastword.operator.status import read_status
from lastword.replies.timing import Timing
from lastword.store import alerts, health, tables
from lastword.store.database import UNAVAILABLE, Database

log = structlog.get_logger()

_NO_PINGS = str.maketrans("@<", "＠＜")
"""Chat services notify people at `@name` or `<!name>`, and someone's handle on X may be `everyone`."""
_LATE = timedelta(minutes=2)
_MOST_UNANSWERED = 3
"""A send that got no answer may have arrived, so an alert is given up after this many of them."""

_a = tables.alerts.c
_IS_DUE = ~_a.sent & _a.post_id.is_(None) & (_a.not_before <= func.now())
_next_few = select(_a.key).where(_IS_DUE).order_by(_a.urgent.desc(), _a.not_before).limit(3)
_CLAIM = (
    update(tables.alerts)
    .where(_a.key.in_(_next_few.with_for_update(skip_locked=True)))
    .values(not_before=func.now() + timedelta(minutes=1))
    .returning(_a.key, _a.message, _a.urgent, _a.raised_at, _a.unanswered)
)
"""Takes the next few alerts to send. If this process dies, another gets them a minute later."""


def alerts_are_due(timing: Timing) -> ColumnElement[bool]:
    """When the sender must run at once. It also runs now and then, for whatever this does not foresee."""
    lately = func.now() - timedelta(seconds=2 * timing.outage)
    return or_(
        exists().where(_IS_DUE),
        *hold_conditions(timing),
        exists().where(tables.health.c.failing_since > lately),
        exists().where(tables.suspensions.c.until > lately),
        exists().where(tables.engagements.c.reason == Reason.OVER_BUDGET, tables.engagements.c.changed_at > lately),
        exists().select_from(tables.announced_outages),
    )


class AlertSender:
    def __init__(self, accounts: Mapping[Database, Settings], destination: Destination, timing: Timing) -> None:
        """One sender serves all the accounts whose replies are on."""
        self._accounts = accounts
        self._destination = destination
        self._timing = timing
        self._database_worked_at = time.monotonic()
        self._database_failed_at = -math.inf
        self._database_outage = False
        self._database_outage_announced = False

    async def send_due(self) -> None:
        try:
            await self._raise_alerts()
        except UNAVAILABLE:
            if self._database_failed_at < self._database_worked_at:
                # An idle service does not run this, so the last success may be old. The outage is timed from now.
                self._database_worked_at = time.monotonic()
            self._database_failed_at = time.monotonic()
            await self._announce_database_outage()
            raise
        for db in self._accounts:
            for alert in sorted(await db.execute(_CLAIM), key=lambda alert: (not alert.urgent, alert.raised_at)):
                await self._deliver(db, alert)
        self._database_worked_at = time.monotonic()

    async def _raise_alerts(self) -> None:
        accounts = []
        for db, settings in self._accounts.items():
            await announce_holds(db, settings.console_links, self._timing)
            status = await read_status(db, settings.policy)
            announced = {row.name: row.since for row in await db.execute(select(tables.announced_outages))}
            accounts.append(Watched(db, settings.console_links, status, announced))
        await self._announce_database_recovery(accounts[0])
        # No component could be marked as working while the database was down, so each gets a moment to report again.
        if time.monotonic() - self._database_failed_at >= self._timing.outage / 4:
            for watched in await with_deployment(accounts):
                await announce_outages(watched, timedelta(seconds=self._timing.outage))
                await announce_waits(watched)
        for account in accounts:
            for stop in account.status.spending.stops:
                message = f"{stop.headline} {stop.explanation}\n{account.console.controls}"
                await alerts.add(account.db, stop.key, message)

    async def _announce_database_outage(self) -> None:
        """This alert cannot be stored, so each process sends its own."""
        self._database_outage = time.monotonic() - self._database_worked_at >= self._timing.outage
        if self._database_outage and not self._database_outage_announced:
            failure = await self._send(
                "Lastword has an outage. The database: failing. No mention is stored or answered until it is back."
            )
            self._database_outage_announced = failure is None or isinstance(failure, Unanswered)

    async def _announce_database_recovery(self, first: Watched) -> None:
        """It is raised even if the outage's own alert never got through, so it says how long the outage lasted."""
        if self._database_outage:
            lasted = span(time.monotonic() - self._database_worked_at)
            message = f"Lastword has recovered. The database: working again after {lasted}.\n{first.console.overview}"
            await alerts.add(first.db, f"recovery {SHARED}database {datetime.now(UTC)}", message)
            self._database_outage = self._database_outage_announced = False

    async def _deliver(self, db: Database, alert: Row[*tuple[Any, ...]]) -> None:
        console = self._accounts[db].console_links
        message = f"{alert.message}\n{console.posts}" if alert.key.startswith(alerts.HELD_POST) else alert.message
        if datetime.now(UTC) - alert.raised_at > _LATE:
            message = f"This alert is late. It was raised on {day_and_time(alert.raised_at)}.\n{message}"
        is_shared = alert.key.startswith((f"outage {SHARED}", f"recovery {SHARED}"))
        failure = await self._send(message, None if is_shared else db, urgent=alert.urgent)
        unanswered = alert.unanswered + 1 if isinstance(failure, Unanswered) else alert.unanswered
        this_alert = update(tables.alerts).where(_a.key == alert.key)
        async with db.transaction() as tx:
            if failure is None or unanswered >= _MOST_UNANSWERED:
                await tx.execute(this_alert.values(sent=True))
            else:
                later = func.now() + timedelta(seconds=self._timing.last_retry)
                await tx.execute(this_alert.values(not_before=later, unanswered=unanswered))
            if failure:
                advice = "Check ALERT_WEBHOOK_URL, and run `lastword doctor --test-alert`."
                await health.mark_failed(tx, Component.ALERTS, f"{failure} {advice}")
            else:
                await health.mark_worked(tx, Component.ALERTS)

    async def _send(
        self, message: str, account: Database | None = None, *, urgent: bool = False
    ) -> NotDelivered | None:
        """Returns the failure, if there was one. An alert that is not about one `account` names them all."""
        handles = ", ".join(f"@{each.x_handle}" for db, each in self._accounts.items() if account in (None, db))
        title = f"{'URGENT: ' if urgent else ''}Lastword for {handles}"
        try:
            await self._destination.send(title.translate(_NO_PINGS), message.translate(_NO_PINGS), urgent=urgent)
        except NotDelivered as failure:
            log.warning("alert not delivered", cause=str(failure))
            return failure
        return None
