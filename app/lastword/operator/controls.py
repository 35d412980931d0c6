"""The operator's changes that need only the database, and no request to X or the model."""

from sqlalchemy import ColumnElement, delete, exists, func, update
from sqlalchemy.dialects.postgresql import insert

from lastword.core.engagement import Changes
from lastword.core.errors import BadInput, Declined, NotFound
from lastword.core.health import Component
from lastword.core.outcomes import Wait
from lastword.core.posts import parse_handle
from lastword.core.states import UNSENT, Reason, Status
from lastword.erasure import places as erasure
from lastword.operator.mentions import find_mention
from lastword.replies.settle import settle
from lastword.store import authors, decisions, engagements, health, suspensions, tables
from lastword.store.database import Database, Executor
from lastword.store.tables import controls, muted_conversations, takeovers


async def pause(db: Database) -> None:
    await db.execute(update(controls).values(paused_at=func.coalesce(controls.c.paused_at, func.now())))


async def resume(db: Database) -> None:
    """Ends a pause, and has every halt probed at once."""
    await db.execute(update(controls).values(paused_at=None))
    await suspensions.probe_soon(db)


async def check_again(db: Database) -> None:
    """Has every halt probed at once, and leaves a pause alone. Missed events are forgotten until more are missed."""
    await suspensions.probe_soon(db)
    await health.mark_recovered(db, Component.EVENTS)


async def retry(db: Database, post_id: str) -> None:
    """Puts a failed mention back in the queue, where every rule applies to it afresh."""
    item = await find_mention(db, post_id)
    engagement = await engagements.get(db, item.post_id)
    if engagement.status is not Status.FAILED and engagement.reason is not Reason.X_REFUSED:
        raise Declined("not_failed", f"Only a failure can be retried, and this mention is {engagement.status}.")
    await settle(db, engagement, Wait(changes=Changes(tries=0, setbacks=0)), "operator")


async def set_blocked(db: Database, who: str, *, blocked: bool) -> tuple[list[str], int]:
    """Returns the author's ids, and how many held mentions were set aside or came back.

    The block holds in Lastword only, not on X. Unblocking also forgets a block or mute that X reported.
    """
    held = 0
    async with db.transaction() as tx:
        for author_id in (ids := await _author_ids(tx, who)):
            if blocked:
                await authors.set_flags(tx, author_id, {"blocked": True})
                held += await _set_aside(tx, engagements.not_urgent_by(author_id), Reason.BLOCKED)
            else:
                await authors.set_flags(tx, author_id, {"blocked": False, "blocked_on_x": False, "muted_on_x": False})
                held += await decisions.restore_holds(tx, engagements.by_author(author_id), "operator")
    return ids, held


async def set_priority(db: Database, who: str, *, priority: bool) -> list[str]:
    """A priority author's mentions go ahead of other people's, and are never skipped for a low rank."""
    async with db.transaction() as tx:
        for author_id in (ids := await _author_ids(tx, who)):
            await authors.set_flags(tx, author_id, {"priority": priority})
            unsent = engagements.by_author(author_id) & tables.engagements.c.status.in_(UNSENT)
            await tx.execute(update(tables.engagements).where(unsent).values(priority=priority))
    return ids


async def hand_back(db: Database, who: str) -> list[str]:
    """Lets the bot answer this author's next mentions. Those that are already held stay held."""
    ids = await _author_ids(db, who)
    await db.execute(delete(takeovers).where(takeovers.c.author_id.in_(ids)))
    return ids


async def set_muted(db: Database, conversation_id: str, *, muted: bool) -> int:
    """Returns how many held mentions were set aside or came back."""
    in_it = engagements.in_conversation(conversation_id)
    if not (conversation_id.isdecimal() and await db.holds(exists().where(in_it))):
        raise NotFound("conversation", conversation_id)
    async with db.transaction() as tx:
        if muted:
            await tx.execute(insert(muted_conversations).values(id=conversation_id).on_conflict_do_nothing())
            return await _set_aside(tx, engagements.stopped_by_mute(in_it), Reason.MUTED)
        await tx.execute(delete(muted_conversations).where(muted_conversations.c.id == conversation_id))
        return await decisions.restore_holds(tx, in_it, "operator")


async def _set_aside(db: Executor, which: ColumnElement[bool], reason: Reason) -> int:
    """Skips the unsent mentions that `which` selects, and returns how many of them were held or approved."""
    held = await decisions.count_held(db, which)
    await engagements.cancel(db, which, reason, "operator")
    return held.routine + held.approved


async def forget(db: Database, who: str) -> int:
    """Erases one person's text. Returns how many posts had any."""
    async with db.transaction() as tx:
        return await erasure.forget(tx, _key(who))


def _key(who: str) -> str:
    """Reads a numeric id or a handle."""
    try:
        return who if who.isdecimal() else parse_handle(who)
    except ValueError as error:
        raise BadInput("bad_handle", f"{who[:60]!r} {error}.") from None


async def _author_ids(db: Executor, who: str) -> list[str]:
    ids = list((await db.execute(authors.named(_key(who)))).scalars())
    if not ids:
        raise NotFound("author", who, "X leaves the handle out of some events, so try their numeric id.")
    return ids
