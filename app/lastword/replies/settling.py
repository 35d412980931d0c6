"""Records that a mention has its reply, however we learnt it: X's answer, its timeline or an event."""

import structlog
from sqlalchemy.ext.asyncio import AsyncConnection

from lastword.core.costs import Purse, x_cost
from lastword.core.engagement import Engagement
from lastword.core.posts import Post
from lastword.store import engagements
from lastword.store.tab import StoredTab

log = structlog.get_logger()


async def settle(tx: AsyncConnection, reply: Post, actor: str) -> Engagement | None:
    """Only the first to tell us settles it, so a reply is charged once. One sent from X's app is free."""
    engagement = await engagements.mark_replied(tx, reply, actor)
    if engagement is None:
        return None
    if engagement.look_from:
        await StoredTab(tx, Purse.REPLIES, engagement.post_id).charge([x_cost("reply")])
    log.info("replied", post_id=engagement.post_id, reply_id=reply.id, actor=actor)
    return engagement
