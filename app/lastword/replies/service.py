"""The engagement service, which takes a stored mention to a reply or to the reason for none."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from datetime import datetime

import structlog

from lastword.account.identity import Identity
from lastword.core.admission import admit
from lastword.core.costs import Budget
from lastword.core.engagement import Engagement, Outgoing
from lastword.core.failures import MODEL, Failure, Outage, Refused
from lastword.core.health import Link
from lastword.core.policy import Policy
from lastword.core.states import Reason, Status
from lastword.core.waiting import WaitRule, next_step
from lastword.llm.structured import BadAnswer
from lastword.replies.publisher import AlreadyAnswered, Publisher
from lastword.replies.reconcile import OwnTimeline
from lastword.replies.refusals import halt_if_repeated
from lastword.replies.threads import Threads
from lastword.replies.timing import Timing
from lastword.replies.transitions import change_status, postpone, retry_or_fail
from lastword.store import authors, engagements, health, posts, refusals, replies, snapshots
from lastword.store.database import UNAVAILABLE, Database
from lastword.store.engagements import Changes, Stale
from lastword.store.meter import StoredMeter
from lastword.store.snapshots import Snapshot
from lastword.writing.context import Brief
from lastword.writing.writer import Action, Draft, Writer

log = structlog.get_logger()

_CHANGED_BY_OTHERS = (Stale, AlreadyAnswered)
_WITHHELD = {
    Action.REPLY: (Status.SKIPPED, Reason.UNSAFE_DRAFT),
    Action.SKIP: (Status.SKIPPED, Reason.WRITER_DECLINED),
    Action.HOLD: (Status.HELD, Reason.WRITER_HELD),
    Action.OPT_OUT: (Status.SKIPPED, Reason.OPTED_OUT),
}


@dataclass(frozen=True)
class EngagementService:
    db: Database
    identity: Identity
    timeline: OwnTimeline
    threads: Threads
    writer: Writer
    publisher: Publisher
    policy: Policy
    wait_rule: WaitRule
    timing: Timing

    async def handle_next(self, job_key: str) -> None:
        """Takes the first mention in this author's line as far as it can go."""
        found = await snapshots.load_next(self.db, job_key)
        outgoing = found.engagement if isinstance(found, Snapshot) else found
        if outgoing is None or not outgoing.due:
            return
        with structlog.contextvars.bound_contextvars(post_id=outgoing.post_id):
            try:
                async with self._retried_on_error(outgoing):
                    if outgoing.status is Status.POSTING:
                        await self._resolve_unconfirmed(outgoing)
                    elif isinstance(found, Snapshot):
                        await self._answer(found)
                    else:
                        await self.publisher.send(outgoing)
            except _CHANGED_BY_OTHERS:
                log.info("mention changed while it was being worked on")

    async def _answer(self, snapshot: Snapshot) -> None:
        engagement = snapshot.engagement

        # The rules and the wait come first, because they cost nothing.
        if await self._stopped_by_rules(snapshot, with_thread=False):
            return
        if reason := self.wait_rule.reason(next_step(engagement), snapshot.conditions):
            await change_status(self.db, engagement, Status.QUEUED, reason)
            return

        # The thread, and any reply that the mention already has.
        bot = await self.identity.bot()
        if await self.timeline.check(engagement):
            snapshot = await snapshots.load(self.db, engagement)
            if snapshot.engagement.version != engagement.version:
                raise Stale
        meter = StoredMeter(
            self.db, Budget.REPLIES, engagement.post_id, already_permitted=[MODEL], daily_limit=self.policy.daily_budget
        )
        snapshot = await self.threads.with_ancestors(meter, snapshot)
        if reply_id := snapshot.thread.reply_id:
            await replies.record(self.db, list((await posts.get(self.db, [reply_id])).values()), "bot")
            return

        # The rules again, now with the cap. Text is read only after them, and may itself show a reason to stop.
        if await self._stopped_by_rules(snapshot):
            return
        if engagement.draft is None:
            snapshot = await self.threads.with_text(meter, snapshot)
            if await self._stopped_by_rules(snapshot):
                return
        bystanders = await self.threads.bystanders(meter, snapshot.thread, bot)

        # The writer and the draft checks, unless a draft is already paid for, and then the send.
        if engagement.draft is not None:
            await self.publisher.send(engagement, bystanders)
            return
        # The reads may have used up the budget. Each of them has reloaded the conditions.
        if reason := self.wait_rule.reason(next_step(engagement), snapshot.conditions):
            await change_status(self.db, engagement, Status.QUEUED, reason)
            return
        drafting = await change_status(self.db, engagement, Status.DRAFTING, None, **_place_in_thread(snapshot))
        async with self._retried_on_error(drafting):
            try:
                draft = await self.writer.write(meter, Brief.of(snapshot.thread, bot, snapshot.recent_replies))
            except (BadAnswer, Refused, Outage) as error:
                await self._handle_model_failure(drafting, error, last_tried_at=engagement.changed_at)
                return
            if snapshot.model_has_refused:
                await refusals.clear(self.db, Link.MODEL)
            if draft.action is Action.REPLY and draft.text:
                drafted = replace(drafting, draft=draft.text, typed=False, stance=draft.stance, tries=0)
                await self.publisher.send(drafted, bystanders, draft.attempts)
            else:
                await self._withhold(drafting, draft)

    async def _stopped_by_rules(self, snapshot: Snapshot, *, with_thread: bool = True) -> bool:
        engagement = snapshot.engagement
        verdict = admit(snapshot.mention(approved=bool(engagement.approval), with_thread=with_thread), self.policy)
        if verdict:
            place = _place_in_thread(snapshot) if with_thread else Changes()
            await change_status(self.db, engagement, verdict.status, verdict.reason, **place)
        return verdict is not None

    async def _resolve_unconfirmed(self, outgoing: Outgoing) -> None:
        """Reading the timeline marks the row as replied if the post is there. Otherwise it goes back in the queue."""
        await self.timeline.check(outgoing)
        if (await engagements.get(self.db, outgoing.post_id)).status is Status.POSTING:
            log.info("reply not found on X; it will be sent again")
            await engagements.move(self.db, outgoing, Status.QUEUED)

    async def _withhold(self, engagement: Engagement, draft: Draft) -> None:
        status, reason = _WITHHELD[draft.action]
        detail = draft.objections if reason is Reason.UNSAFE_DRAFT else draft.note
        changes = Changes(draft=draft.text, typed=False, stance=draft.stance, attempts=draft.attempts)
        author_id, post_id = engagement.author_id, engagement.target_id
        async with self.db.transaction() as tx:
            await authors.lock(tx, author_id)
            await change_status(tx, engagement, status, reason, detail=detail, **changes)
            if reason is Reason.OPTED_OUT and await authors.set_consent(tx, author_id, post_id, opted_out=True):
                await engagements.cancel(tx, engagements.by_author(author_id), reason, "bot")

    async def _handle_model_failure(
        self, engagement: Engagement, error: BadAnswer | Refused | Outage, last_tried_at: datetime
    ) -> None:
        """The mention uses a try only if the fault is its own. Otherwise it waits for the model."""
        post_id = engagement.post_id
        if isinstance(error, Outage):
            own_fault = engagement.setbacks and await health.fails_only_for(self.db, Link.MODEL, post_id, last_tried_at)
            failure: Failure | None = None if own_fault else error
        else:
            failure = await halt_if_repeated(self.db, Link.MODEL, MODEL, post_id, str(error))
        if failure:
            await postpone(self.db, engagement, failure, self.timing)
        else:
            await retry_or_fail(self.db, engagement, Reason.WRITER_FAILED, str(error), self.timing)

    @asynccontextmanager
    async def _retried_on_error(self, outgoing: Outgoing) -> AsyncIterator[None]:
        # A post that may be on X stays `posting` until the timeline has been read.
        status = Status.POSTING if outgoing.status is Status.POSTING else Status.QUEUED
        try:
            yield
        except (*_CHANGED_BY_OTHERS, *UNAVAILABLE):
            raise
        except Failure as failure:
            await postpone(self.db, outgoing, failure, self.timing, status=status)
        except Exception as error:
            log.exception("unexpected error")
            cause = f"Unexpected {type(error).__name__}; the log has its stack."
            if status is Status.POSTING:
                await postpone(self.db, outgoing, Outage(cause), self.timing, status=status)
            else:
                await retry_or_fail(self.db, outgoing, Reason.INTERNAL_ERROR, cause, self.timing)


def _place_in_thread(snapshot: Snapshot) -> Changes:
    return Changes(cap=snapshot.thread.cap, conversation_id=snapshot.thread.conversation_id)
