"""Tests whether a halt can be lifted."""

from contextlib import suppress
from dataclasses import dataclass

import structlog

from lastword.account.identity import Identity
from lastword.core.costs import Budget
from lastword.core.failures import MODEL, Failure
from lastword.llm.client import Model
from lastword.llm.structured import BadAnswer
from lastword.store import suspensions
from lastword.store.database import Database
from lastword.store.meter import StoredMeter

log = structlog.get_logger()


@dataclass(frozen=True)
class HaltProber:
    db: Database
    identity: Identity
    model: Model

    async def probe(self) -> None:
        """Makes one cheap request for each halt that is due one, and lifts the halt if it goes through."""
        meter = StoredMeter(self.db, Budget.OVERHEAD, probing=True)
        for scope in await suspensions.claim_probes(self.db):
            try:
                with suppress(BadAnswer):
                    if scope == MODEL:
                        await self.model.chat(meter, [{"role": "user", "content": "Say OK."}])
                    else:
                        await self.identity.verify(meter)
            except Failure as failure:
                log.warning("still halted", scope=scope, kind=type(failure).__name__)
            else:
                await suspensions.lift(self.db, scope)
                log.info("halt lifted", scope=scope)
