"""Records that a mention has its reply, however we learnt it: X's answer, its timeline or an event."""

import structlog
from sqlalchemy import Numeric, Text, bindparam, case, func, null, select

from lastword.core.costs import Budget, x_cost
from lastword.core.links import may_link
from lastword.core.posts import Post
from lastword.core.states import Status
from lastword.store import ledger
from lastword.store.bulk import fixed
from lastword.store.database import Executor
from lastword.store.engagements import transition
from lastword.store.tables import engagements, posts

log = structlog.get_logger()

_e = engagements.c
_first_id = select(posts.c.edit_of).where(posts.c.id == bindparam("parent")).scalar_subquery()
_replied = (
    transition(fixed(Status.REPLIED), null(), bindparam("actor"))
    .where(_e.post_id == func.coalesce(_first_id, bindparam("parent", type_=Text)), _e.status != fixed(Status.REPLIED))
    .values(
        reply_id=bindparam("reply"),
        draft=case((_e.status == fixed(Status.POSTING), _e.draft), else_=bindparam("said", type_=Text)),
        sent_at=func.coalesce(_e.sent_at, func.now()),
        detail=null(),
    )
    .returning(_e.post_id, _e.look_from)
    .cte("replied")
)
_line = select(
    fixed(Budget.REPLIES),
    bindparam("kind", type_=Text),
    _replied.c.post_id,
    fixed(1),
    bindparam("price", type_=Numeric),
)
# A reply that the owner sent from X's app was never claimed, and is free.
_SETTLE = select(_replied.c.post_id).add_cte(ledger.recording(_line.where(_replied.c.look_from.is_not(None))).cte())


async def settle(db: Executor, reply: Post, actor: str, request_id: str | None = None) -> None:
    """A reply on X is a fact, so it outranks every other state. Only the first news of it is charged.

    A standalone post has no parent to find its engagement by, so `request_id` names it.
    """
    cost = x_cost("reply" if reply.parent_id else "post_with_link" if may_link(reply.text or "") else "post")
    parameters = {"parent": reply.parent_id or request_id, "reply": reply.id, "said": reply.text, "actor": actor}
    if post_id := (await db.execute(_SETTLE, parameters | {"kind": cost.item, "price": cost.usd})).scalar():
        log.info("replied", post_id=post_id, reply_id=reply.id, actor=actor)
