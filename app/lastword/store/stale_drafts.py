"""Finds the stale drafts that the operator can have written again."""

from collections.abc import Collection
from dataclasses import dataclass
from decimal import Decimal

from sqlalchemy import func, select

from lastword.core.costs import X_PRICES
from lastword.core.states import Status
from lastword.store.corrections import HAS_BOTS_DRAFT
from lastword.store.database import Executor
from lastword.store.tables import engagements, ledger

_e = engagements.c
# A draft that may have reached X keeps its words.
_can_be_redrafted = HAS_BOTS_DRAFT & (_e.status == Status.HELD) & _e.stale.is_not(None) & ~_e.may_be_on_x


@dataclass(frozen=True, slots=True)
class Redraftable:
    post_id: str
    usd: Decimal
    """What the model has cost for each of this mention's drafts so far."""


async def redraftable(db: Executor, among: Collection[str] | None = None) -> list[Redraftable]:
    """The held stale drafts, oldest first."""
    model_usd = select(func.coalesce(func.sum(ledger.c.usd), 0)).where(
        ledger.c.post_id == _e.post_id, ledger.c.item.not_in(X_PRICES)
    )
    usd = model_usd.scalar_subquery() / func.greatest(_e.times_drafted, 1)
    chosen = select(_e.post_id, usd.label("usd")).where(_can_be_redrafted).order_by(_e.seq)
    rows = await db.execute(chosen if among is None else chosen.where(_e.post_id.in_(among)))
    return [Redraftable(**row) for row in rows.mappings()]
