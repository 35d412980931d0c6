"""Records the account's own posts, however we learnt of them: X's answer to a send, our timeline or an event."""

from collections.abc import Sequence
from typing import Any

import structlog
from sqlalchemy import Numeric, Select, Text, bindparam, case, delete, exists, func, literal_column, null, select
from sqlalchemy.ext.asyncio import AsyncConnection

from lastword.core.costs import Budget, post_cost
from lastword.core.health import Component
from lastword.core.posts import Post
from lastword.core.states import Status
from lastword.store import authors, corrections, health, ledger, post_merging, suspensions, takeovers
from lastword.store import posts as post_store
from lastword.store.database import Executor, atomically
from lastword.store.engagements import transition
from lastword.store.sql import fixed, json_rows, precompiled, rows_for
from lastword.store.tables import engagements, posts, refusals

log = structlog.get_logger()

_e = engagements.c
_is_new: Any = literal_column("posts.xmax = 0").label("is_new")
_given = json_rows("answers", {"reply_id": Text, "answers": Text, "item": Text, "usd": Numeric})
_first_version = select(posts.c.edit_of).where(posts.c.id == _given.c.answers).correlate(_given).scalar_subquery()
_answered_id = func.coalesce(_first_version, _given.c.answers).label("post_id")
_answer = select(_answered_id, _given.c.reply_id, _given.c.item, _given.c.usd).cte("answer")
# The planner expects 100 rows of JSON and would scan the table to join them. An array makes it use the index.
_is_answered = _e.post_id == func.any(func.array(select(_answer.c.post_id).correlate(None).scalar_subquery()))
_was_sending = _e.status == fixed(Status.POSTING)
# A post is booked at the price that was stored when it was sent. One that an earlier release sent has none.
_usd = func.coalesce(_e.send_usd, _answer.c.usd).label("usd")
# A draft is reworded when X calls it a duplicate, and the reply that is being recorded may be what it duplicated.
_is_being_reworded = (_e.status == fixed(Status.QUEUED)) & _e.draft.is_(None)
# If X refused every attempt and none is under way, the reply is the owner's own, from X's app.
_none_reached_x = ~_was_sending & ~_is_being_reworded & ~_e.may_be_on_x
_first_sent_at = case((~_none_reached_x, _e.first_sent_at))
_typed = _e.typed | _first_sent_at.is_(None)


def _recording(rows: Select[Any]) -> Select[*tuple[Any, ...]]:
    saved = post_merging.saving(rows).returning(posts.c.id, posts.c.text, posts.c.absence, _is_new).cte("saved")
    sent_text = func.coalesce(case((_was_sending, _e.draft)), saved.c.text)
    settled = (
        transition(Status.REPLIED, null(), bindparam("actor"))
        .where(
            _is_answered, _e.post_id == _answer.c.post_id, saved.c.id == _answer.c.reply_id, saved.c.absence.is_(None)
        )
        .values(
            reply_id=saved.c.id,
            draft=sent_text,
            typed=_typed,
            **corrections.on_new_draft(sent_text, _typed),
            first_sent_at=_first_sent_at,
            sent_at=func.coalesce(_e.sent_at, func.now()),
            detail=null(),
        )
        .returning(_e.post_id, _e.reply_id, _e.first_sent_at, _e.typed, _answer.c.item, _usd)
        .cte("settled")
    )
    # A reply that the owner sent from X's app costs nothing.
    ours = select(fixed(Budget.REPLIES), settled.c.item, settled.c.post_id, fixed(1), settled.c.usd).where(
        settled.c.first_sent_at.is_not(None)
    )
    # A post that is new to us and answers no mention of ours was not sent by Lastword.
    by_person = func.coalesce(settled.c.typed, saved.c.is_new).label("by_person")
    outcomes = select(saved.c.id, settled.c.post_id, settled.c.first_sent_at, by_person).outerjoin_from(
        saved, settled, settled.c.reply_id == saved.c.id
    )
    return outcomes.add_cte(
        ledger.recording(ours).cte("charged"),
        delete(refusals).where(refusals.c.link == fixed(Component.POSTING), exists(ours)).cte("accepted"),
        *suspensions.lifting_those_tested_by(select(settled.c.post_id).where(exists(ours))),
        health.marking_worked(Component.POSTING).where(exists(ours)).cte("worked"),
    )


_posts = rows_for(posts, *post_merging.COLUMNS)
_post = _posts.selected_columns
_is_by_the_bot = select(func.bool_or(~_e.typed & (_was_sending | (_e.reply_id == _post.id))))
_record_bots = _recording(_posts.where(_is_by_the_bot.where(_e.target_id == _post.parent_id).scalar_subquery()))
_RECORD_ANY, _RECORD_BOTS = precompiled(_recording(_posts)), precompiled(_record_bots)
_RECORD_BOTS_AND_EVENTS = precompiled(
    _record_bots.add_cte(
        ledger.RECORD.cte("events"),
        authors.SAVE_MISSING_HANDLES.cte("named"),
        health.marking_worked(Component.EVENTS).cte("heard"),
    )
)


async def record(
    db: Executor,
    own_posts: Sequence[Post],
    actor: str,
    standalone_id: str | None = None,
    *,
    event_charges: Sequence[ledger.Charge] = (),
) -> None:
    """Saves the posts, and marks the mentions that they answer as replied, whatever status those had.

    A reply is charged only the first time that we hear of it. A standalone post has no parent by which to find
    its row, so `standalone_id` names it. With `event_charges`, the same statement does the rest of intake's work.
    """
    by_id = {post.id: post for post in own_posts}
    answers = [_as_answer(post, standalone_id) for post in own_posts]
    parameters = {"rows": post_store.rows_to_save(own_posts), "answers": answers, "actor": actor}
    if event_charges:
        # The handles that the posts tag are kept, since the event for an answer from one of them may have none.
        people = authors.rows_to_save(user for post in own_posts for user in post.tagged)
        parameters |= {"lines": ledger.lines(Budget.OVERHEAD, event_charges), "people": people}
    recorded = list(await db.execute(_RECORD_BOTS_AND_EVENTS if event_charges else _RECORD_BOTS, parameters))
    # That statement takes only the bot's own replies. Any other post may begin a takeover, and needs a transaction.
    if len(recorded) < len(by_id):
        async with atomically(db) as tx:
            for row in await tx.execute(_RECORD_ANY, parameters):
                recorded.append(row)
                if row.by_person:
                    await _record_human_post(tx, by_id[row.id], sent_by_us=row.first_sent_at is not None)
    for row in recorded:
        if row.post_id:
            log.info("replied", post_id=row.post_id, reply_id=row.id, actor=actor)


async def _record_human_post(tx: AsyncConnection, post: Post, *, sent_by_us: bool) -> None:
    """The takeover for a reply that we sent began when it was typed, and may have been handed back since."""
    await post_store.change(tx, [post.id], by_person=True)
    if post.parent_id and post.parent_author_id not in (None, post.author.id):
        # The old event format has no conversation id, but the parent may have been given one.
        parent = (await post_store.get(tx, [post.parent_id])).get(post.parent_id)
        conversation_id = (parent and parent.conversation_id) or post.conversation_id
        record = takeovers.extend if sent_by_us else takeovers.record_reply
        await record(tx, post.parent_author_id, conversation_id, post.created_at)


def _as_answer(post: Post, standalone_id: str | None) -> dict[str, Any]:
    cost = post_cost(post.text or "", is_reply=bool(post.parent_id))
    return {"reply_id": post.id, "answers": post.parent_id or standalone_id, "item": cost.item, "usd": str(cost.usd)}
