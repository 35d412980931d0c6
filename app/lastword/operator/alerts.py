"""Sends stored alerts to the operator's webhook. No alert holds a stranger's words."""

from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal

import httpx
import structlog

from lastword.core.costs import Budget
from lastword.store import alerts, ledger
from lastword.store.database import Database

log = structlog.get_logger()


@dataclass(frozen=True)
class AlertSender:
    db: Database
    http: httpx.AsyncClient
    url: str
    daily_budget: Decimal

    async def send_due(self) -> None:
        await self._announce_spent_budget()
        for key, message in await alerts.claim(self.db):
            try:
                # Slack reads `text` and Discord reads `content`.
                response = await self.http.post(self.url, json={"text": message, "content": message})
            except httpx.HTTPError as error:
                log.warning("alert not delivered", kind=type(error).__name__)
                continue
            if response.is_success:
                await alerts.mark_sent(self.db, key)
            else:
                log.warning("alert not delivered", status=response.status_code)

    async def _announce_spent_budget(self) -> None:
        if (await ledger.today(self.db))[Budget.REPLIES] >= self.daily_budget:
            message = (
                f"Lastword has spent today's budget of ${self.daily_budget}. Mentions wait until midnight UTC, "
                "or until DAILY_BUDGET_USD is raised."
            )
            await alerts.add(self.db, f"budget {datetime.now(UTC):%F} {self.daily_budget}", message)
