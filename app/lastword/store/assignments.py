"""Which of the deployment's accounts may answer a post by itself. The first account to decide stores it for all."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, select
from sqlalchemy.dialects.postgresql import insert

from lastword.core.posts import User
from lastword.store.account import BOT_ID
from lastword.store.database import Executor
from lastword.store.sql import rows_for, shared
from lastword.store.tables import assignments

_shared = shared(assignments)
_a = _shared.c
_new = insert(_shared).from_select(_a.keys(), rows_for(assignments, *_a.keys()))
# The taker never changes. An edit, or another account's copy of the post, may show further addressees.
_SAVE = _new.on_conflict_do_update(
    index_elements=["post_id"], set_={"addressed_ids": _a.addressed_ids + _new.excluded.addressed_ids}
).returning(_a.post_id, _a.taker_id, _a.taker_handle)


@dataclass(frozen=True, slots=True)
class Assignment:
    taker: User
    addressed: list[User]


def columns_for(post_id: ColumnElement[Any]) -> list[ColumnElement[Any]]:
    """`taken_by` is the taker's handle, if that is another account. Both are null in a deployment with one."""
    other_taker = select(_a.taker_handle).where(_a.post_id == post_id, _a.taker_id != BOT_ID)
    addressed = select(_a.addressed_ids).where(_a.post_id == post_id)
    return [other_taker.scalar_subquery().label("taken_by"), addressed.scalar_subquery().label("addressed_ids")]


async def save(db: Executor, proposed: Mapping[str, Assignment]) -> dict[str, User]:
    """Returns each post's taker, which is the proposed one unless the post had one already."""
    # The rows are sorted, so that two accounts lock them in the same order.
    rows = [
        {
            "post_id": post_id,
            "taker_id": each.taker.id,
            "taker_handle": each.taker.handle,
            "addressed_ids": [account.id for account in each.addressed if account.id],
        }
        for post_id, each in sorted(proposed.items())
    ]
    return {row.post_id: User(row.taker_id, row.taker_handle) for row in await db.execute(_SAVE, {"rows": rows})}
