"""Deletes a posted reply on X.

The intent is stored first. The row changes only once X has confirmed that the reply is gone, and only then may a
replacement be sent. So a crash at any point leaves neither two live replies nor a wrong record.
"""

from dataclasses import dataclass
from datetime import timedelta

import structlog
from sqlalchemy import Update, exists, func, select, update

from lastword.account.identity import Identity
from lastword.core.advice import ConsoleLinks
from lastword.core.costs import Budget
from lastword.core.engagement import Outgoing
from lastword.core.errors import Declined
from lastword.core.failures import Failure, Refused
from lastword.core.operators import acting_operator
from lastword.core.states import Reason, Status
from lastword.erasure import places as erasure
from lastword.replies.timing import Timing
from lastword.store import alerts, posts
from lastword.store.database import Database
from lastword.store.engagements import EngagementChanged
from lastword.store.meter import StoredMeter
from lastword.store.tables import engagements
from lastword.x.poster import Poster
from lastword.x.reader import Reader

log = structlog.get_logger()

_e = engagements.c
_is_due = _e.retracting & (_e.not_before <= func.now())
ANY_UNFINISHED = exists().where(_is_due)


@dataclass(frozen=True)
class Retractor:
    db: Database
    identity: Identity
    poster: Poster
    reader: Reader
    console: ConsoleLinks
    timing: Timing

    async def retract(self, replied: Outgoing, replacement: str | None) -> None:
        """Raises `Declined` if X refuses. If X is only unavailable, the deletion is tried again until it is done."""
        begun = self._claiming().values(
            retracting=True, retracting_by=acting_operator(), replacement=replacement, version=_e.version + 1
        )
        as_seen = begun.where(_e.post_id == replied.post_id, _e.version == replied.version, _e.status == Status.REPLIED)
        if not (row := (await self.db.execute(as_seen)).first()):
            raise EngagementChanged
        await self._carry_out(row.post_id, row.reply_id)

    async def finish_interrupted(self) -> None:
        due = select(_e.post_id).where(_is_due).with_for_update(skip_locked=True)
        for post_id, reply_id in await self.db.execute(self._claiming().where(_e.post_id.in_(due))):
            try:
                await self._carry_out(post_id, reply_id)
            except Declined:
                # The operator was told that it would be done, and is no longer waiting for an answer.
                message = f"The reply to mention {post_id} is still on X, which refused to delete it."
                message += f"\n{self.console.mention(post_id)}"
                await alerts.add(self.db, f"not retracted {reply_id}", message, urgent=True)

    def _claiming(self) -> Update:
        """Keeps other processes from a retraction for as long as its request may take."""
        later = func.now() + timedelta(seconds=self.timing.post_deadline)
        return update(engagements).values(not_before=later).returning(_e.post_id, _e.reply_id)

    async def _carry_out(self, post_id: str, reply_id: str) -> None:
        failed = update(engagements).where(_e.post_id == post_id, _e.retracting)
        try:
            bot = await self.identity.bot()
            await self._delete_on_x(post_id, reply_id)
        except Refused as refusal:
            await self.db.execute(failed.values(detail="The reply is still on X.", retracting=False, replacement=None))
            message = f"X refused to delete the reply ({str(refusal).rstrip('.')}). Delete it in X's app."
            raise Declined(Reason.X_REFUSED, message) from None
        except Failure as failure:
            await self.db.execute(failed.values(detail=f"The reply is not deleted yet. {failure}"))
            return
        async with self.db.transaction() as tx:
            # X's own event about this deletion may be arriving at the same moment.
            await tx.execute(select(posts.LOCK_INTAKE))
            await erasure.delete_post(tx, reply_id, bot.id)
        log.info("reply retracted", post_id=post_id, reply_id=reply_id)

    async def _delete_on_x(self, post_id: str, reply_id: str) -> None:
        meter = StoredMeter(self.db, Budget.OVERHEAD, post_id)
        try:
            await self.poster.delete(meter, reply_id)
        except Refused:
            # X does not document its answer for a post that is already gone, as after a crash, so we look.
            if await self.reader.post(meter, reply_id):
                raise
