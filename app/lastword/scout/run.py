"""One run: plan, search, filter, triage, and refill until there are enough cool threads."""

from collections import Counter
from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from enum import StrEnum
from functools import partial

from sqlalchemy import func
from sqlalchemy.ext.asyncio import AsyncConnection

from lastword.core.advice import explain
from lastword.core.errors import UserError
from lastword.core.failures import OverBudget, RateLimited
from lastword.core.formatting import Json, counted, moment
from lastword.llm.structured import BadAnswer
from lastword.scout import cards
from lastword.scout.model_calls import ModelCalls
from lastword.scout.requests import Search
from lastword.scout.rules import Candidate, Drop, Filters, why_dropped
from lastword.scout.search_pages import SearchPages
from lastword.scout.store import interactions, lists, runs, searches
from lastword.scout.store.searches import Scored
from lastword.store.database import Database
from lastword.store.meter import CompanionMeter

_MAX_SAVED_QUERIES = 8
_SINGLE_PASS_BUCKET = 20


class StopReason(StrEnum):
    TARGET = "target"
    EXHAUSTED = "exhausted"
    ABORTED = "aborted"
    RATE_LIMITED = "rate_limited"
    TERMINAL_ERROR = "terminal_error"


Ending = tuple[StopReason, str]
"""Why a run ended, and the message that says so."""
Work = Callable[["Run"], Awaitable[Ending]]


