"""Tells a refusal of one mention from a refusal of the account, without knowing the wording.

When several different mentions in a row get the same answer, the fault is not theirs. The component halts, and they
go back in the queue.
"""

import hashlib
import re

from sqlalchemy import delete, func, select, update
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.ext.asyncio import AsyncConnection

from lastword.core.costs import Budget
from lastword.core.failures import HaltCause, Halted
from lastword.core.health import Component
from lastword.core.outcomes import Refusal
from lastword.core.states import Reason, Status
from lastword.store import suspensions
from lastword.store.database import Database, lock
from lastword.store.engagements import transition
from lastword.store.meter import StoredMeter
from lastword.store.suspensions import Side
from lastword.store.tables import engagements, refusals

_e, _r = engagements.c, refusals.c
# X refuses single replies for many reasons of their own, so it takes more of them to halt.
_MENTIONS_TO_HALT = {Component.POSTING: 5, Component.MODEL: 3}
_EXPLANATIONS = {
    Component.POSTING: "X refused {count} replies in a row with the same answer: {answer} Check the account on X.",
    Component.MODEL: (
        "The model failed {count} mentions in a row in the same way: {answer} "
        "Check the provider's key and balance, and the LLM_ settings."
    ),
}


async def halt_if_repeated(tx: AsyncConnection, refusal: Refusal, post_id: str) -> Halted | None:
    """Records a refusal. Returns the halt if the fault is the account's, and then this mention must wait too."""
    component, scope, answer = refusal.component, refusal.scope, refusal.answer
    await lock(tx, "refusals")
    count = await _count(tx, component, post_id, answer)
    is_halted = any(each.halt and not each.is_shared for each in await suspensions.in_force(tx, Side.REPLIES, [scope]))
    quoted = f"“{answer[:400]}”"
    if count >= _MENTIONS_TO_HALT[component]:
        explanation = _EXPLANATIONS[component].format(count=count, answer=quoted)
    elif is_halted:
        explanation = f"The latest test was refused too: {quoted}"
    else:
        return None
    halt = Halted(scope, HaltCause.REFUSALS, explanation)
    await StoredMeter(tx, Budget.REPLIES, post_id).report(component, halt)
    await _put_back(tx, component, except_post_id=post_id)
    if component is Component.MODEL and not is_halted:
        # The model's probe needs no mention, so it can show at once whether these few were only unlucky.
        await suspensions.probe_soon(tx, scope)
    return halt


def _fingerprint(answer: str) -> str:
    """Words with digits are left out, because the same refusal may name a different id or count each time."""
    status, words = answer[:8], re.findall(r"[^\W\d]+", re.sub(r"[\w-]*\d[\w-]*", "", answer))
    return hashlib.sha256(" ".join([status, *words]).encode()).hexdigest()


async def _count(tx: AsyncConnection, component: Component, post_id: str, answer: str) -> int:
    """Stores the refusal, and returns how many different mentions have now met it in a row.

    A mention that an earlier halt put back is not counted again, so that a few bad mentions cannot halt the bot twice.
    """
    fingerprint = _fingerprint(answer)
    await tx.execute(delete(refusals).where(_r.link == component, _r.fingerprint != fingerprint))
    counts = select(~_e.put_back).where(_e.post_id == post_id).scalar_subquery()
    added = insert(refusals).values(link=component, post_id=post_id, fingerprint=fingerprint, counts=counts)
    await tx.execute(added.on_conflict_do_nothing())
    return int((await tx.execute(select(func.count()).where(_r.link == component, _r.counts))).scalar_one())


async def _put_back(tx: AsyncConnection, component: Component, *, except_post_id: str) -> None:
    """Returns the refused mentions to the queue with their tries restored, unless the operator has dealt with them."""
    refused = _e.post_id.in_(select(_r.post_id).where(_r.link == component))
    await tx.execute(update(engagements).where(refused).values(put_back=True, tries=0))
    given_up = _e.reason.in_([Reason.X_REFUSED, Reason.WRITER_FAILED, Reason.CHECKER_HELD]) & _e.reviewed_at.is_(None)
    requeued = transition(Status.QUEUED, Reason.HALTED, "bot").values(read_timeline_after=func.now())
    await tx.execute(requeued.where(refused, given_up, _e.post_id != except_post_id))


async def clear_for_model(db: Database) -> None:
    await db.execute(delete(refusals).where(_r.link == Component.MODEL))
