"""Posts a reply once.

X has no idempotency key and a job can run twice, so safety rests on the engagement row: the text is
committed as `posting` before it is sent, and a send with an unknown outcome is looked for, never repeated blind.
"""

import asyncio
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import Unpack

import structlog
from sqlalchemy.ext.asyncio import AsyncConnection

from lastword.core.admission import Policy, clearance
from lastword.core.cap import Cap
from lastword.core.costs import Budget
from lastword.core.engagement import Attempt, Engagement
from lastword.core.errors import Declined
from lastword.core.failures import Duplicate, HaltCause, Halted, Outage, RateLimited, Refused
from lastword.core.posts import Post, User
from lastword.core.states import Reason, Status
from lastword.replies.threads import Thread
from lastword.replies.timing import Timing
from lastword.replies.transitions import conclude, wait_out
from lastword.store import authors, engagements, posts, state
from lastword.store.database import Database
from lastword.store.engagements import Changes
from lastword.store.meter import StoredMeter
from lastword.store.settling import settle
from lastword.store.situation import situation
from lastword.store.state import Key
from lastword.x.poster import Poster
from lastword.x.reader import Reader

log = structlog.get_logger()

_CLOCK_SKEW = timedelta(minutes=2)
_MAX_DUPLICATES = 3
_MAX_REFUSALS = 5


