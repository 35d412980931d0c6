"""Where the operator overrules the bot. Whatever is sent goes through the one publisher."""

import secrets
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from lastword.account.identity import Identity
from lastword.core.admission import Policy, forbidden
from lastword.core.costs import Budget
from lastword.core.engagement import OPERATOR, Approval, Engagement
from lastword.core.errors import BadInput, Declined
from lastword.core.length import MAX_LENGTH, fits, weighted_length
from lastword.core.posts import Post, storable
from lastword.core.states import ANSWERED, Mode, Reason, Status
from lastword.operator.status import find_mention
from lastword.replies.publisher import Publisher
from lastword.replies.threads import Thread, Threads
from lastword.replies.transitions import conclude
from lastword.store import authors, engagements, ledger, posts
from lastword.store.database import Database
from lastword.store.engagements import Arrival, Stale
from lastword.store.meter import StoredMeter
from lastword.writing.writer import Writer

REPLIES_OFF = "replies_off", "REPLY_MODE is off, so nothing is drafted or posted."
_ANSWERED = "already_answered", "This mention has its reply, or one is being sent."


def typed_text(text: str) -> str:
    """What the operator types is checked for length only."""
    text = storable(text).strip()
    if not text:
        raise BadInput("empty", "The text is empty.")
    if (length := weighted_length(text)) > MAX_LENGTH:
        raise BadInput("too_long", f"That is {length} characters as X counts them; the limit is {MAX_LENGTH}.")
    if not fits(text):
        raise BadInput("bad_text", "The text holds U+FEFF, U+FFFE or U+FFFF, which X does not allow.")
    return text


def may_post(policy: Policy) -> None:
    if policy.mode is Mode.DRY_RUN:
        raise Declined.because(Reason.DRY_RUN)
    if policy.mode is Mode.OFF:
        raise Declined(*REPLIES_OFF)


async def within_budget(db: Database, policy: Policy) -> None:
    if (await ledger.today(db))[Budget.REPLIES] >= policy.daily_budget:
        raise Declined.because(Reason.OVER_BUDGET)


@dataclass(frozen=True)
class Actions:
    db: Database
    identity: Identity
    threads: Threads
    publisher: Publisher

    async def reply(
        self, post_id: str, text: str | None = None, *, override_cap: bool = False, version: int | None = None
    ) -> None:
        """Send `text`, or else the stored draft. If replies must wait, as when paused, it is queued.

        `version` is the one that the operator was looking at, so that nobody approves a draft unseen.
        """
        engagement = await self._unanswered(post_id)
        if text is not None:
            engagement = replace(engagement, draft=typed_text(text), stance=None, approval=Approval.OVERRIDE)
        may_post(self.publisher.policy)
        if engagement.draft is None:
            raise Declined("no_draft", "There is no draft to approve. Write the reply, or ask for a draft.")
        if text is None and version not in (None, engagement.version):
            raise Stale
        approval = Approval.OVERRIDE if override_cap else engagement.approval or Approval.APPROVED
        meter, thread = await self._thread(engagement)
        bystanders = await self.threads.bystanders(meter, thread)
        approved = replace(engagement, approval=approval, tries=0)
        sent = await self.publisher.publish(approved, thread, bystanders, actor="operator")
        if sent.reason is Reason.X_REFUSED:
            raise Declined(sent.reason, f"{sent.reason.sentence} {(await find_mention(self.db, post_id)).detail}")

    async def draft(self, writer: Writer, post_id: str, hint: str = "") -> None:
        """Have the writer draft a reply whatever the cap or it said before. The draft is held, never sent."""
        engagement = await self._unanswered(post_id)
        await within_budget(self.db, self.publisher.policy)
        meter, thread = await self._thread(engagement)
        thread = await self.threads.with_text(meter, thread)
        if thread.gone:
            raise Declined.because(thread.gone)
        hint = storable(hint).strip() or "Answer it."
        if engagement.draft:
            hint += f" They did not want this draft: {engagement.draft!r}"
        draft = await writer.write(meter, replace(await self.threads.brief(thread), hint=hint))
        if draft.text is None:
            why = " ".join(draft.attempts[-1].faults) if draft.attempts else draft.note
            raise Declined("no_draft", f"The writer had nothing that could be posted. {why}")
        await conclude(
            self.db,
            engagement,
            Status.HELD,
            Reason.REVIEW,
            actor="operator",
            draft=draft.text,
            stance=draft.stance,
            attempts=draft.attempts,
            cap=thread.cap,
            conversation_id=thread.conversation_id,
        )

    async def post_standalone(self, topic: str, text: str) -> str:
        """Publish a post that the operator has confirmed. Returns the id under which it is tracked."""
        may_post(self.publisher.policy)
        # No id of X's starts with a zero.
        request = Post(f"0{secrets.randbelow(10**15):015}", OPERATOR, storable(topic), datetime.now(UTC))
        async with self.db.transaction() as tx:
            await posts.save(tx, [request])
            await engagements.create(tx, [Arrival(request, "operator", None)])
            (created,) = (await engagements.get(tx, [request.id])).values()
            await engagements.move(tx, created, Status.HELD, Reason.REVIEW, actor="operator", draft=typed_text(text))
        await self.reply(request.id, text)
        return request.id

    async def reread(self, post_id: str) -> None:
        """Read the thread's expired text from X again."""
        item = await find_mention(self.db, post_id)
        meter = StoredMeter(self.db, Budget.OVERHEAD, item.post_id)
        await self.threads.with_text(meter, await self.threads.load(meter, await self.identity.bot(), item.target_id))

    async def _unanswered(self, post_id: str) -> Engagement:
        first_id = (await find_mention(self.db, post_id)).post_id
        engagement = (await engagements.get(self.db, [first_id]))[first_id]
        if engagement.status in ANSWERED:
            raise Declined(*_ANSWERED)
        if reason := forbidden(await authors.standing(self.db, engagement.author_id)):
            raise Declined.because(reason)
        return engagement

    async def _thread(self, engagement: Engagement) -> tuple[StoredMeter, Thread]:
        meter = StoredMeter(self.db, Budget.REPLIES, engagement.post_id)
        thread = await self.threads.load(meter, await self.identity.bot(), engagement.target_id)
        if thread.reply_id:
            raise Declined(*_ANSWERED)
        if thread.gone:
            raise Declined.because(thread.gone)
        return meter, thread
