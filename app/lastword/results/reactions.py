"""Once a day, reads from X how the last three days' replies were received."""

from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from functools import partial

from sqlalchemy import Numeric, cast, func, select
from sqlalchemy.dialects.postgresql import insert

from lastword.account.identity import Identity
from lastword.core.costs import X_PRICES, Budget
from lastword.core.health import Component
from lastword.core.policy import Policy
from lastword.core.states import Status
from lastword.store import snapshots
from lastword.store.controls import policy_in_use
from lastword.store.database import Database
from lastword.store.leases import Lease
from lastword.store.meter import StoredMeter
from lastword.store.sql import fixed, rows_for
from lastword.store.tables import engagements, reactions
from lastword.x.reactions import own_reactions
from lastword.x.reader import Reader

_INTERVAL = timedelta(days=1)
_RETRY = timedelta(hours=1)
_YOUNGEST = timedelta(hours=1)
"""A newer reply has not had time to be seen."""
_OLDEST = _YOUNGEST + 3 * _INTERVAL
_SHARE_OF_BUDGET = Decimal("0.1")
"""The most that one day's reading may take away from replying."""

_e = engagements.c
_LEASE = Lease("reactions")
_reply_id = cast(_e.reply_id, Numeric)
_DUE_IDS = select(func.min(_reply_id).label("oldest"), func.max(_reply_id).label("newest")).where(
    _LEASE.is_due,
    _e.status == fixed(Status.REPLIED),
    _e.author_id.is_not(None),
    _e.sent_at.between(func.now() - _OLDEST, func.now() - _YOUNGEST),
)
_COUNTS = ("likes", "replies", "views")
_inserting = insert(reactions).from_select(("post_id", *_COUNTS), rows_for(reactions, "post_id", *_COUNTS))
_SAVE = _inserting.on_conflict_do_update(
    index_elements=["post_id"], set_={name: _inserting.excluded[name] for name in _COUNTS}
)


@dataclass(frozen=True)
class ReactionReader:
    db: Database
    identity: Identity
    reader: Reader
    policy: Policy

    async def read_if_due(self) -> None:
        ids = (await self.db.execute(_DUE_IDS)).one()
        if ids.newest is not None and (affordable := await self._affordable_posts()):
            read = partial(self._read, int(ids.oldest), int(ids.newest), affordable)
            await _LEASE.run(self.db, read, every=_INTERVAL.total_seconds(), retry=_RETRY.total_seconds())

    async def _read(self, oldest_id: int, newest_id: int, at_most: int) -> None:
        bot, policy = await self.identity.bot(), await policy_in_use(self.db, self.policy)
        meter = StoredMeter(self.db, Budget.REPLIES, reads_component=Component.TIMELINE, daily_limit=policy.bot_budget)
        async for page in own_reactions(
            self.reader, meter, bot.id, oldest_id=oldest_id, newest_id=newest_id, at_most=at_most
        ):
            # Once a page is paid for, a failure on a later one must not bring a second reading on the same day.
            await _LEASE.set_due(self.db, _INTERVAL.total_seconds())
            await self.db.execute(_SAVE, {"rows": [{"post_id": post.id, **post.counts.model_dump()} for post in page]})

    async def _affordable_posts(self) -> int:
        conditions = await snapshots.conditions(self.db)
        policy = self.policy.with_choices(conditions.choices)
        if policy.is_month_spent(conditions.spent_this_month):
            return 0
        left = policy.bot_budget - conditions.spent_today
        return max(0, int(min(left, policy.daily_budget * _SHARE_OF_BUDGET) / X_PRICES["owned_read"]))
