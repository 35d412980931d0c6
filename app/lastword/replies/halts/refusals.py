"""Tells a refusal of one mention from a refusal of the account, without knowing the wording.

When several different mentions in a row get the same answer, the fault is not theirs. The component halts, and they
go back in the queue.
"""

from sqlalchemy.ext.asyncio import AsyncConnection

from lastword.core.costs import Budget
from lastword.core.failures import HaltCause, Halted
from lastword.core.health import Component
from lastword.core.outcomes import Refusal
from lastword.store import refusals, suspensions
from lastword.store.database import lock
from lastword.store.meter import StoredMeter
from lastword.store.suspensions import Side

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
    count = await refusals.add(tx, component, post_id, answer)
    in_force = [
        each for each in await suspensions.in_force(tx, Side.REPLIES, [scope]) if each.halt and not each.is_shared
    ]
    if count < _MENTIONS_TO_HALT[component] and not in_force:
        return None
    quoted = f"“{answer[:400]}”"
    explanation = _EXPLANATIONS[component].format(count=count, answer=quoted)
    if count < _MENTIONS_TO_HALT[component]:
        explanation = f"The latest test was refused too: {quoted}"
    halt = Halted(scope, HaltCause.REFUSALS, explanation)
    await StoredMeter(tx, Budget.REPLIES, post_id).report(component, halt)
    await refusals.put_back(tx, component, except_post_id=post_id)
    if component is Component.MODEL and not in_force:
        # The model's probe needs no mention, so it can show at once whether these few were only unlucky.
        await suspensions.probe_soon(tx, scope)
    return halt
