"""The actions with which the operator overrules the bot. Whatever is sent goes through the publisher."""

from contextlib import suppress
from dataclasses import dataclass, replace

from lastword.account.identity import Identity
from lastword.core.admission import Hold, admit
from lastword.core.costs import Budget
from lastword.core.engagement import Approval, Engagement, Outgoing, StandalonePost
from lastword.core.errors import BadInput, Declined
from lastword.core.failures import Failure
from lastword.core.length import MAX_LENGTH, fits, weighted_length
from lastword.core.policy import Policy
from lastword.core.posts import storable
from lastword.core.states import ANSWERED, UNDER_WAY, URGENT_REASONS, Mode, Reason, Status
from lastword.operator.mentions import find_mention
from lastword.replies.drafting import brief_for, changes_for
from lastword.replies.publisher import AlreadyAnswered, Publisher
from lastword.replies.retraction import Retractor
from lastword.replies.threads import Threads
from lastword.replies.transitions import change_status
from lastword.store import engagements, ledger, snapshots, takeovers
from lastword.store.database import Database
from lastword.store.engagements import Changes, Stale
from lastword.store.meter import StoredMeter
from lastword.store.snapshots import Snapshot
from lastword.writing.checker import Checker
from lastword.writing.facts.folder import FactsFolder
from lastword.writing.facts.source import with_passages
from lastword.writing.writer import Writer

_CHECKER_SAYS = "The checker on the new draft: "
REPLIES_OFF = "replies_off", "REPLY_MODE is off, so nothing is drafted or posted."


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


