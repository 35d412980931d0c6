"""The operator's changes that need only the database, and no request to X or the model."""

from lastword.core.engagement import Changes
from lastword.core.errors import BadInput, Declined, NotFound
from lastword.core.health import Component
from lastword.core.outcomes import Wait
from lastword.core.posts import parse_handle
from lastword.core.states import Reason, Status
from lastword.erasure import places as erasure
from lastword.operator.mentions import find_mention
from lastword.replies.settle import settle
from lastword.store import authors, controls, decisions, engagements, health, posts, suspensions, takeovers
from lastword.store.database import Database, Executor


async def pause(db: Database) -> None:
    await controls.set_paused(db, paused=True)


async def resume(db: Database) -> None:
    """Ends a pause, and has every halt probed at once."""
    await controls.set_paused(db, paused=False)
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
                held += await decisions.set_aside(tx, engagements.not_urgent_by(author_id), Reason.BLOCKED)
            else:
                await authors.set_flags(tx, author_id, {"blocked": False, "blocked_on_x": False, "muted_on_x": False})
                held += await decisions.restore_holds(tx, engagements.by_author(author_id), "operator")
    return ids, held


async def set_priority(db: Database, who: str, *, priority: bool) -> list[str]:
    """A priority author's mentions go ahead of other people's, and are never skipped for a low rank."""
    async with db.transaction() as tx:
        for author_id in (ids := await _author_ids(tx, who)):
            await authors.set_flags(tx, author_id, {"priority": priority})
            await engagements.set_priority(tx, author_id, priority=priority)
    return ids


async def hand_back(db: Database, who: str) -> list[str]:
    """Lets the bot answer this author's next mentions. Those that are already held stay held."""
    await takeovers.end(db, ids := await _author_ids(db, who))
    return ids


async def set_muted(db: Database, conversation_id: str, *, muted: bool) -> int:
    """Returns how many held mentions were set aside or came back."""
    if not (conversation_id.isdecimal() and await posts.knows_conversation(db, conversation_id)):
        raise NotFound("conversation", conversation_id)
    async with db.transaction() as tx:
        await posts.set_muted(tx, conversation_id, muted=muted)
        if muted:
            stopped = engagements.stopped_by_mute(engagements.in_conversation(conversation_id))
            return await decisions.set_aside(tx, stopped, Reason.MUTED)
        return await decisions.restore_holds(tx, engagements.in_conversation(conversation_id), "operator")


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
    ids = await authors.matching(db, _key(who))
    if not ids:
        raise NotFound("author", who, "X leaves the handle out of some events, so try their numeric id.")
    return ids
