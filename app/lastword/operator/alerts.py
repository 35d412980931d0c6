"""Sends alerts to the operator's webhook."""

import time
from datetime import UTC, timedelta

import httpx
import structlog

from lastword.core.policy import Policy
from lastword.operator.outages import announce_outages
from lastword.operator.status import read_status
from lastword.store import alerts
from lastword.store.database import UNAVAILABLE, Database

log = structlog.get_logger()


class AlertSender:
    def __init__(self, db: Database, http: httpx.AsyncClient, url: str, policy: Policy, outage_seconds: float) -> None:
        self._db = db
        self._http = http
        self._url = url
        self._policy = policy
        self._outage_seconds = outage_seconds
        self._database_worked_at = time.monotonic()
        self._database_outage_announced = False

    async def send_due(self) -> None:
        try:
            await self._raise_alerts()
            due = await alerts.claim(self._db)
        except UNAVAILABLE:
            await self._announce_database_outage()
            raise
        self._database_worked_at = time.monotonic()
        if self._database_outage_announced and await self._send("Lastword has recovered. The database: working again."):
            self._database_outage_announced = False
        for key, message in due:
            if await self._send(message):
                await alerts.mark_sent(self._db, key)

    async def _raise_alerts(self) -> None:
        status = await read_status(self._db, self._policy)
        await announce_outages(self._db, status, timedelta(seconds=self._outage_seconds))
        if status.over_budget:
            message = (
                f"Lastword has spent its nine tenths of today's budget of ${status.budget}. "
                "Mentions wait until midnight UTC, or until DAILY_BUDGET_USD is raised."
            )
            await alerts.add(self._db, f"budget {status.now.astimezone(UTC):%F} {status.budget}", message)

    async def _announce_database_outage(self) -> None:
        """This alert cannot be stored, so each process sends its own."""
        if not self._database_outage_announced and time.monotonic() - self._database_worked_at >= self._outage_seconds:
            message = (
                "Lastword has an outage. The database: failing. No mention is stored or answered until it is back."
            )
            self._database_outage_announced = await self._send(message)

    async def _send(self, message: str) -> bool:
        try:
            # Slack reads `text` and Discord reads `content`.
            response = await self._http.post(self._url, json={"text": message, "content": message})
        except httpx.HTTPError as error:
            log.warning("alert not delivered", kind=type(error).__name__)
            return False
        if not response.is_success:
            log.warning("alert not delivered", status=response.status_code)
        return response.is_success
