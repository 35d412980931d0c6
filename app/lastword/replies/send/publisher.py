"""Sends a post once. Every send goes through `Publisher.send`.

X has no idempotency key and a job can run twice, so safety rests on the engagement row. The text is committed as
`posting` before it is sent, and a send with an unknown outcome is looked for on X before it is repeated.
"""

import asyncio
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from sqlalchemy.ext.asyncio import AsyncConnection

from lastword.account.identity import Identity
from lastword.core.costs import Budget, post_cost
from lastword.core.engagement import Approval, Attempt, Changes, Engagement, Outgoing
from lastword.core.errors import Declined
from lastword.core.failures import Duplicate, Failure, Outage, Refused
from lastword.core.health import Component
from lastword.core.last_check import last_check
from lastword.core.outcomes import (
    MAX_TRIES,
    Hold,
    Outcome,
    Ready,
    Refusal,
    Replied,
    Ruling,
    Sending,
    Skip,
    Wait,
    starting_over,
)
from lastword.core.policy import Policy
from lastword.core.posts import Post, User
from lastword.core.staleness import KnownFacts
from lastword.core.states import ANSWERED, Reason, Status
from lastword.core.waiting import WaitRule
from lastword.knowledge.present import PresentFacts
from lastword.replies.send.own_timeline import OwnTimeline
from lastword.replies.setbacks import Setbacks
from lastword.replies.settle import settle
from lastword.replies.timing import Timing
from lastword.store import authors, engagements, notices, posts, snapshots
from lastword.store.database import Database
from lastword.store.engagements import EngagementChanged
from lastword.store.meter import StoredMeter
from lastword.x.poster import Poster

_STORED_FOR_OPERATOR = (Reason.EDITED, Reason.STALE_DRAFT)
"""These holds are stored, because they show the operator what has changed."""


class AlreadyAnswered(Declined):
    def __init__(self) -> None:
        super().__init__("already_answered", "This mention has its reply, or one is being sent.")