@dataclass
class Run:
    db: Database
    request: Search
    filters: Filters
    pages: SearchPages
    model: ModelCalls
    meter: CompanionMeter
    emit: Callable[[Json], None]
    started_at: datetime
    queries: list[str] = field(default_factory=list)
    waiting: list[Candidate] = field(default_factory=list)
    """The posts that passed the filters and are not yet scored."""
    scored: list[Scored] = field(default_factory=list)
    dropped: Counter[Drop] = field(default_factory=Counter)
    unscored: int = 0
    triage_error: str | None = None
    _is_complete: bool = False
    """Whether X answered a search, and the run then reached its own end."""
    _has_scored_new_post: bool = False
    """Whether a post that this run read from a search got a usable score. Until then, the run removes no list."""
    _read_ids: set[str] = field(default_factory=set)
    _scored_ids: set[str] = field(default_factory=set)
    _turns: list[Json] = field(default_factory=list)

    @property
    def cool(self) -> list[Scored]:
        return [each for each in self.shown if each.verdict.cool]

    @property
    def shown(self) -> list[Scored]:
        """The scored posts, less those that the operator has marked since the run began."""
        return [each for each in self.scored if not self.filters.marks.why_hidden(each.post)]

    async def find_cool_threads(self) -> Ending:
        request, replanned = self.request, False
        # Cool threads from earlier runs count towards the target, but newer posts are always read and scored.
        read_before = await self._plan()
        earlier, self.waiting = self.waiting, []
        for query in read_before:
            await self._read_page(query)
        while self.waiting and len(self.cool) >= request.target_cool:
            await self._triage(request.bucket_size)
        self.waiting += earlier

        while len(self.cool) < request.target_cool:
            await self._fill_bucket()
            if self.waiting:
                await self._triage(request.bucket_size)
            elif not self.pages.can_afford_a_page():
                return StopReason.EXHAUSTED, f"The run's budget of {self.pages.budget} posts is spent."
            elif replanned:
                self.pages.check_something_was_searched()
                return StopReason.EXHAUSTED, "The searches have no more results."
            else:
                replanned = True
                await self._replan()
        return StopReason.TARGET, f"Found {counted(len(self.cool), 'cool thread', 'cool threads')}."

    async def search_once(self) -> Ending:
        """Reads one page of each query and scores one bucket. A failed triage is kept in `triage_error`."""
        await self._plan()
        for query in self.queries:
            await self._read_page(query)
        self.pages.check_something_was_searched()
        try:
            if self.waiting:
                await self._triage(_SINGLE_PASS_BUCKET)
        except UserError as error:
            self.triage_error = f"Triage failed. {explain(error)}"
        self.unscored += len(self.waiting)
        return StopReason.EXHAUSTED, "One pass is done."

    async def perform(self, work: Work) -> Ending:
        """Gives each failure its own stop reason, so that none is reported as having run out of posts."""
        try:
            ending = await work(self)
        except OverBudget as error:
            return StopReason.EXHAUSTED, str(error)
        except UserError as error:
            await self.report("error", message := explain(error))
            return StopReason.RATE_LIMITED if isinstance(error, RateLimited) else StopReason.TERMINAL_ERROR, message
        self._is_complete = self.pages.pages_read > 0 and not self.triage_error
        return ending

    async def finish(self, reason: StopReason, message: str) -> None:
        """Stores how the run ended. The earlier lists are removed only if it is complete and found cool threads."""
        await self._refresh()
        listed = {post_id for saved in await lists.newest_first(self.db) for post_id in saved.post_ids}
        has_unlisted = any(each.post.id not in listed for each in self.cool)
        async with self.db.transaction() as tx:
            if self._is_complete and self.cool and (self._has_scored_new_post or has_unlisted):
                await self._save_list(tx, keep=1)
            await runs.update_latest(tx, progress=self._outcome(reason, message), ended_at=func.now())
            await runs.add_to_log(tx, "done", message)

    async def _save_list(self, tx: AsyncConnection, keep: int) -> None:
        """Dismissed threads are saved too, since they can be brought back."""
        post_ids = [each.post.id for each in self.scored if each.verdict.cool]
        await lists.save(tx, self.started_at, self.request.agenda, self.queries, post_ids)
        if self._has_scored_new_post:
            await lists.keep_newest(tx, keep)

    async def _refresh(self) -> None:
        """Cards are marked and posts are erased while the run goes on, perhaps through another process."""
        self.scored = list((await searches.scores(self.db, self.request.agenda, self._scored_ids)).values())
        self.waiting = await searches.still_stored(self.db, self.waiting)
        marks = await interactions.marks(self.db)
        self.filters = replace(self.filters, marks=marks)
        self.dropped.update(filter(None, map(marks.why_hidden, self.waiting)))
        self.waiting = [post for post in self.waiting if not marks.why_hidden(post)]

    async def _triage(self, size: int) -> None:
        await self._refresh()
        if not (bucket := self.waiting[:size]):
            return
        await self.report("triaging", f"Scoring {_posts(len(bucket))}.")
        parents = await self.pages.parents(bucket)
        read_bucket = partial(searches.still_stored, self.db, bucket)
        verdicts = await self.model.triage(self.request.agenda, read_bucket, parents)
        new = [Scored(post, verdicts[post.id]) for post in bucket if post.id in verdicts]
        self._scored_ids.update(verdicts)
        self.waiting = self.waiting[size:]
        self.unscored += len(bucket) - len(new)
        async with self.db.transaction() as tx:
            saved = await searches.save_scores(tx, self.request.agenda, new)
            self.scored += saved
            self._has_scored_new_post |= any(each.post.id in self._read_ids for each in saved)
            # Until it is complete, a run adds a list only for a thread that it found itself.
            if any(each.verdict.cool for each in saved):
                await self._save_list(tx, keep=lists.MAX_KEPT)
        await self._report_scored(verdicts.keys())

    async def report(self, stage: str, message: str, **more: object) -> None:
        event = self._event(stage, message)
        status = "failed" if stage == "error" else "completed"
        self._turns.append(
            {"id": f"turn-{len(self._turns) + 1}", "role": stage, "status": status, "title": message, "at": event["at"]}
        )
        await runs.update_latest(self.db, progress=event)
        self.emit(event | more)
        await runs.add_to_log(self.db, stage, message)

    def _event(self, stage: str, message: str) -> Json:
        return {
            "stage": stage,
            "message": message,
            "at": datetime.now(UTC).isoformat(),
            "startedAt": moment(self.started_at),
            "agenda": self.request.agenda,
            "bucketSize": self.request.bucket_size,
            "targetCool": self.request.target_cool,
            "candidates": min(len(self.waiting), self.request.bucket_size),
            "coolCount": len(self.cool),
            "queries": list(self.queries),
            "cost": {
                "usd": float(self.meter.spent),
                "postsRead": self.pages.posts_read,
                "modelCalls": self.model.count,
            },
        }

    def _outcome(self, reason: StopReason, message: str) -> Json:
        warning = f"{_posts(self.unscored)} got no usable score, and had to be dropped." if self.unscored else None
        return self._event("done", message) | {"stopReason": reason, "triageWarning": warning}

    def done_event(self, reason: StopReason, message: str) -> Json:
        counts = {"read": self.pages.posts_read, "scored": len(self._scored_ids), "cool": len(self.cool)}
        return self._outcome(reason, message) | {
            "threads": cards.best_first(self.cool),
            "pipelineCounts": counts | {cause: self.dropped[cause] for cause in Drop},
            "opencodeTurns": self._turns,
        }

    async def _plan(self) -> list[str]:
        """Returns the queries that have been run before. An agenda is planned once, so that its cursors are reused."""
        agenda = self.request.agenda
        queries = self.request.queries or await searches.plan(self.db, agenda)
        if not queries:
            await self.report("planning", "Planning searches.")
            if not (queries := await self.model.plan(agenda)):
                raise BadAnswer("The model planned no searches.")
            await searches.save_plan(self.db, agenda, queries)
        return await self._add_queries(queries)

    async def _replan(self) -> None:
        await self.report("planning", "The searches have no more results, so Scout is planning others.")
        await self._add_queries(await self.model.plan(self.request.agenda, self.queries))
        if not self.request.queries:
            await searches.save_plan(self.db, self.request.agenda, self.queries[-_MAX_SAVED_QUERIES:])

    async def _add_queries(self, queries: Sequence[str]) -> list[str]:
        read_before = []
        for query in dict.fromkeys(queries):
            self.queries.append(query)
            if await self.pages.add_query(query):
                read_before.append(query)
            await self._filter(await searches.found_by(self.db, query, self.pages.since))
        return read_before

    async def _fill_bucket(self) -> None:
        while len(self.waiting) < self.request.bucket_size and not self.pages.exhausted:
            if not await self._read_page(self.pages.next_query):
                return

    async def _read_page(self, query: str) -> bool:
        """Returns False if the budget does not allow a page, after setting aside reads for waiting replies' parents."""
        reserved = len([post for post in self.waiting if post.parent_id])
        if not self.pages.can_afford_a_page(reserved):
            return False
        await self.report("searching", f"Searching: {query}")
        found = await self.pages.read_page(query, reserved)
        self._read_ids.update(post.id for post in found)
        before = self.dropped.total()
        await self._filter(found)
        dropped = self.dropped.total() - before
        await self.report("filtering", f"Read {_posts(len(found))}; the filters dropped {dropped}.")
        return True

    async def _filter(self, found: Sequence[Candidate]) -> None:
        await self._refresh()
        survivors = []
        for post in found:
            if cause := why_dropped(post, self.filters, self.pages.seen_ids):
                self.dropped[cause] += 1
            else:
                survivors.append(post)
            self.pages.seen_ids.add(post.id)
        cached = await searches.scores(self.db, self.request.agenda, [post.id for post in survivors])
        self.waiting += [post for post in survivors if post.id not in cached]
        self._scored_ids.update(cached)
        await self._report_scored(cached.keys())

    async def _report_scored(self, post_ids: Collection[str]) -> None:
        if not post_ids:
            return
        await self._refresh()
        new = [each for each in self.shown if each.post.id in post_ids]
        cool = [each for each in new if each.verdict.cool]
        others = cards.best_first(each for each in new if not each.verdict.cool)
        message = f"{len(cool)} of {len(new)} {'is' if 1 in (len(cool), len(new)) else 'are'} cool."
        await self.report("partial", message, threads=cards.best_first(cool), others=others)


def _posts(count: int) -> str:
    return counted(count, "post", "posts")
