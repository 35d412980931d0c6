"""Whose mentions can move now. The engagement rows are the truth; a job is only a nudge."""

from collections.abc import Sequence
from datetime import timedelta

from sqlalchemy import case, column, exists, func, select, table
from sqlalchemy.dialects.postgresql import distinct_on

from lastword.core.states import Reason
from lastword.store.database import Executor
from lastword.store.tables import IS_UNDER_WAY, engagements

_e = engagements.c
_jobs = table("procrastinate_jobs", column("lock"))
_head = (
    select(_e.author_id, _e.seq, _e.reason, _e.not_before, _e.posted_at, _e.approval, _e.draft)
    .where(IS_UNDER_WAY)
    .ext(distinct_on(_e.author_id))
    .order_by(_e.author_id, _e.seq)
    .subquery()
    .c
)


async def authors_to_wake(
    db: Executor, *, drafting: Reason | None, posting: Reason | None, max_age: timedelta
) -> Sequence[str]:
    """Authors with a mention due and no job. `drafting` and `posting` say why each must wait, if it must.

    A mention that already shows that reason sleeps on, until the reason changes or it grows too old.
    """
    current = case((_head.draft.is_(None), drafting or ""), else_=posting or "")
    too_old = _head.approval.is_(None) & (_head.posted_at < func.now() - max_age)
    due = select(_head.author_id).where(
        _head.not_before <= func.now(),
        _head.reason.is_distinct_from(current) | too_old,
        ~exists().where(_jobs.c.lock == _head.author_id),
    )
    return (await db.execute(due.order_by(_head.seq).limit(1000))).scalars().all()
