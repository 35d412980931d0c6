"""Tests each halt now and then. A halt lifts only when the kind of request that failed works again."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

import structlog

from lastword.account.identity import Identity
from lastword.config.reloading import Reloadable
from lastword.core.costs import Budget
from lastword.core.failures import FILES, MODEL, Failure, HaltCause, Halted, Refused
from lastword.core.health import Component
from lastword.core.waiting import NextStep, WaitRule
from lastword.llm.structured import BadAnswer
from lastword.replies.halts import refusals
from lastword.replies.pipeline import Pipeline
from lastword.replies.queue import waiting
from lastword.store import health, snapshots, suspensions
from lastword.store.database import Database
from lastword.store.meter import StoredMeter
from lastword.store.suspensions import Suspension
from lastword.writing.draft import Drafter
from lastword.writing.trying.trial import probe_models
from lastword.x.reader import Reader

log = structlog.get_logger()


@dataclass(frozen=True)
class HaltProber:
    db: Database
    identity: Identity
    reader: Reader
    drafter: Reloadable[Drafter]
    pipeline: Pipeline
    wait_rule: WaitRule
    posting_endpoint_scope: str

    async def probe_due(self) -> None:
        """Tests the account's own halts. A halt for broken files needs no test, since loading them lifts it."""
        for halt in await suspensions.claim_probes(self.db, shared=False):
            if halt.scope == FILES or await self.probe_by_posting(halt):
                continue
            if halt.scope == self.posting_endpoint_scope:
                # Only a post can test this halt, so the next mention that arrives is tried at once.
                await suspensions.probe_soon(self.db, halt.scope)
            else:
                await self.probe_without_posting(halt)

    async def probe_by_posting(self, halt: Suspension) -> bool:
        """Lets one waiting mention through the halt, which lifts if X accepts it. Returns False if none can go."""
        if halt.component is not Component.POSTING:
            return False
        conditions = await snapshots.conditions(self.db)
        conditions = replace(conditions, halted_scopes=set(conditions.halted_scopes) - {halt.scope})
        # A halt that reads can test too is not worth a new draft.
        steps = [step for step in NextStep if step is not NextStep.DRAFT or halt.scope == self.posting_endpoint_scope]
        open_steps = [step for step in steps if not self.wait_rule.reason(step, conditions)]
        chosen = await waiting.next_to_probe_with(self.db, open_steps, self.wait_rule.policy)
        if chosen is None:
            return False
        await suspensions.let_through(self.db, halt, chosen.post_id)
        await self.pipeline.handle_next(chosen.job_key)
        # If the mention ended without a post, for example as a skip, nothing was learnt and another is tried.
        await suspensions.probe_soon(self.db, halt.scope, if_let_through=chosen.post_id)
        return True

    async def probe_without_posting(self, halt: Suspension) -> bool:
        """Returns whether it learnt anything, which a fault of the account's own may prevent."""
        meter = StoredMeter(self.db, Budget.OVERHEAD, probing=True)
        try:
            if halt.scope == MODEL:
                await self._draft_a_reply(meter, halt)
            else:
                await self._read_from_x(meter)
        except Failure as failure:
            log.warning("still halted", scope=halt.scope, kind=type(failure).__name__)
            return isinstance(failure, Halted) and failure.scope == halt.scope
        await suspensions.lift(self.db, halt.scope, shared=halt.is_shared)
        await health.mark_recovered(self.db, halt.component)
        log.info("halt lifted", scope=halt.scope)
        return True

    async def _draft_a_reply(self, meter: StoredMeter, halt: Suspension) -> None:
        """The request has the same prompt and parameters as a real one, since any of them may be what is refused."""
        try:
            await probe_models(self.drafter.current, meter)
        except BadAnswer as error:
            # An unusable answer still shows that access works, unless such answers are what caused the halt.
            if halt.halt is HaltCause.REFUSALS:
                await health.mark_failed(self.db, Component.MODEL, str(error))
                raise Halted(halt.scope, halt.halt, halt.detail) from error
        await refusals.clear_for_model(self.db)

    async def _read_from_x(self, meter: StoredMeter) -> None:
        bot = await self.identity.verify(meter)
        for failure in (await self.reader.try_real_queries(meter, bot.id)).values():
            # A plain refusal of one query is a fault of its own, which that query's component reports.
            if failure and not isinstance(failure, Refused):
                raise failure


async def probe_shared(db: Database, probers: Sequence[HaltProber]) -> None:
    """Tests the halts of the whole deployment, with the first account that can. A real post is the better test."""
    probes = (HaltProber.probe_by_posting, HaltProber.probe_without_posting)
    for halt in await suspensions.claim_probes(db, shared=True):
        for probe, prober in product(probes, probers):
            if await probe(prober, halt):
                break
