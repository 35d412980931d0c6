"""The chores that keep an unattended bot moving. Any process may do any of them, at any time."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import httpx
import structlog

from lastword.core.admission import Policy, delay
from lastword.core.costs import Budget
from lastword.core.failures import MODEL, Failure
from lastword.erasure import places as erasure
from lastword.intake.record import Wake
from lastword.llm.structured import BadAnswer
from lastword.replies.service import EngagementService
from lastword.store import alerts, ledger, queue, suspensions
from lastword.store.database import Database, try_lock
from lastword.store.meter import StoredMeter
from lastword.store.situation import gate

log = structlog.get_logger()


@dataclass(frozen=True)
class Upkeep:
    service: EngagementService
    wake: Wake

    async def wake_the_waiting(self) -> None:
        """Give a job to every author whose mention can move, whatever became of the job that it had."""
        service, policy = self.service, self.service.policy
        async with service.db.transaction() as tx:
            if not await try_lock(tx, "wake"):
                return
            drafting = delay(await gate(tx, service.scopes(drafting=True)), policy)
            posting = drafting and delay(await gate(tx, service.scopes(drafting=False)), policy)
            await self.wake(
                tx,
                await queue.authors_to_wake(tx, drafting=drafting, posting=posting, max_age=policy.max_age),
            )

    async def probe_halts(self) -> None:
        """One cheap request for each halt that is due one. If it goes through, the halt is over."""
        db = self.service.db
        meter = StoredMeter(db, Budget.OVERHEAD, probing=True)
        for scope in await suspensions.claim_probes(db):
            try:
                with suppress(BadAnswer):
                    if scope == MODEL:
                        await self.service.writer.model.chat(meter, [{"role": "user", "content": "Say OK."}])
                    else:
                        await self.service.identity.verify(meter)
            except Failure as failure:
                log.warning("still halted", scope=scope, kind=type(failure).__name__)
            else:
                await suspensions.lift(db, scope)
                log.info("halt lifted", scope=scope)


async def _announce_budget(db: Database, budget: Decimal) -> None:
    if (await ledger.today(db))[Budget.REPLIES] >= budget:
        message = (
            f"Lastword has spent today's budget of ${budget}. Mentions wait until midnight UTC, "
            "or until DAILY_BUDGET_USD is raised."
        )
        await alerts.add(db, f"budget {datetime.now(UTC):%F} {budget}", message)


async def send_alerts(db: Database, http: httpx.AsyncClient, url: str, policy: Policy) -> None:
    """Slack reads `text` and Discord reads `content`. No alert holds a stranger's words."""
    await _announce_budget(db, policy.daily_budget)
    for key, message in await alerts.claim(db):
        try:
            response = await http.post(url, json={"text": message, "content": message})
        except httpx.HTTPError as error:
            log.warning("alert not delivered", kind=type(error).__name__)
            continue
        if response.is_success:
            await alerts.mark_sent(db, key)
        else:
            log.warning("alert not delivered", status=response.status_code)


async def expire_text(db: Database, retention: timedelta) -> None:
    await erasure.expire_all(db, retention)
    await alerts.prune(db)