def require_posting_mode(policy: Policy) -> None:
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
        self, post_id: str, text: str | None = None, *, override_cap: bool = False, version: int | None = None
    ) -> None:
        """Sends `text`, or else the stored draft. If replies must wait, as during a pause, it is queued.

        `version` is the one that the operator was looking at, so that nothing is sent on text that they have not seen.
        """
        outgoing = await self._unanswered(post_id)
        snapshot = await self._answerable(outgoing) if isinstance(outgoing, Engagement) else None
        if text is not None:
            outgoing = replace(outgoing, draft=typed_text(text), typed=True, stance=None)
        require_posting_mode(self.policy)
        if outgoing.draft is None:
            raise Declined("no_draft", "There is no draft to approve. Write the reply, or ask for a draft.")
        if text is None and version not in (None, outgoing.version):
            raise Stale
        if isinstance(outgoing, Engagement) and version is not None and version < outgoing.edited_version:
            typed = Changes(draft=outgoing.draft, typed=True, stance=None)
            await change_status(self.db, outgoing, Status.HELD, Reason.EDITED, actor="operator", **typed)
            raise Stale("The author edited the post while you were typing. Your text is kept as its draft.")

        bystanders: set[str] = set()
        if snapshot:
            bot, meter = await self.identity.bot(), self._meter(outgoing)
            thread = (await self.threads.with_ancestors(meter, snapshot)).thread
            bystanders = await self.threads.bystanders(meter, thread, bot)
        overrides = override_cap or text is not None
        approval = outgoing.approval or Approval.APPROVED
        if overrides and approval is Approval.APPROVED:
            approval = Approval.OVERRIDE
        sent = await self.publisher.send(replace(outgoing, approval=approval, tries=0), bystanders, actor="operator")
        if sent.reason is Reason.DUPLICATE:
            raise Declined.because(sent.reason)
        if sent.reason is Reason.X_REFUSED:
            raise Declined(sent.reason, f"{sent.reason.sentence} {(await find_mention(self.db, post_id)).detail}")
        if isinstance(sent, Engagement) and sent.typed and sent.status in UNDER_WAY:
            # The takeover begins now, so that the bot does not answer them while this reply waits.
            await takeovers.record_reply(self.db, sent.author_id, sent.conversation_id)

    async def retract(self, post_id: str, text: str | None = None, *, version: int | None = None) -> None:
        """Deletes the reply on X, and then posts `text` in its place. Neither waits for a pause or the budget."""
        replied = await self._find(post_id)
        if replied.status is not Status.REPLIED:
            raise Declined(
                "not_replied", f"Only a posted reply can be retracted, and this mention is {replied.status}."
            )
        if version not in (None, replied.version):
            raise Stale
        if text is not None:
            text = typed_text(text)
            require_posting_mode(self.policy)
            if isinstance(replied, Engagement):
                self._require_admitted(await snapshots.load(self.db, replied))
        await self.retractor.retract(replied, text)

        queued = await self._find(post_id)
        if queued.status is Status.QUEUED:
            # A worker may take the replacement first. If X cannot be reached now, a worker sends it later.
            with suppress(Stale, AlreadyAnswered, Failure):
                await self.reply(post_id)

    async def draft(
        self,
        writer: Writer,
        checker: Checker | None,
        facts: FactsFolder,
        post_id: str,
        hint: str = "",
        *,
        version: int | None = None,
    ) -> None:
        """Has the writer draft a reply, whatever the cap or the writer said before. The draft is held, never sent."""
        engagement = _as_mention(await self._unanswered(post_id))
        if engagement.draft and version not in (None, engagement.version):
            # The draft that would be overwritten may be a colleague's, and may be on its way.
            raise Stale
        snapshot = await self._answerable(engagement)
        await ledger.require_budget(self.db, self.policy.daily_budget)
        bot, meter = await self.identity.bot(), self._meter(engagement)
        snapshot = await self.threads.with_text(meter, await self.threads.with_ancestors(meter, snapshot))
        self._require_answerable(snapshot)
        snapshot = await self.threads.with_images(snapshot)

        hint = (own_hint := storable(hint).strip()) or "Answer it."
        if engagement.draft:
            hint += f" They did not want this draft: {engagement.draft!r}"
        brief = await writer.with_plugin_notes(await with_passages(brief_for(snapshot, bot, hint), facts))
        draft = await writer.write(meter, brief)
        if draft.text is None:
            raise Declined("no_draft", f"The writer had nothing that could be posted. {draft.objections or draft.note}")
        objection = await checker.check(meter, brief, draft.text) if checker else None
        reason, detail = (Reason.CHECKER_HELD, objection) if objection else (Reason.REVIEW, draft.objections or None)
        if draft.plugin_failed and not objection:
            reason, detail = Reason.PLUGIN_HELD, draft.note
        if engagement.reason is Reason.PLUGIN_HELD:
            # The plugins are asked again, so that a new draft does not hide a warning that still stands.
            verdict = await writer.plugins.admit(snapshot.thread.mention)
            if isinstance(verdict, Hold):
                reason, detail = verdict.reason, _with_objection(verdict.detail or "", objection)
        if engagement.status is Status.HELD and engagement.reason in (*URGENT_REASONS, Reason.WITH_PERSON):
            # A new draft does not change why a person is needed.
            reason, earlier = engagement.reason, (await find_mention(self.db, post_id)).detail or ""
            detail = _with_objection(earlier.partition(_CHECKER_SAYS)[0].strip(), objection)
        changes = changes_for(draft)
        changes |= snapshot.place_in_thread
        changes["passages"] = brief.passages
        if own_hint:
            changes["hint"] = own_hint
        await change_status(self.db, engagement, Status.HELD, reason, actor="operator", detail=detail, **changes)

    async def post_standalone(self, topic: str, text: str) -> str:
        """Publishes a post that the operator has confirmed. Returns the id under which it is tracked."""
        require_posting_mode(self.policy)
        post = await engagements.create_standalone_post(self.db, storable(topic), typed_text(text))
        await self.reply(post.post_id)
        return post.post_id

    async def reread(self, post_id: str) -> None:
        """Reads the thread's expired text from X again."""
        engagement = _as_mention(await self._find(post_id))
        meter = StoredMeter(self.db, Budget.OVERHEAD, engagement.post_id)
        snapshot = await self.threads.with_ancestors(meter, await snapshots.load(self.db, engagement))
        await self.threads.with_text(meter, snapshot)

    async def _find(self, post_id: str) -> Engagement | StandalonePost:
        return await engagements.get(self.db, (await find_mention(self.db, post_id)).post_id)

    async def _unanswered(self, post_id: str) -> Engagement | StandalonePost:
        outgoing = await self._find(post_id)
        if outgoing.status in ANSWERED:
            raise AlreadyAnswered
        return outgoing

    async def _answerable(self, engagement: Engagement) -> Snapshot:
        """Declines early, so that nothing is paid for a reply that the last check would stop."""
        self._require_answerable(snapshot := await snapshots.load(self.db, engagement))
        return snapshot

    def _require_answerable(self, snapshot: Snapshot) -> None:
        if snapshot.thread.reply_id:
            raise AlreadyAnswered
        self._require_admitted(snapshot)

    def _require_admitted(self, snapshot: Snapshot) -> None:
        if verdict := admit(snapshot.mention(approved=True), self.policy):
            raise Declined.because(verdict.reason)

    def _meter(self, outgoing: Outgoing) -> StoredMeter:
        return StoredMeter(self.db, Budget.REPLIES, outgoing.post_id)


def _with_objection(warning: str, objection: str | None) -> str | None:
    return f"{warning} {_CHECKER_SAYS}{objection}".strip() if objection else warning or None


def _as_mention(outgoing: Outgoing) -> Engagement:
    if not isinstance(outgoing, Engagement):
        raise Declined("standalone", "This is a standalone post, so it has no thread to read or answer.")
    return outgoing
