"""Stores an outcome with all that follows from it, in one transaction: its draft, alert, takeover and opt-out."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import structlog
from sqlalchemy.ext.asyncio import AsyncConnection

from lastword.core.engagement import Changes, Engagement, Outgoing
from lastword.core.outcomes import MAX_TRIES, Hold, OptOut, Outcome, Replied, Retry, Wait
from lastword.core.posts import Post
from lastword.core.states import UNDER_WAY, URGENT_REASONS, Reason, Status
from lastword.replies.halts.refusals import halt_if_repeated
from lastword.replies.moving import OutgoingT, move
from lastword.store import account, alerts, authors, engagements, posts, replies, takeovers
from lastword.store.database import Executor, atomically
from lastword.store.every_account import in_every_account

log = structlog.get_logger()


async def settle(db: Executor, outgoing: OutgoingT, outcome: Outcome, actor: str = "bot") -> OutgoingT:
    """Raises `EngagementChanged`, and stores nothing, if the row has changed since `outgoing` was read.

    A caller that passes its own transaction must already hold the author's lock.
    """
    if isinstance(outcome, Replied):
        await replies.record(db, [outcome.reply], actor, outgoing.post_id)
        return replace(outgoing, status=Status.REPLIED, reply_id=outcome.reply.id)
    stored = _as_stored(outcome, outgoing)
    if actor == "operator" or outcome.refusal or isinstance(stored, Hold | OptOut):
        async with atomically(db) as tx:
            if tx is not db and isinstance(outgoing, Engagement):
                # Intake locks an author before their mentions and takeovers, so the same order avoids a deadlock.
                await authors.lock(tx, outgoing.author_id)
            if outcome.changes.get("typed"):
                # What a person typed does not depend on why the mention waits, which the queue may have just changed.
                outgoing = await _after_waiting(tx, outgoing)
            if outcome.refusal and (halt := await halt_if_repeated(tx, outcome.refusal, outgoing.post_id)):
                stored = _as_stored(Wait(Reason.HALTED, str(halt), changes=outcome.changes), outgoing)
            settled = await _store_with_consequences(tx, outgoing, stored, actor)
    else:
        settled = await move(db, outgoing, stored, actor)
    if settled.status is not Status.POSTING or settled.reason:
        log.info(f"mention {settled.status}", post_id=settled.post_id, reason=settled.reason, actor=actor)
    return settled


async def _after_waiting(tx: AsyncConnection, outgoing: OutgoingT) -> OutgoingT:
    """Locks the row, and returns it as it now stands if it has only moved through the queue since it was read."""
    now = await engagements.get(tx, outgoing.post_id, locked=True)
    moves = ("status", "reason", "version", "changed_at", "due", "read_timeline_after", "setbacks", "conversation_id")
    moved = replace(outgoing, **{name: getattr(now, name) for name in moves if hasattr(now, name)})
    return moved if moved == now and {outgoing.status, now.status} <= {Status.QUEUED, Status.DRAFTING} else outgoing


async def _store_with_consequences(tx: AsyncConnection, outgoing: OutgoingT, outcome: Outcome, actor: str) -> OutgoingT:
    if outgoing.status is Status.POSTING and outcome.status is Status.HELD:
        # Only the publisher does this, once it knows that the reply is not on X.
        outgoing = await move(tx, outgoing, Wait())
    settled = await move(tx, outgoing, outcome, actor)
    if not isinstance(settled, Engagement):
        if isinstance(outcome, Hold) and actor != "operator":
            await alerts.add_held_post(tx, settled.post_id, settled.version, outcome.reason)
    elif actor == "operator":
        if settled.typed and settled.approval:
            # The takeover begins now, so that the bot does not answer them while this reply waits.
            await takeovers.record_reply(tx, settled.author_id, settled.conversation_id)
    elif isinstance(outcome, Hold):
        await _call_a_person(tx, settled.post_id, settled.author_id, settled.conversation_id, outcome.reason)
    elif isinstance(outcome, OptOut):
        await opt_out(tx, {settled.author_id: settled.target_id}, actor)
        if len(outcome.account_ids) > 1:
            await in_every_account(tx, partial(_opt_out_if_addressed, tx, settled, outcome, actor))
    return settled


def _as_stored(outcome: Outcome, outgoing: Outgoing) -> Outcome:
    """Applies the rules that hold for every outcome, whoever decided it."""
    if isinstance(outcome, Retry):
        tries = outcome.changes.get("tries", outgoing.tries) + 1
        changes = outcome.changes | Changes(tries=tries)
        if tries < MAX_TRIES:
            return Wait(Reason.RETRYING, outcome.detail, seconds=outcome.seconds, changes=changes)
        outcome = (Hold if outcome.then_hold else Retry)(outcome.reason, outcome.detail, changes=changes)
    if outcome.reason in (Reason.BLOCKED, Reason.MUTED) and isinstance(outgoing, Engagement) and outgoing.urgent:
        # A block or a mute stops the reply, but does not hide a mention that needs a person.
        reason = outgoing.reason if outgoing.reason in URGENT_REASONS else Reason.NEEDS_PERSON
        outcome = Hold(reason, outcome.detail, changes=outcome.changes)
    changes = outcome.changes.copy()
    if "draft" in changes:
        changes.setdefault("stale", None)
    if outcome.status not in UNDER_WAY:
        changes["approval"] = None
    if outcome.reason in URGENT_REASONS and isinstance(outgoing, Engagement) and not outgoing.urgent:
        changes |= Changes(urgent=True, warning=outcome.detail)
    return replace(outcome, changes=changes)


async def _opt_out_if_addressed(tx: AsyncConnection, settled: Engagement, outcome: OptOut, actor: str) -> None:
    if await account.bot_id(tx) in outcome.account_ids:
        await opt_out(tx, {settled.author_id: settled.target_id}, actor)


async def settle_new_holds(tx: AsyncConnection, held: Sequence[tuple[Post, Hold]], actor: str) -> None:
    """Follows up the mentions that intake has just stored as held, unless the owner's reply reached us first."""
    answers = await posts.live_replies_to(tx, [post.id for post, _ in held]) if held else []
    if answers:
        await replies.record(tx, answers, actor)
    for post, hold in held:
        if not any(answer.parent_id == post.id for answer in answers):
            await _call_a_person(tx, post.first_id, post.author.id, post.conversation_id, hold.reason)


async def opt_out(tx: AsyncConnection, post_ids: Mapping[str, str], actor: str) -> None:
    """Takes each author's post. Nothing changes for one who has said "stop" or "start" in a later post."""
    if stopped := await authors.save_consents(tx, post_ids, opted_out=True):
        await engagements.cancel(tx, engagements.not_urgent_by(*stopped), Reason.OPTED_OUT, actor)


async def _call_a_person(
    tx: AsyncConnection, post_id: str, author_id: str, conversation_id: str | None, reason: Reason
) -> None:
    await alerts.add_hold(tx, post_id, reason)
    if reason in URGENT_REASONS:
        await takeovers.begin(tx, author_id, None)
    elif reason is Reason.WITH_PERSON:
        await takeovers.extend(tx, author_id, conversation_id)
