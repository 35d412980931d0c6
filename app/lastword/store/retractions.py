"""What becomes of a mention once its reply is gone."""

from sqlalchemy import case, func, null

from lastword.core.engagement import Approval
from lastword.core.states import Reason, Status
from lastword.store import corrections, takeovers
from lastword.store.database import Executor
from lastword.store.engagements import transition
from lastword.store.tables import engagements

_e = engagements.c


async def reply_was_deleted(db: Executor, reply_id: str) -> None:
    """Ends the mention as retracted, or queues its replacement. X's event and our own request both lead here."""
    answered = (_e.reply_id == reply_id) & (_e.status == Status.REPLIED)
    forgotten = {
        **dict.fromkeys(("reply_id", "replacement", "first_sent_at", "sent_at", "stance", "detail"), null()),
        **corrections.on_retraction(),
        "attempts": [],
        "retracting": False,
        "may_be_on_x": False,
        "retracted_at": func.now(),
    }
    # The request that began the retraction may be over by now. Nobody is named for a deletion in X's app.
    name = case((_e.retracting, _e.retracting_by))
    queued = transition(Status.QUEUED, null(), "operator", name=name, after_deletion=True).where(
        answered, _e.replacement.is_not(None)
    )
    queued = queued.values(
        **forgotten, draft=_e.replacement, typed=True, approval=Approval.REPLACEMENT, tries=0, not_before=func.now()
    )
    replaced = (await db.execute(queued.returning(_e.author_id, _e.conversation_id))).first()
    if replaced and replaced.author_id:
        await takeovers.record_reply(db, replaced.author_id, replaced.conversation_id)
    ended = transition(Status.SKIPPED, Reason.RETRACTED, "operator", name=name, after_deletion=True).where(answered)
    await db.execute(ended.values(**forgotten, draft=None, typed=False, approval=None))