@dataclass(frozen=True)
class Publisher:
    db: Database
    identity: Identity
    timeline: OwnTimeline
    poster: Poster
    setbacks: Setbacks
    policy: Policy
    wait_rule: WaitRule
    timing: Timing
    facts: PresentFacts | None
    """None in a command, which has no index and relies on the marks that the service has made."""

    async def send(self, outgoing: Outgoing, ready: Ready, actor: str = "bot") -> Outgoing:
        """Sends the draft if the last check allows, and returns the row as it then stands.

        If the operator is the `actor`, a skip or a hold is raised as `Declined` and the row stays as it was.
        """
        try:
            bot = await self.identity.bot()
            await self.timeline.check(outgoing, now=actor == "operator")
        except Failure as failure:
            wait = self.setbacks.wait_out(failure, outgoing)
            return await settle(self.db, outgoing, wait.keeping(ready.changes), actor)

        unsent = outgoing.with_changes(ready.changes)
        facts = await self.facts_to_compare(unsent)
        # The deadline is counted from before the claim, so that this process gives up before another takes over.
        deadline = asyncio.get_running_loop().time() + self.timing.post_deadline
        async with self.db.transaction() as tx:
            outcome = await self._last_check(tx, unsent, facts)
            if actor == "operator" and isinstance(outcome, Ruling) and outcome.reason not in _STORED_FOR_OPERATOR:
                raise _declined(outcome)
            claimed = await settle(tx, outgoing, outcome.keeping(ready.changes), actor)
        if claimed.status is not Status.POSTING:
            return claimed

        try:
            outcome = Replied(reply=await self._post(claimed, bot, ready.bystanders, deadline))
        except Duplicate as refusal:
            outcome = await self._after_duplicate(claimed, refusal)
        except Failure as failure:
            outcome = self._after_failure(claimed, failure)
        try:
            return await settle(self.db, claimed, outcome)
        except EngagementChanged:
            # X's event or a read of the timeline has recorded the reply first.
            return await engagements.get(self.db, claimed.post_id)

    async def facts_to_compare(self, outgoing: Outgoing) -> KnownFacts | None:
        """Only the bot's own draft can be stale, so nothing else waits for the documents to be indexed."""
        is_bots = isinstance(outgoing, Engagement) and outgoing.has_bots_draft
        return await self.facts.known() if self.facts and is_bots else None

    async def _last_check(self, tx: AsyncConnection, outgoing: Outgoing, facts: KnownFacts | None) -> Outcome:
        """Holds the author's lock until `tx` ends, so that two replies to them cannot both pass the cap."""
        if isinstance(outgoing, Engagement):
            # The lock has its own statement, because a statement sees only what was committed before it began.
            await authors.lock(tx, outgoing.author_id)
            snapshot = await snapshots.load(tx, outgoing, for_writer=False)
            if snapshot.engagement.status in ANSWERED or snapshot.thread.reply_id:
                raise AlreadyAnswered
            # Intake leaves a mention alone while it is being sent or has a reply, so such an edit is followed here.
            was_answered = outgoing.first_sent_at or outgoing.approval is Approval.REPLACEMENT
            if was_answered and (edit := await posts.newer_version(tx, outgoing.post_id, outgoing.target_id)):
                return starting_over(outgoing, edit)
            mention, conditions = snapshot.mention(approved=bool(outgoing.approval)), snapshot.conditions
            place = snapshot.place_in_thread
        else:
            mention, conditions, place = None, await snapshots.conditions(tx, outgoing.post_id), Changes()

        if outcome := last_check(outgoing, mention, conditions, self.policy, self.wait_rule, facts):
            return outcome.keeping(place)
        if isinstance(outgoing, Engagement) and (notice_id := outgoing.notice_id):
            if outgoing.approval:
                # A person's reply does not count towards the limit, but the automatic one that it replaces still does.
                place |= Changes(notice_id=notice_id if snapshot.thread.was_retracted else None)
            elif (
                await notices.lock_and_count_replies(tx, notice_id, outgoing.post_id) >= self.policy.notice_reply_limit
            ):
                return Skip(Reason.COVERED_BY_NOTICE, changes=place)
        # If this process dies, nobody knows when its request ended, so others wait out the whole deadline.
        seconds = self.timing.post_deadline + self.timing.settle
        times = Changes(sent_at=conditions.now, first_sent_at=outgoing.first_sent_at or conditions.now)
        cost = post_cost(outgoing.draft or "", is_reply=bool(mention), link_reply_usd=self.policy.link_reply_usd)
        return Sending(seconds=seconds, changes=place | times | Changes(read_timeline_in=seconds, send_usd=cost.usd))

    async def _post(self, outgoing: Outgoing, bot: User, bystanders: Collection[str], deadline: float) -> Post:
        meter = StoredMeter(self.db, Budget.REPLIES, outgoing.post_id, already_permitted=self.poster.scopes)
        text = outgoing.draft or ""
        reply_to = outgoing.target_id if isinstance(outgoing, Engagement) else None
        posted_id = await self.poster.post(meter, text, reply_to, bystanders, deadline)
        posted = Post(posted_id, bot, text, datetime.now(UTC), conversation_id=posted_id, parent_id=reply_to)
        if isinstance(outgoing, Engagement):
            return replace(posted, conversation_id=outgoing.conversation_id, parent_author_id=outgoing.author_id)
        return posted

    def _after_failure(self, outgoing: Outgoing, failure: Failure) -> Outcome:
        if isinstance(failure, Refused):
            # The bot's own reply is skipped. One that a person sent is held, so that they see the refusal.
            outcome = (Hold if outgoing.approval else Skip)(Reason.X_REFUSED, str(failure))
            refusal = Refusal(Component.POSTING, self.poster.scopes.endpoint, str(failure))
            return outcome if failure.understood else replace(outcome, refusal=refusal)
        if isinstance(failure, Outage) and failure.maybe_done:
            return self._unconfirmed(outgoing, failure).keeping(Changes(setbacks=outgoing.setbacks + 1))
        return self.setbacks.wait_out(failure, outgoing)

    async def _after_duplicate(self, outgoing: Outgoing, refusal: Duplicate) -> Outcome:
        """The earlier post may be this very reply, so our timeline is read before anything else is sent."""
        if outgoing.may_be_on_x and outgoing.tries + 1 < MAX_TRIES:
            return self._unconfirmed(outgoing, refusal).keeping(Changes(tries=outgoing.tries + 1))
        if await self._can_be_reworded(outgoing):
            refused = Attempt(outgoing.draft or "", (Reason.DUPLICATE.sentence,))
            dropped = Changes(draft=None, checked=False, attempts=[refused], read_timeline_in=self.timing.settle)
            return Wait(Reason.RETRYING, str(refusal), seconds=self.timing.settle, changes=dropped)
        with suppress(Failure):
            await self.timeline.check(outgoing, now=True)
            return Hold(Reason.DUPLICATE)
        return self._unconfirmed(outgoing, refusal)

    async def _can_be_reworded(self, outgoing: Outgoing) -> bool:
        """The bot's own reply is written again after its first refusal as a duplicate."""
        if outgoing.approval or outgoing.may_be_on_x or not isinstance(outgoing, Engagement):
            return False
        return (await snapshots.load(self.db, outgoing)).duplicate is None

    def _unconfirmed(self, outgoing: Outgoing, failure: Failure) -> Sending:
        """The post may be on X, so the row stays `posting` until our timeline has been read."""
        seconds = max(self.timing.settle, self.timing.backoff(outgoing.setbacks))
        changes = Changes(read_timeline_in=self.timing.settle)
        return Sending(Reason.UNCONFIRMED, str(failure), seconds=seconds, changes=changes)


def _declined(ruling: Ruling) -> Declined:
    if ruling.reason is Reason.CAP_CHANGED:
        return Declined(Reason.THREAD_CAP.value, f"{ruling.detail} Override the cap to send it anyway.")
    return Declined.because(ruling.reason)