@dataclass(frozen=True)
class Publisher:
    db: Database
    poster: Poster
    reader: Reader
    policy: Policy
    timing: Timing

    async def publish(
        self,
        engagement: Engagement,
        thread: Thread,
        bystanders: Collection[str],
        attempts: Sequence[Attempt] = (),
        *,
        actor: str = "bot",
    ) -> Engagement:
        """Store `engagement.draft`, and send it if everything still allows."""
        # Counted from before the claim, so that this process gives up before any other takes over.
        deadline = asyncio.get_running_loop().time() + self.timing.post_deadline
        async with self.db.transaction() as tx:
            engagement = await self._claim(tx, engagement, thread, attempts, actor)
        if engagement.status is not Status.POSTING:
            return engagement
        return await self._send(engagement, thread.bot, bystanders, deadline)

    async def _claim(
        self, tx: AsyncConnection, engagement: Engagement, thread: Thread, attempts: Sequence[Attempt], actor: str
    ) -> Engagement:
        await authors.lock(tx, engagement.author_id)
        gate, author = await situation(tx, engagement.author_id, self.poster.scopes)
        conversation = await posts.conversation(tx, thread.conversation_id, engagement.author_id, thread.bot.id)
        cap = replace(thread, conversation=conversation).cap
        status, reason = clearance(engagement, author, cap, conversation.muted, gate, self.policy)
        if actor == "operator" and reason and status is not Status.QUEUED:
            raise _decline(reason, cap)

        changes = Changes(
            draft=engagement.draft,
            stance=engagement.stance,
            approval=engagement.approval,
            attempts=attempts,
            tries=engagement.tries,
            cap=cap,
            conversation_id=thread.conversation_id,
        )
        if status is not Status.POSTING:
            return await conclude(tx, engagement, status, reason, actor=actor, **changes)
        changes |= Changes(sent_at=gate.now, look_from=engagement.look_from or gate.now - _CLOCK_SKEW)
        # If this process dies, nobody knows when its request ended. So others wait out the whole deadline.
        wait = self.timing.post_deadline + self.timing.settle
        return await engagements.move(tx, engagement, status, actor=actor, wait=wait, **changes)

    async def _send(
        self, engagement: Engagement, bot: User, bystanders: Collection[str], deadline: float
    ) -> Engagement:
        meter = StoredMeter(self.db, Budget.REPLIES, engagement.post_id, cleared=self.poster.scopes)
        text, reply_to = engagement.draft or "", None if engagement.standalone else engagement.target_id
        try:
            reply_id = await self.poster.post(meter, text, reply_to, bystanders, deadline)
        except (RateLimited, Halted) as failure:
            return await wait_out(self.db, engagement, Status.QUEUED, failure, self.timing)
        except Outage as outage:
            if outage.maybe_done:
                return await self._doubt(engagement, outage, setbacks=engagement.setbacks + 1)
            return await wait_out(self.db, engagement, Status.QUEUED, outage, self.timing)
        except Duplicate as duplicate:
            if engagement.tries + 1 >= _MAX_DUPLICATES:
                return await self._refused(meter, engagement, duplicate)
            # The earlier copy may be older than anything that this database remembers sending.
            look_from = engagement.posted_at - _CLOCK_SKEW
            return await self._doubt(engagement, duplicate, tries=engagement.tries + 1, look_from=look_from)
        except Refused as refusal:
            return await self._refused(meter, engagement, refusal)
        reply = Post(reply_id, bot, text, datetime.now(UTC), reply_id)
        if reply_to:
            place = engagement.conversation_id
            reply = replace(reply, conversation_id=place, parent_id=reply_to, parent_author_id=engagement.author_id)
        return await self.adopt(engagement, reply)

    async def reconcile(self, engagement: Engagement, bot: User) -> Engagement:
        """Look for a doubtful reply in the bot's own timeline. A look that fails raises: it is not absence."""
        meter = StoredMeter(self.db, Budget.OVERHEAD, engagement.post_id)
        async for page in self.reader.own_posts(meter, bot.id, engagement.look_from or engagement.posted_at):
            for seen in page:
                if engagement.standalone and not seen.post.parent_id and _same_words(seen.post.text, engagement.draft):
                    return await self.adopt(engagement, seen.post)
                if seen.post.parent_id in (engagement.target_id, engagement.post_id):
                    return await self.adopt(engagement, replace(seen.post, parent_author_id=engagement.author_id))
        log.info("reply not found on X; it will be sent again")
        return await engagements.move(self.db, engagement, Status.QUEUED)

    async def adopt(self, engagement: Engagement, reply: Post) -> Engagement:
        await posts.save(self.db, [reply], with_people=False)
        await settle(self.db, reply, "bot", engagement.post_id)
        return replace(engagement, status=Status.REPLIED, reason=None, reply_id=reply.id)

    async def _doubt(
        self, engagement: Engagement, failure: Outage | Duplicate, **changes: Unpack[Changes]
    ) -> Engagement:
        log.warning("reply unconfirmed", kind=type(failure).__name__)
        wait = max(self.timing.settle, self.timing.backoff(engagement.setbacks))
        return await engagements.move(
            self.db, engagement, Status.POSTING, Reason.UNCONFIRMED, detail=str(failure), wait=wait, **changes
        )

    async def _refused(self, meter: StoredMeter, engagement: Engagement, refusal: Refused) -> Engagement:
        # A suspended or restricted account would otherwise burn through its whole queue.
        replies_so_far = str(await engagements.count_replies(self.db))
        if not refusal.understood and await state.count_up(self.db, Key.REFUSALS, replies_so_far) >= _MAX_REFUSALS:
            fix = (
                f"X refused {_MAX_REFUSALS} replies in a row in wording that Lastword does not know. Read them "
                "under the reason x_refused, check the account on X, then resume."
            )
            await meter.report(Halted(self.poster.scopes[-1], HaltCause.REFUSALS, fix))
        return await conclude(self.db, engagement, Status.SKIPPED, Reason.X_REFUSED, detail=str(refusal))


def _same_words(on_x: str | None, sent: str | None) -> bool:
    """X puts a scheme in front of a bare domain."""
    return len({re.sub(r"https?://|\s", "", text or "") for text in (on_x, sent)}) == 1


def _decline(reason: Reason, cap: Cap) -> Declined:
    """The operator is there to be told, so the engagement stays as it was."""
    if reason is not Reason.CAP_CHANGED:
        return Declined.because(reason)
    fault = "be past the three replies of a one-to-one thread" if cap.skip else "ask a question where it must close"
    return Declined(Reason.THREAD_CAP.value, f"This draft would now {fault}. Override the cap to send it anyway.")
