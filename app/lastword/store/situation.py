"""All that decides whether a mention may go ahead, in one statement: it is asked twice for every reply."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import bindparam, exists, func, select

from lastword.core.admission import Gate, Standing
from lastword.core.costs import Budget
from lastword.store.authors import STANDING
from lastword.store.bulk import any_of, fixed
from lastword.store.database import Executor
from lastword.store.ledger import spent_today
from lastword.store.state import Key
from lastword.store.suspensions import Side
from lastword.store.tables import authors, barriers, state

_on_replies = exists().where(barriers.c.side == fixed(Side.REPLIES), barriers.c.scope == any_of("scopes"))
_GATE_COLUMNS = (
    func.now(),
    exists().where(state.c.key == fixed(Key.PAUSED)),
    _on_replies.where(barriers.c.halt.is_not(None)),
    _on_replies.where(barriers.c.until > func.now()),
    spent_today(Budget.REPLIES),
)
_GATE = select(*_GATE_COLUMNS)
_BOTH = select(*_GATE_COLUMNS, *STANDING).where(authors.c.id == bindparam("author"))


async def gate(db: Executor, scopes: Sequence[str]) -> Gate:
    return Gate(*(await db.execute(_GATE, {"scopes": list(scopes)})).one())


async def situation(db: Executor, author_id: str, scopes: Sequence[str]) -> tuple[Gate, Standing]:
    row: Sequence[Any] = (await db.execute(_BOTH, {"author": author_id, "scopes": list(scopes)})).one()
    return Gate(*row[: len(_GATE_COLUMNS)]), Standing(*row[len(_GATE_COLUMNS) :])
