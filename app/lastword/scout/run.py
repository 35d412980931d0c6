"""One run: plan, search, filter, triage, and refill until there are enough cool threads."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import StrEnum

from lastword.core.formatting import Json
from lastword.llm.structured import BadAnswer
from lastword.scout import cards
from lastword.scout.judge import Judge
from lastword.scout.requests import Search
from lastword.scout.rules import Candidate, Drop, Filters, why_dropped
from lastword.scout.store import interactions, searches
from lastword.scout.store.searches import Scored
from lastword.scout.supply import Supply
from lastword.store.database import Database
from lastword.store.meter import CompanionMeter

_MAX_PLAN = 8


class StopReason(StrEnum):
    TARGET = "target"
    EXHAUSTED = "exhausted"
    ABORTED = "aborted"
    RATE_LIMITED = "rate_limited"
    TERMINAL_ERROR = "terminal_error"


@dataclass
class Run:
    db: Database
    order: Search
    filters: Filters
    supply: Supply
    judge: Judge
    meter: CompanionMeter
    emit: Callable[[Json], None]
    queries: list[str] = field(default_factory=list)
    waiting: list[Candidate] = field(default_factory=list)
    """Past the filters, and not yet scored."""
    scored: list[Scored] = field(default_factory=list)
    dropped: Counter[Drop] = field(default_factory=Counter)
    unscored: int = 0
    _seen: set[str] = field(default_factory=set)
    _turns: list[Json] = field(default_factory=list)

    @property
    def cool(self) -> list[Scored]:
        return [each for each in self.scored if each.verdict.cool]

    async def to_target(self) -> tuple[StopReason, str]:
        order, replanned = self.order, False
        # Cool threads from earlier runs count, but what has been posted since is always looked at.
        known = await self._begin()
        earlier, self.waiting = self.waiting, []
        for query in known:
            await self._read_page(of=query)
        while self.waiting and len(self.cool) >= order.target_cool:
            await self.triage(order.bucket_size)
        self.waiting += earlier

        while len(self.cool) < order.target_cool:
            while len(self.waiting) < order.bucket_size and not self.supply.dry and await self._read_page():
                pass
            if self.waiting:
                await self.triage(order.bucket_size)
            elif not self.supply.affords_a_page():
                return StopReason.EXHAUSTED, f"The run's budget of {self.supply.budget} posts is spent."
            elif replanned:
                self.supply.check_something_was_searched()
                return StopReason.EXHAUSTED, "The searches have nothing more."
            else:
                replanned = True
                await self._replan()
        return StopReason.TARGET, f"Found {len(self.cool)} cool thread(s)."

    async def gather_once(self) -> None:
        """One page of each query."""
        await self._begin()
        for query in self.queries:
            await self._read_page(of=query)
        self.supply.check_something_was_searched()

    async def triage(self, size: int) -> None:
        bucket = self.waiting[:size]
        await self.tell("triaging", f"Scoring {len(bucket)} post(s).")
        verdicts = await self.judge.triage(self.order.agenda, bucket, await self.supply.parents(bucket))
        async with self.db.transaction() as tx:
            await searches.save_scores(tx, self.order.agenda, verdicts)
        self.waiting = self.waiting[size:]
        self.unscored += len(bucket) - len(verdicts)
        await self._keep([Scored(post, verdicts[post.id]) for post in bucket if post.id in verdicts])

    async def tell(self, stage: str, message: str, **more: object) -> None:
        event = self.event(stage, message)
        at = event["at"]
        status = "failed" if stage == "error" else "completed"
        self._turns.append(
            {"id": f"turn-{len(self._turns) + 1}", "role": stage, "status": status, "title": message, "at": at}
        )
        self.emit(event | more)
        await interactions.log(self.db, stage, message)

    def event(self, stage: str, message: str) -> Json:
        return {
            "stage": stage,
            "message": message,
            "at": datetime.now(UTC).isoformat(),
            "candidates": min(len(self.waiting), self.order.bucket_size),
            "coolCount": len(self.cool),
            "queries": list(self.queries),
            "cost": {
                "usd": float(self.meter.spent),
                "postsRead": self.supply.posts_read,
                "modelCalls": self.judge.calls,
            },
        }

    def outcome(self, reason: StopReason, message: str) -> Json:
        counts = {"read": self.supply.posts_read, "scored": len(self.scored), "cool": len(self.cool)}
        return self.event("done", message) | {
            "bucketSize": self.order.bucket_size,
            "stopReason": reason,
            "threads": cards.best_first(self.cool),
            "pipelineCounts": counts | {cause: self.dropped[cause] for cause in Drop},
            "triageWarning": f"{self.unscored} post(s) got no usable score and were dropped."
            if self.unscored
            else None,
            "opencodeTurns": self._turns,
        }

    async def _begin(self) -> list[str]:
        """Returns the queries that have been run before. An agenda is planned once, so that its cursors hold."""
        agenda = self.order.agenda
        queries = self.order.queries or await searches.plan(self.db, agenda)
        if not queries:
            await self.tell("planning", "Planning searches.")
            if not (queries := await self.judge.plan(agenda)):
                raise BadAnswer("The model planned no searches.")
            await searches.save_plan(self.db, agenda, queries)
        return await self._add(queries)

    async def _replan(self) -> None:
        await self.tell("planning", "The searches ran dry. Planning others.")
        await self._add(await self.judge.plan(self.order.agenda, self.queries))
        if not self.order.queries:
            await searches.save_plan(self.db, self.order.agenda, self.queries[-_MAX_PLAN:])

    async def _add(self, queries: Sequence[str]) -> list[str]:
        known = []
        for query in dict.fromkeys(queries):
            self.queries.append(query)
            earlier, run_before = await self.supply.add(query)
            await self._sift(earlier)
            known += [query] * run_before
        return known

    async def _read_page(self, of: str | None = None) -> bool:
        """False if the budget does not allow one. The parents of waiting replies have first call on it."""
        reserved = sum(bool(post.parent_id) for post in self.waiting)
        if not self.supply.affords_a_page(reserved):
            return False
        await self.tell("searching", f"Searching: {of or self.supply.next_query}")
        found, before = await self.supply.page(reserved, of), self.dropped.total()
        await self._sift(found)
        await self.tell("filtering", f"Read {len(found)} post(s); the filters dropped {self.dropped.total() - before}.")
        return True

    async def _sift(self, found: Sequence[Candidate]) -> None:
        survivors = []
        for post in found:
            if cause := why_dropped(post, self.filters, self._seen):
                self.dropped[cause] += 1
            else:
                survivors.append(post)
            self._seen.add(post.id)
        cached = await searches.scores(self.db, self.order.agenda, [post.id for post in survivors])
        self.waiting += [post for post in survivors if post.id not in cached]
        await self._keep(list(cached.values()))

    async def _keep(self, new: Sequence[Scored]) -> None:
        if not new:
            return
        self.scored += new
        cool = [each for each in new if each.verdict.cool]
        if cool:
            await cards.save(self.db, self.order.agenda, self.queries, self.cool)
        others = cards.best_first(each for each in new if not each.verdict.cool)
        await self.tell(
            "partial", f"{len(cool)} of {len(new)} are cool.", threads=cards.best_first(cool), others=others
        )
