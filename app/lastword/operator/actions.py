"""The actions with which the operator overrules the bot. Whatever is sent goes through the publisher."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from lastword.account.identity import Identity
from lastword.core.admission import bars_the_operator
from lastword.core.costs import Budget
from lastword.core.engagement import Approval, Changes, Engagement, Outgoing, StandalonePost
from lastword.core.errors import BadInput, Declined
from lastword.core.failures import Failure
from lastword.core.length import MAX_LENGTH, fits, weighted_length
from lastword.core.outcomes import Hold, Ready
from lastword.core.own_posts import confirmation
from lastword.core.policy import Policy
from lastword.core.posts import storable
from lastword.core.staleness import Staleness
from lastword.core.states import ANSWERED, Mode, Reason, Status
from lastword.operator.mentions import find_mention
from lastword.replies.send.publisher import AlreadyAnswered, Publisher
from lastword.replies.send.retraction import Retractor
from lastword.replies.settle import settle
from lastword.replies.threads import Threads
from lastword.store import engagements, notices, posts, snapshots
from lastword.store.controls import policy_in_use
from lastword.store.database import Database
from lastword.store.engagements import EngagementChanged
from lastword.store.meter import StoredMeter
from lastword.store.snapshots import Snapshot

REPLIES_OFF = "replies_off", "REPLY_MODE is off, so nothing is drafted or posted."


async def find_outgoing(db: Database, post_id: str) -> Engagement | StandalonePost:
    return await engagements.get(db, (await find_mention(db, post_id)).post_id)


async def find_unanswered(db: Database, post_id: str) -> Engagement | StandalonePost:
    outgoing = await find_outgoing(db, post_id)
    if outgoing.status in ANSWERED:
        raise AlreadyAnswered
    return outgoing


def as_mention(outgoing: Outgoing) -> Engagement:
    if not isinstance(outgoing, Engagement):
        raise Declined("standalone", "This is a standalone post, so it has no thread to read or answer.")
    return outgoing


def require_answerable(snapshot: Snapshot) -> None:
    if snapshot.thread.reply_id:
        raise AlreadyAnswered
    require_admitted(snapshot)


def require_admitted(snapshot: Snapshot) -> None:
    """Declines early what the last check would stop, so that nothing is paid for an action that cannot succeed."""
    if ruling := bars_the_operator(snapshot.mention(approved=True)):
        raise Declined.because(ruling.reason)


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


async def require_posting_mode(db: Database, configured: Policy) -> None:
    policy = await policy_in_use(db, configured)
    if policy.mode is Mode.DRY_RUN:
        raise Declined.because(Reason.DRY_RUN)
    if policy.mode is Mode.OFF:
        raise Declined(*REPLIES_OFF)


@dataclass(frozen=True)
class Actions:
    db: Database
    identity: Identity
    threads: Threads
    publisher: Publisher
    retractor: Retractor
    policy: Policy

    async def reply(
        self,
        post_id: str,
        text: str | None = None,
        *,
        override_cap: bool = False,
        version: int | None = None,
        even_if_stale: bool = False,
        at: datetime | None = None,
    ) -> None:
        """Sends `text`, or else the stored draft. If replies must wait, as during a pause, it is queued.

        `version` is the one that the operator was looking at, so that nothing is sent on text that they have not seen.
        A stale draft is sent only if that version was marked as stale, if there is no `version`, or `even_if_stale`.
        Only a standalone post can wait for a time, `at`.
        """
        outgoing = await find_unanswered(self.db, post_id)
        snapshot = await snapshots.load(self.db, outgoing) if isinstance(outgoing, Engagement) else None
        if snapshot:
            require_answerable(snapshot)
        typed = Changes() if text is None else Changes(draft=typed_text(text), typed=True, stance=None)
        await require_posting_mode(self.db, self.policy)
        if not typed and outgoing.draft is None:
            raise Declined("no_draft", "There is no draft to approve. Write the reply, or ask for a draft.")
        if not (typed and snapshot) and version not in (None, outgoing.version):
            raise EngagementChanged
        if isinstance(outgoing, Engagement) and version is not None and version < outgoing.edited_version:
            await settle(self.db, outgoing, Hold(Reason.EDITED, changes=typed), "operator")
            raise EngagementChanged("The author edited the post while you were typing. Your text is kept as its draft.")
        if version is not None and version < outgoing.decided_version:
            raise EngagementChanged("Someone else made a decision on this mention while you were typing.")
        override_cap = override_cap or bool(typed)
        if isinstance(outgoing, Engagement) and outgoing.has_bots_draft and typed.get("draft") == outgoing.draft:
            # These are still the bot's words, so sending them is an approval and starts no takeover.
            typed = Changes()

        bystanders: set[str] = set()
        if snapshot:
            bot, meter = await self.identity.bot(), StoredMeter(self.db, Budget.REPLIES, outgoing.post_id)
            thread = (await self.threads.with_ancestors(meter, snapshot)).thread
            bystanders = await self.threads.bystanders(meter, thread, bot)
        approval = outgoing.approval or Approval.APPROVED
        if override_cap and approval is Approval.APPROVED:
            approval = Approval.OVERRIDE
        changes = typed | Changes(approval=approval, checked=True, tries=0)
        if snapshot and not typed and (even_if_stale or version is None or snapshot.engagement.stale):
            changes |= await self._accepting_staleness(snapshot)
        if isinstance(outgoing, StandalonePost):
            changes |= confirmation(outgoing, await snapshots.conditions(self.db), at, reworded=bool(typed))
        sent = await self.publisher.send(outgoing, Ready(changes=changes, bystanders=bystanders), "operator")
        if sent.reason is Reason.STALE_DRAFT:
            raise EngagementChanged(sent.reason.sentence)
        if sent.reason is Reason.DUPLICATE:
            raise Declined.because(sent.reason)
        if sent.reason is Reason.X_REFUSED:
            raise Declined(sent.reason, f"{sent.reason.sentence} {(await find_mention(self.db, post_id)).note}")

    async def why_stale(self, outgoing: Outgoing) -> Staleness | None:
        if not isinstance(outgoing, Engagement):
            return None
        return outgoing.why_stale(await notices.open_notices(self.db), await self.publisher.facts_to_compare(outgoing))

    async def _accepting_staleness(self, snapshot: Snapshot) -> Changes:
        engagement, open_notices = snapshot.engagement, snapshot.conditions.notices
        facts = await self.publisher.facts_to_compare(engagement)
        if not engagement.why_stale(open_notices, facts):
            return Changes()
        return Changes(basis=engagement.basis.accepted(open_notices, facts), stale=None)

    async def retract(self, post_id: str, text: str | None = None, *, version: int | None = None) -> None:
        """Deletes the reply on X, and then posts `text` in its place. Neither waits for a pause or the budget."""
        replied = await find_outgoing(self.db, post_id)
        if replied.status is not Status.REPLIED:
            fault = f"Only a posted reply can be retracted, and this mention is {replied.status}."
            raise Declined("not_replied", fault)
        if version not in (None, replied.version):
            raise EngagementChanged
        if text is not None:
            text = typed_text(text)
            await require_posting_mode(self.db, self.policy)
            if isinstance(replied, Engagement):
                require_admitted(await snapshots.load(self.db, replied))
                replied = await self._follow_edit(replied, version)
        await self.retractor.retract(replied, text)

        queued = await find_outgoing(self.db, post_id)
        if queued.status is Status.QUEUED:
            # A worker may take the replacement first. If X cannot be reached now, a worker sends it later.
            try:
                with suppress(EngagementChanged, AlreadyAnswered, Failure):
                    await self.reply(post_id)
            except Declined as refusal:
                message = f"The old reply is deleted, but its replacement was not posted. {refusal}"
                raise Declined(refusal.code, message) from None

    async def _follow_edit(self, replied: Engagement, version: int | None) -> Engagement:
        """Moves to the post's newest version. The console shows the text that was answered, and not a later edit."""
        edit = await posts.newer_version(self.db, replied.post_id, replied.target_id)
        if edit is None:
            return replied
        await engagements.retarget(self.db, replied, edit)
        if version is not None:
            raise EngagementChanged("The author has edited the post, so nothing was deleted or posted.")
        return as_mention(await engagements.get(self.db, replied.post_id))

    async def post_standalone(self, text: str, topic: str = "Typed by hand", *, at: datetime | None = None) -> str:
        """Publishes a post that the operator has confirmed, now or `at` a time. Returns its row's id."""
        await require_posting_mode(self.db, self.policy)
        post = await engagements.create_standalone_post(self.db, storable(topic), typed_text(text))
        await self.reply(post.post_id, at=at)
        return post.post_id

    async def reread(self, post_id: str) -> None:
        """Reads the thread's expired text from X again."""
        engagement = as_mention(await find_outgoing(self.db, post_id))
        meter = StoredMeter(self.db, Budget.OVERHEAD, engagement.post_id)
        snapshot = await self.threads.with_ancestors(meter, await snapshots.load(self.db, engagement))
        await self.threads.with_text(meter, snapshot)
