"""Ranks a backlog, so that a busy day's budget and posting limit go to the mentions that matter."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import structlog
from sqlalchemy import func, select, update

from lastword.config.reloading import Reloadable
from lastword.core.costs import Budget
from lastword.core.errors import UserError
from lastword.core.failures import Failure
from lastword.core.health import Component
from lastword.core.outcomes import Hold
from lastword.core.policy import Policy
from lastword.core.states import Rank, Reason, Status
from lastword.core.waiting import SMALL_BACKLOG, NextStep, WaitRule, ranking_calls_to_make
from lastword.llm.structured import BadAnswer, ModelDeclined
from lastword.replies.settle import settle
from lastword.replies.timing import Timing
from lastword.store import engagements, health, snapshots, tables, takeovers
from lastword.store.controls import policy_in_use
from lastword.store.database import Database
from lastword.store.engagements import EngagementChanged, transition
from lastword.store.meter import StoredMeter
from lastword.store.queue import RANKING
from lastword.store.sql import fixed
from lastword.store.tables import is_in_backlog
from lastword.writing.ranking import MAX_POSTS, Ranker

log = structlog.get_logger()

Posts = Sequence[tuple[str, str]]
"""Pairs of a mention's id and its text."""

_e, _p = tables.engagements.c, tables.posts.c
BACKLOG = select(func.count()).where(is_in_backlog(tables.engagements))
_can_be_ranked = is_in_backlog(tables.engagements) & (_e.status == fixed(Status.QUEUED)) & _e.draft.is_(None)
_UNRANKED = (
    select(_e.post_id, _p.text)
    .join(tables.posts, _p.id == _e.target_id)
    .where(_can_be_ranked, _e.rank.is_(None), _p.text.is_not(None))
)
_BACKLOG_IF_DUE = BACKLOG.where(RANKING.is_due, select(_UNRANKED.exists()).correlate(None).scalar_subquery())
"""It is 0 if no mention needs a rank, or a round may not start yet."""


class _Meter(StoredMeter):
    """It obeys only the budget and stores no halt or rate limit, because a fault in ranking must not stop replies."""

    async def permit(self, scopes: Sequence[str]) -> None:
        await self.require_budget()

    async def report(self, component: Component, failure: Failure) -> None:
        await health.mark_failed(self.db, component, str(failure))


@dataclass(frozen=True)
class BacklogRanking:
    db: Database
    ranker: Reloadable[Ranker]
    policy: Policy
    wait_rule: WaitRule
    timing: Timing

    async def rank_if_due(self) -> None:
        """If ranking fails, what is left keeps its place in the queue, oldest first."""
        backlog = await self.db.scalar(_BACKLOG_IF_DUE)
        if backlog and await self._calls_to_make(backlog):
            work = partial(self._rank_all, backlog)
            try:
                await RANKING.run(self.db, work, every=0, retry=self.timing.ranking_retry)
            except UserError as error:
                log.warning("ranking failed", kind=type(error).__name__)

    async def _calls_to_make(self, backlog: int) -> int:
        conditions = await snapshots.conditions(self.db)
        wait_reason = self.wait_rule.reason(NextStep.DRAFT, conditions)
        return ranking_calls_to_make(backlog, wait_reason, conditions, self.policy.with_choices(conditions.choices))

    async def _rank_all(self, backlog: int) -> None:
        """The backlog is taken at its size when the round began, so that skips do not leave its tail unranked."""
        # A burst that is still arriving gets a moment to fill whole calls, since each call pays for the prompt.
        await asyncio.sleep(self.timing.tick)
        skips_low = max(backlog, await self.db.scalar(BACKLOG)) > SMALL_BACKLOG
        while posts := await self._oldest_unranked(MAX_POSTS * await self._calls_to_make(backlog)):
            calls = [self._rank(posts[at : at + MAX_POSTS], skips_low) for at in range(0, len(posts), MAX_POSTS)]
            # Every call is awaited, so that one that fails does not throw away the others' paid answers.
            for error in await asyncio.gather(*calls, return_exceptions=True):
                if error:
                    raise error
            if len(posts) < MAX_POSTS:
                return

    async def _oldest_unranked(self, limit: int) -> Posts:
        return [(row.post_id, row.text) for row in await self.db.execute(_UNRANKED.order_by(_e.seq).limit(limit))]

    async def _rank(self, posts: Posts, skips_low: bool, *, may_retry: bool = True) -> None:
        """An unusable answer is paid for, so its posts must not come back in every round and use up the budget."""
        policy = await policy_in_use(self.db, self.policy)
        meter = _Meter(self.db, Budget.REPLIES, daily_limit=policy.ranking_budget)
        try:
            await self._save(await self.ranker.current.rank(meter, dict(posts)), skips_low)
        except BadAnswer as error:
            log.warning("ranking unusable", kind=type(error).__name__, posts=len(posts))
            await health.mark_failed(self.db, Component.RANKING, "The model's answer was filtered or unusable.")
            declined = isinstance(error, ModelDeclined)
            if declined and (half := len(posts) // 2):
                # One post can set off a provider's filter. Halving finds it, and ranks the rest.
                await self._rank(posts[:half], skips_low)
                await self._rank(posts[half:], skips_low)
            elif may_retry and not declined:
                await self._rank(posts, skips_low, may_retry=False)
            else:
                await self._save({post_id: Rank.NORMAL for post_id, _ in posts}, skips_low)

    async def _save(self, ranks: dict[str, Rank], skips_low: bool) -> None:
        ids = {rank: [post_id for post_id in ranks if ranks[post_id] == rank] for rank in Rank}
        # The holds come first, so that a crash cannot leave an urgent mention ranked but not held.
        for post_id in ids[Rank.URGENT]:
            await self._hold(post_id, Hold(Reason.NEEDS_PERSON, "It was ranked urgent."))
        if skips_low:
            # "Hello?" looks like chatter, but not from someone who is waiting for a person.
            is_low = _e.post_id.in_(ids[Rank.LOW])
            is_with_person = takeovers.ends_at(_e.author_id, _e.conversation_id).is_not(None)
            for row in await self.db.execute(select(_e.post_id).where(is_low, is_with_person)):
                await self._hold(row.post_id, Hold(Reason.WITH_PERSON))
            skipped = transition(Status.SKIPPED, Reason.LOW_PRIORITY, "bot").values(detail=None, rank=Rank.LOW)
            await self.db.execute(skipped.where(is_low, _can_be_ranked, ~_e.priority))
        for rank, post_ids in ids.items():
            if post_ids:
                await self.db.execute(update(tables.engagements).where(_e.post_id.in_(post_ids)).values(rank=rank))

    async def _hold(self, post_id: str, hold: Hold) -> None:
        """The row is read again if a worker changes it at the same moment."""
        while (waiting := await engagements.get(self.db, post_id)).status in (Status.QUEUED, Status.DRAFTING):
            with suppress(EngagementChanged):
                if not waiting.approval:
                    await settle(self.db, waiting, hold)
                return
