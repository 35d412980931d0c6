"""Takes a stored mention to a reply, or to the reason for none.

    load ─ rules ─ wait? ─ thread ─ rules and cap ─ draft ─► outcome ─► settle
                                                                │          ▲
                                                              Ready ─► send┘

`_decide` goes through those steps and returns an outcome. It may read, pay for reads and mark the mention as
`drafting`, but it stores no verdict. `settle` does that, with all that follows from it, in one transaction.
The publisher settles too: the verdict of its last check, and then what came of the send.
"""

from dataclasses import dataclass, replace

import structlog

from lastword.account.identity import Identity
from lastword.config.reloading import Reloadable
from lastword.core.admission import admit_for_drafting
from lastword.core.costs import Budget
from lastword.core.engagement import Changes, Outgoing
from lastword.core.outcomes import Outcome, Ready, Replied, Wait
from lastword.core.phrases import Phrases
from lastword.core.policy import Policy
from lastword.core.states import Status
from lastword.core.waiting import NextStep, WaitRule, next_step
from lastword.plugins.calling import Plugins
from lastword.replies.drafting import DraftingStep
from lastword.replies.send.own_timeline import OwnTimeline
from lastword.replies.send.publisher import AlreadyAnswered, Publisher
from lastword.replies.setbacks import Setbacks
from lastword.replies.settle import settle
from lastword.replies.threads import Threads
from lastword.store import posts, snapshots
from lastword.store.database import UNAVAILABLE, Database
from lastword.store.engagements import EngagementChanged
from lastword.store.meter import StoredMeter
from lastword.store.snapshots import Snapshot

log = structlog.get_logger()

_CHANGED_BY_OTHERS = (EngagementChanged, AlreadyAnswered)


@dataclass(frozen=True)
class Pipeline:
    db: Database
    identity: Identity
    timeline: OwnTimeline
    threads: Threads
    plugins: Plugins
    drafting: DraftingStep
    publisher: Publisher
    setbacks: Setbacks
    policy: Policy
    wait_rule: WaitRule
    person_phrases: Reloadable[Phrases]

    async def handle_next(self, job_key: str) -> None:
        """Takes the first mention in this author's line as far as it can go."""
        outgoing, snapshot = await snapshots.load_next(self.db, job_key)
        if outgoing and outgoing.due:
            with structlog.contextvars.bound_contextvars(post_id=outgoing.post_id):
                try:
                    await self._handle(outgoing, snapshot)
                except _CHANGED_BY_OTHERS:
                    log.info("mention changed while it was being worked on")

    async def _handle(self, outgoing: Outgoing, snapshot: Snapshot | None) -> None:
        try:
            if outgoing.status is Status.POSTING:
                outcome = await self._look_for_doubtful_reply(outgoing)
            else:
                # A standalone post has no snapshot, and nothing to decide.
                outcome = await self._decide(snapshot) if snapshot else Ready()
            if isinstance(outcome, Ready):
                await self.publisher.send(outgoing, outcome)
                return
        except (*_CHANGED_BY_OTHERS, *UNAVAILABLE):
            raise
        except Exception as error:
            outcome = self.setbacks.after_error(error, outgoing)
        await settle(self.db, outgoing, outcome)

    async def _decide(self, snapshot: Snapshot) -> Outcome:
        engagement = snapshot.engagement
        daily_limit = None if engagement.approval else self._policy_for(snapshot).bot_budget
        meter = StoredMeter(self.db, Budget.REPLIES, engagement.post_id, daily_limit=daily_limit)

        # The rules and the wait come first, because they cost nothing.
        if outcome := await self._rules(snapshot, with_thread=False) or self._wait(snapshot):
            return outcome

        # X is asked for any reply that we do not know of, and for the thread. Then the rules run again, with the cap.
        bot = await self.identity.bot()
        if await self.timeline.check(engagement):
            snapshot = await self.threads.reload(snapshot)
            if outcome := await self._rules(snapshot, with_thread=False):
                return outcome
        snapshot = await self.threads.with_ancestors(meter, snapshot)
        if outcome := await self._rules(snapshot):
            return outcome
        if next_step(engagement.progress, self.policy) is not NextStep.DRAFT:
            return Ready(bystanders=await self.threads.bystanders(meter, snapshot.thread, bot))

        # Text is paid for only within the cap, and may itself show a reason to stop. Plugins cannot lift a rule.
        snapshot = await self.threads.with_text(meter, snapshot)
        # The phrases are looked for again, because their file may have been unreadable when the mention arrived.
        phrase = None if engagement.urgent else self.person_phrases.current.find(snapshot.thread.mention.text or "")
        if outcome := await self._rules(snapshot, phrase=phrase) or await self.plugins.admit(snapshot.thread.mention):
            return outcome.keeping(snapshot.place_in_thread)
        bystanders = await self.threads.bystanders(meter, snapshot.thread, bot)

        # The reads may have used up the budget.
        if outcome := self._wait(snapshot):
            return outcome
        snapshot = await self.threads.with_images(snapshot)
        return await self.drafting.run(snapshot, bot, self._policy_for(snapshot), Ready(bystanders=bystanders))

    async def _rules(
        self, snapshot: Snapshot, *, with_thread: bool = True, phrase: str | None = None
    ) -> Outcome | None:
        # The owner's own reply can reach us before the mention that it answers.
        if reply_id := snapshot.thread.reply_id:
            return Replied(reply=(await posts.get(self.db, [reply_id]))[reply_id])
        mention = snapshot.mention(approved=bool(snapshot.engagement.approval), with_thread=with_thread)
        ruling = admit_for_drafting(replace(mention, phrase=phrase), self._policy_for(snapshot))
        return ruling.keeping(snapshot.place_in_thread) if ruling and with_thread else ruling

    def _policy_for(self, snapshot: Snapshot) -> Policy:
        return self.policy.with_choices(snapshot.conditions.choices)

    def _wait(self, snapshot: Snapshot) -> Wait | None:
        reason = self.wait_rule.reason(next_step(snapshot.engagement.progress, self.policy), snapshot.conditions)
        return Wait(reason) if reason else None

    async def _look_for_doubtful_reply(self, outgoing: Outgoing) -> Outcome:
        """If the reply is on X, reading the timeline records it, and this outcome is then not stored."""
        await self.timeline.check(outgoing)
        return Wait(changes=Changes(may_be_on_x=True))
