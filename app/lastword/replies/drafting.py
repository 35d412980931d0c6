"""The pipeline's drafting step: from a snapshot, through `Drafter.draft`, to an outcome."""

from contextlib import aclosing
from dataclasses import dataclass, replace

from lastword.config.reloading import Reloadable
from lastword.core.costs import Budget
from lastword.core.engagement import Changes
from lastword.core.failures import MODEL, Failure
from lastword.core.health import Component
from lastword.core.outcomes import Hold, OptOut, Outcome, Ready
from lastword.core.policy import Policy
from lastword.core.posts import User
from lastword.core.states import Mode, Reason
from lastword.llm.structured import BadAnswer
from lastword.replies.halts import refusals
from lastword.replies.moving import mark_drafting
from lastword.replies.setbacks import MAX_WAITS_FOR_IMAGES, Setbacks
from lastword.store.database import Database
from lastword.store.meter import DraftMeter
from lastword.store.snapshots import Snapshot
from lastword.writing.answer import Action
from lastword.writing.brief import Brief
from lastword.writing.draft import Drafter
from lastword.writing.writer import Draft


@dataclass(frozen=True)
class DraftingStep:
    db: Database
    drafter: Reloadable[Drafter]
    setbacks: Setbacks

    async def run(self, snapshot: Snapshot, bot: User, policy: Policy, ready: Ready) -> Outcome:
        """Has the draft written, unless there is one already, and checked. A good one is returned in `ready`."""
        engagement = snapshot.engagement
        kept = None
        if engagement.draft:
            kept = Draft(Action.REPLY, "", engagement.draft, engagement.stance, query=snapshot.query)
        await mark_drafting(self.db, engagement, snapshot.thread)
        # The wait rule has just allowed this draft. If it crosses the budget, it is still finished.
        meter = DraftMeter(self.db, Budget.REPLIES, engagement.post_id, already_permitted=[MODEL])
        try:
            async with aclosing(meter):
                draft = await self.drafter.current.draft(meter, _automatic_brief(snapshot, bot, policy), kept)
        except (Failure, BadAnswer) as error:
            return await self.setbacks.after_model_error(error, Component.MODEL, engagement)

        # A draft that has only been checked still rests on what it was written from.
        origin = Changes(basis=engagement.basis) if kept else Changes(times_drafted=engagement.times_drafted + 1)
        changes = draft.changes | origin
        if draft.check_error:
            # The writer's failures are over once there is a draft, so the checker gets three tries of its own.
            tried = engagement if kept else replace(engagement, tries=0)
            outcome = await self.setbacks.after_model_error(draft.check_error, Component.CHECKER, tried)
            return outcome.keeping(changes | Changes(tries=tried.tries))
        if snapshot.model_has_refused:
            await refusals.clear_for_model(self.db)
        ruling = draft.ruling
        if ruling and ruling.reason in (Reason.WRITER_DECLINED, Reason.UNSAFE_DRAFT) and snapshot.is_with_person:
            ruling = Hold(Reason.WITH_PERSON, ruling.detail)
        if isinstance(ruling, OptOut):
            ruling = replace(ruling, account_ids=snapshot.addressed_ids)
        return (ruling or ready).keeping(changes | Changes(tries=0))


def _automatic_brief(snapshot: Snapshot, bot: User, policy: Policy) -> Brief:
    """In review mode a person approves each reply, so no notice is at its limit."""
    limited = () if policy.mode is Mode.REVIEW else snapshot.conditions.notices
    return replace(
        brief_for(snapshot, bot),
        can_wait=snapshot.engagement.setbacks < MAX_WAITS_FOR_IMAGES,
        notices_at_limit=[notice.id for notice in limited if notice.replies >= policy.notice_reply_limit],
    )


def brief_for(snapshot: Snapshot, bot: User, hint: str = "") -> Brief:
    in_thread = {post.id for post in snapshot.thread.chain}
    # The writer is not shown what they wrote before their last "stop" or "start".
    since_consent = [each for each in snapshot.exchanges if int(each.post_id) > snapshot.author.consent_post_id]
    exchanges = [each for each in since_consent if each.post_id not in in_thread]
    brief = Brief(bot, snapshot.thread, snapshot.recent_replies, exchanges, snapshot.lessons, hint, snapshot.duplicate)
    return replace(brief, notices=snapshot.conditions.notices, recent_topics=snapshot.recent_topics)
