"""Has a new draft written when the operator asks for one. The draft is held, never sent."""

import asyncio
from collections.abc import Collection
from dataclasses import dataclass
from decimal import Decimal

from sqlalchemy import exists, func, select

from lastword.account.identity import Identity
from lastword.config.reloading import Reloadable
from lastword.core.costs import X_PRICES, Budget
from lastword.core.engagement import Changes, Engagement
from lastword.core.errors import Declined, NotFound
from lastword.core.failures import Failure
from lastword.core.outcomes import Hold
from lastword.core.policy import Policy
from lastword.core.posts import storable
from lastword.core.states import URGENT_REASONS, Reason, Status
from lastword.llm.structured import BadAnswer
from lastword.operator.actions import as_mention, find_unanswered, require_answerable
from lastword.replies.drafting import brief_for
from lastword.replies.settle import settle
from lastword.replies.threads import Threads
from lastword.store import ledger, snapshots, tables
from lastword.store.corrections import HAS_BOTS_DRAFT
from lastword.store.database import Database
from lastword.store.engagements import EngagementChanged
from lastword.store.meter import StoredMeter
from lastword.writing.draft import Drafter

MAX_TOGETHER = 50
"""The most stale drafts in one request, which is answered only when all of them are written."""
_AT_ONCE = 8

_e, _line = tables.engagements.c, tables.ledger.c
# A draft that may have reached X keeps its words.
_CAN_BE_REDRAFTED = HAS_BOTS_DRAFT & (_e.status == Status.HELD) & _e.stale.is_not(None) & ~_e.may_be_on_x
_model_usd = select(func.coalesce(func.sum(_line.usd), 0)).where(
    _line.post_id == _e.post_id, _line.item.not_in(X_PRICES)
)
_USD_PER_DRAFT = (_model_usd.scalar_subquery() / func.greatest(_e.times_drafted, 1)).label("usd")


@dataclass(frozen=True, slots=True)
class StaleOffer:
    count: int
    """How many held drafts are stale."""
    post_ids: list[str]
    """The oldest of them, as many as one request takes."""
    usd: Decimal
    """The estimated cost of redrafting `post_ids`."""


async def stale_offer(db: Database) -> StaleOffer:
    stale = (await db.execute(select(_e.post_id, _USD_PER_DRAFT).where(_CAN_BE_REDRAFTED).order_by(_e.seq))).all()
    oldest = stale[:MAX_TOGETHER]
    return StaleOffer(len(stale), [each.post_id for each in oldest], sum((each.usd for each in oldest), Decimal()))


@dataclass(frozen=True)
class Redrafter:
    db: Database
    identity: Identity
    threads: Threads
    drafter: Reloadable[Drafter]
    policy: Policy

    async def redraft(
        self, post_id: str, hint: str = "", *, version: int | None = None, only_if_stale: bool = False
    ) -> None:
        """The writer is asked whatever the cap or the writer said before."""
        drafter = self.drafter.current
        engagement = as_mention(await find_unanswered(self.db, post_id))
        if engagement.draft and version not in (None, engagement.version):
            # The draft that would be overwritten may be a colleague's, and may be on its way.
            raise EngagementChanged
        if only_if_stale and not await self.db.holds(
            exists().where(_CAN_BE_REDRAFTED, _e.post_id == engagement.post_id)
        ):
            raise Declined("not_stale", "Only a held stale draft that cannot have reached X is redrafted.")
        snapshot = await snapshots.load(self.db, engagement)
        require_answerable(snapshot)
        await ledger.require_budget(self.db, self.policy)
        bot, meter = await self.identity.bot(), StoredMeter(self.db, Budget.REPLIES, engagement.post_id)
        snapshot = await self.threads.with_text(meter, await self.threads.with_ancestors(meter, snapshot))
        require_answerable(snapshot)
        snapshot = await self.threads.with_images(snapshot)

        hint = (own_hint := storable(hint).strip()) or "Answer it."
        if engagement.draft and (own_hint or not engagement.stale):
            hint += f" They did not want this draft: {engagement.draft!r}"
        checked = (await drafter.draft(meter, brief_for(snapshot, bot, hint))).with_verdict()
        draft, objection = checked.written, checked.objection
        if draft.text is None:
            raise Declined("no_draft", f"The writer had nothing that could be posted. {draft.objections or draft.note}")
        reason, detail = (Reason.CHECKER_HELD, objection) if objection else (Reason.REVIEW, draft.objections or None)
        if draft.plugin_failed and not objection:
            reason, detail = Reason.PLUGIN_HELD, draft.note
        if engagement.reason is Reason.PLUGIN_HELD:
            # The plugins are asked again, so that a new draft does not hide a warning that still stands.
            ruling = await drafter.resources.plugins.admit(snapshot.thread.mention)
            if isinstance(ruling, Hold):
                reason, detail = ruling.reason, _with_objection(ruling.detail or "", objection)
        if why := _why_a_person_is_needed(engagement):
            reason, detail = why, _with_objection("", objection) if reason is Reason.CHECKER_HELD else detail
        changes = checked.changes | snapshot.place_in_thread | Changes(times_drafted=engagement.times_drafted + 1)
        if own_hint:
            changes["hint"] = own_hint
        await settle(self.db, engagement, Hold(reason, detail, changes=changes), "operator")

    async def redraft_stale(self, post_ids: Collection[str]) -> dict[str, str]:
        """Returns the reason for each one that keeps its draft. A failure of one does not stop the others."""
        turns, problems = asyncio.Semaphore(_AT_ONCE), {}

        async def redraft_one(post_id: str) -> None:
            async with turns:
                try:
                    await self.redraft(post_id, only_if_stale=True)
                except (Declined, NotFound, Failure, BadAnswer) as error:
                    problems[post_id] = str(error)

        await asyncio.gather(*map(redraft_one, set(post_ids)))
        return problems


def _why_a_person_is_needed(engagement: Engagement) -> Reason | None:
    """A mention that needed a person still does after a new draft, even if it was rejected in between."""
    if engagement.status is Status.HELD and engagement.reason in (*URGENT_REASONS, Reason.WITH_PERSON):
        return engagement.reason
    return Reason.NEEDS_PERSON if engagement.urgent else None


def _with_objection(warning: str, objection: str | None) -> str | None:
    return f"{warning} The checker on the new draft: {objection}".strip() if objection else warning or None
