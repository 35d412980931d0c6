"""The engagement service: from a stored mention to a reply, or to the reason for none."""

from collections.abc import Awaitable
from dataclasses import dataclass, replace

import structlog

from lastword.account.identity import Identity
from lastword.core.admission import GATE_REASONS, Policy, delay, refusal
from lastword.core.costs import Budget
from lastword.core.engagement import Engagement
from lastword.core.failures import MODEL, Failure, Outage, Refused
from lastword.core.states import UNDER_WAY, Reason, Status
from lastword.llm.structured import BadAnswer
from lastword.replies.publisher import Publisher
from lastword.replies.reconcile import LookBack
from lastword.replies.threads import Thread, Threads
from lastword.replies.timing import Timing
from lastword.replies.transitions import conclude, start_over, use_a_try, wait_out
from lastword.store import authors, engagements, ledger, posts
from lastword.store.database import UNAVAILABLE, Database
from lastword.store.engagements import Changes, Stale
from lastword.store.meter import StoredMeter
from lastword.store.situation import situation
from lastword.writing.writer import Action, Draft, Writer

log = structlog.get_logger()


@dataclass(frozen=True)
class EngagementService:
    db: Database
    identity: Identity
    look_back: LookBack
    threads: Threads
    writer: Writer
    publisher: Publisher
    policy: Policy
    timing: Timing

    async def take_next(self, author_id: str) -> bool:
        """Move this author's oldest waiting mention along. False when nothing more can be done for now."""
        line = await engagements.next_for(self.db, author_id)
        if not (line and line[0].due):
            return False
        with structlog.contextvars.bound_contextvars(post_id=line[0].post_id):
            try:
                after = await self._or_set_back(line[0], self._engage(line[0]))
            except Stale:
                log.info("mention changed while it was being worked on")
                return True
        return after.reason not in GATE_REASONS if after.status in UNDER_WAY else len(line) > 1

    async def _engage(self, engagement: Engagement) -> Engagement:
        if engagement.status is Status.POSTING:
            return await self.publisher.reconcile(engagement, await self.identity.bot())

        # Who gets an answer, and is now the time?
        scopes = self.scopes(drafting=engagement.draft is None)
        gate, author = await situation(self.db, engagement.author_id, scopes)
        if reason := refusal(engagement, author, gate.now, self.policy):
            return await conclude(self.db, engagement, Status.SKIPPED, reason)
        if reason := delay(gate, self.policy):
            return await conclude(self.db, engagement, Status.QUEUED, reason)
        if restarted := await self._follow_late_edit(engagement):
            return restarted

        # The thread, from our own copy first.
        await self.look_back.before_answering(engagement)
        meter = StoredMeter(self.db, Budget.REPLIES, engagement.post_id, cleared=[MODEL])
        thread = await self.threads.load(meter, await self.identity.bot(), engagement.target_id)
        if reply_id := thread.reply_id:
            return await self.publisher.adopt(engagement, (await posts.get(self.db, [reply_id]))[reply_id])

        # The depth cap. A 4th reply ends here, before the model is called.
        if thread.cap.skip and not engagement.approval:
            return await self._mark(engagement, thread, Status.SKIPPED, Reason.THREAD_CAP)
        if thread.conversation.muted and not engagement.approval:
            return await self._mark(engagement, thread, Status.SKIPPED, Reason.MUTED)

        # What only a fresh read of the mention can show.
        if engagement.draft is None:
            thread = await self.threads.with_text(meter, thread)
        if thread.gone:
            return await self._mark(engagement, thread, Status.SKIPPED, thread.gone)
        if thread.mention.author.automated and not engagement.approval:
            return await self._mark(engagement, thread, Status.SKIPPED, Reason.AUTOMATED_AUTHOR)

        # The writer, unless a draft is already paid for; then the publisher.
        bystanders = await self.threads.bystanders(meter, thread)
        if engagement.draft is not None:
            return await self.publisher.publish(engagement, thread, bystanders)
        drafting = await self._mark(engagement, thread, Status.DRAFTING)
        return await self._or_set_back(drafting, self._write(drafting, engagement, meter, thread, bystanders))

    async def _write(
        self, engagement: Engagement, before: Engagement, meter: StoredMeter, thread: Thread, bystanders: set[str]
    ) -> Engagement:
        try:
            draft = await self.writer.write(meter, await self.threads.brief(thread))
        except (BadAnswer, Refused, Outage) as error:
            if isinstance(error, Outage) and not await self._fails_alone(before):
                raise
            return await use_a_try(self.db, engagement, Reason.WRITER_FAILED, str(error), self.timing)
        if draft.action is not Action.REPLY or draft.text is None:
            return await self._withhold(engagement, draft)
        drafted = replace(engagement, draft=draft.text, stance=draft.stance, tries=0)
        return await self.publisher.publish(drafted, thread, bystanders, draft.attempts)

    def scopes(self, *, drafting: bool) -> tuple[str, ...]:
        """No draft is paid for while it could not be posted."""
        return (*self.publisher.poster.scopes, *([MODEL] if drafting else []))

    async def _follow_late_edit(self, engagement: Engagement) -> Engagement | None:
        """Intake leaves a mention alone while a send is in doubt. If that came to nothing, an edit counts after all."""
        if not engagement.look_from:
            return None
        if not (edit := await posts.newer_version(self.db, engagement.post_id, engagement.target_id)):
            return None
        return await start_over(self.db, engagement, edit)

    async def _mark(
        self, engagement: Engagement, thread: Thread, status: Status, reason: Reason | None = None
    ) -> Engagement:
        place = Changes(cap=thread.cap, conversation_id=thread.conversation_id)
        return await conclude(self.db, engagement, status, reason, **place)

    async def _withhold(self, engagement: Engagement, draft: Draft) -> Engagement:
        status, reason = {
            Action.REPLY: (Status.SKIPPED, Reason.UNSAFE_DRAFT),
            Action.SKIP: (Status.SKIPPED, Reason.WRITER_DECLINED),
            Action.HOLD: (Status.HELD, Reason.WRITER_HELD),
            Action.OPT_OUT: (Status.SKIPPED, Reason.OPTED_OUT),
        }[draft.action]
        detail = " ".join(draft.attempts[-1].faults) if reason is Reason.UNSAFE_DRAFT else draft.note
        author_id = engagement.author_id
        async with self.db.transaction() as tx:
            await authors.lock(tx, author_id)
            ended = await conclude(
                tx,
                engagement,
                status,
                reason,
                detail=detail,
                draft=draft.text,
                stance=draft.stance,
                attempts=draft.attempts,
            )
            if reason is Reason.OPTED_OUT and await authors.set_consent(tx, author_id, ended.target_id, opted_out=True):
                await engagements.cancel(tx, engagements.by_author(author_id), reason, "bot")
        return ended

    async def _fails_alone(self, before: Engagement) -> bool:
        """An outage that spares everyone else is something about this mention."""
        return before.reason is Reason.RETRYING and await ledger.model_answered_since(self.db, before.changed_at)

    async def _or_set_back(self, engagement: Engagement, step: Awaitable[Engagement]) -> Engagement:
        try:
            return await step
        except (Stale, *UNAVAILABLE):
            raise
        except Exception as error:
            return await self._set_back(engagement, error)

    async def _set_back(self, engagement: Engagement, error: Exception) -> Engagement:
        # A reply that may be on X stays `posting` until a look settles it.
        status = Status.POSTING if engagement.status is Status.POSTING else Status.QUEUED
        if isinstance(error, Failure):
            return await wait_out(self.db, engagement, status, error, self.timing)
        log.exception("unexpected error")
        cause = f"Unexpected {type(error).__name__}; the log has its stack."
        if status is Status.POSTING:
            return await wait_out(self.db, engagement, status, Outage(cause), self.timing)
        return await use_a_try(self.db, engagement, Reason.INTERNAL_ERROR, cause, self.timing)
