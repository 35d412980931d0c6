"""Erases text from the reply bot's tables, with whatever may quote it. Ids, reasons and counts stay."""

from collections.abc import Collection
from datetime import timedelta

from sqlalchemy import ColumnElement, case, delete, exists, func, null, or_, select, update
from sqlalchemy.ext.asyncio import AsyncConnection

from lastword.core.labels import TOPIC_RETENTION
from lastword.core.posts import Absence, Post, User
from lastword.core.states import ANSWERED, UNDER_WAY, UNSENT, Reason, Status
from lastword.store import engagements as engagement_store
from lastword.store import posts as post_store
from lastword.store import replies, retractions
from lastword.store.account import BOT_ID
from lastword.store.database import Executor
from lastword.store.sql import any_of, shared
from lastword.store.tables import HAS_NOTES, HAS_TOPIC, assignments, authors, engagements, posts

_BATCH = 1000
_e = engagements.c
_TEXT_NOTES = dict.fromkeys(("query", "translation", "warning", "writer_reason"))
# The new version stops a draft that is being written right now from being stored.
_WITHOUT_NOTES: dict[str, object] = {
    "detail": None,
    "topic": None,
    **_TEXT_NOTES,
    "attempts": [],
    "corrections": [],
    "version": case((_e.status.in_(ANSWERED), _e.version), else_=_e.version + 1),
}


async def delete_post(tx: AsyncConnection, post_id: str, author_id: str) -> None:
    """The deletion may come before the post, so it leaves a marker for the post to find."""
    await post_store.save(tx, [Post(post_id, User(author_id), None, absence=Absence.DELETED)], people=[])
    deleted = (await post_store.get(tx, [post_id]))[post_id]
    first_id = deleted.first_id
    versions = posts.c.id.in_([post_id, first_id]) | (posts.c.edit_of == first_id)
    await tx.execute(update(posts).where(versions).values(**post_store.WITHOUT_TEXT, absence=Absence.DELETED))
    await _erase_mentions(tx, _e.post_id == first_id, Reason.DELETED, "webhook")
    await _erase_drafts_below(tx, versions, author_id)

    # If it was the account's own reply, its mention ends as retracted, unless the owner has answered it again.
    await retractions.reply_was_deleted(tx, first_id)
    if deleted.parent_id and (others := await post_store.live_replies_to(tx, [deleted.parent_id])):
        await replies.record(tx, others, "operator")


async def delete_late_edits(tx: AsyncConnection, seen: Collection[Post]) -> set[str]:
    """An edit that is delivered after its post's deletion has an id that no marker names. Returns such ids."""
    edits = [post for post in seen if post.first_id != post.id]
    firsts = await post_store.get(tx, [post.first_id for post in edits]) if edits else {}
    late = [post for post in edits if (first := firsts.get(post.first_id)) and first.absence is Absence.DELETED]
    for post in late:
        await delete_post(tx, post.id, post.author.id)
    return {post.id for post in late}


async def forget(tx: AsyncConnection, author_ids: Collection[str]) -> int:
    """Returns how many posts lost their text. An opt-out or a block stays."""
    await tx.execute(update(authors).where(authors.c.id.in_(author_ids)).values(name=None))
    theirs = posts.c.author_id.in_(author_ids)
    had_text = (await tx.execute(select(func.count(posts.c.text)).where(theirs))).scalar_one()
    undeleted = posts.c.absence.is_distinct_from(Absence.DELETED)
    await tx.execute(
        update(posts).where(theirs, undeleted).values(**post_store.WITHOUT_TEXT, absence=Absence.FORGOTTEN)
    )
    await _erase_mentions(tx, _e.author_id.in_(author_ids), Reason.FORGOTTEN, "operator")
    await _erase_drafts_below(tx, theirs)
    return had_text


async def _erase_mentions(tx: AsyncConnection, which: ColumnElement[bool], reason: Reason, actor: str) -> None:
    await engagement_store.cancel(tx, which, reason, actor)
    sent_text = case((_e.status.in_(ANSWERED), _e.draft))
    await tx.execute(update(engagements).where(which).values(**_WITHOUT_NOTES, draft=sent_text))


async def _erase_drafts_below(tx: AsyncConnection, erased: ColumnElement[bool], author_id: str | None = None) -> None:
    """The writer sees a mention's ancestors, what they quote and its author's other posts, and may repeat any of them.

    What a person typed stays. Any other draft that has not been posted is dropped, and is written again if the
    mention was only waiting for approval.
    """
    ids = await post_store.ids_at_or_below(tx, erased)
    if author_id:
        theirs = select(_e.target_id).where(
            _e.author_id == author_id, or_(HAS_NOTES, _e.status.in_([*UNSENT, Status.POSTING]))
        )
        ids += (await tx.execute(theirs)).scalars()
    affected = _e.target_id == any_of("ids")

    kept = _e.typed | (_e.status == Status.REPLIED)
    dropped = update(engagements).values(
        **_WITHOUT_NOTES, draft=case((kept, _e.draft)), approval=case((kept, _e.approval))
    )
    await tx.execute(dropped.where(affected), {"ids": ids})
    # A draft that the operator asked for stays with them, because the queue might post its replacement unseen.
    held_by_the_bot = _e.history[-1]["actor"].astext == "bot"
    awaiting_approval = (
        _e.reason.in_([Reason.REVIEW, Reason.CAP_CHANGED, Reason.CHECKER_HELD]) & _e.draft.is_(None) & held_by_the_bot
    )
    requeued = engagement_store.transition(Status.QUEUED, null(), "bot").where(affected, awaiting_approval)
    await tx.execute(requeued, {"ids": ids})


async def expire(db: Executor, retention: timedelta) -> None:
    """Erases other people's text once it has been kept for `retention`, then the notes about it, and old topics."""
    old = select(posts.c.id).where(
        posts.c.text.is_not(None),
        posts.c.seen_at < func.now() - retention,
        posts.c.author_id.is_distinct_from(BOT_ID),
    )
    batch = update(posts).where(posts.c.id.in_(old.limit(_BATCH).with_for_update(skip_locked=True)))
    while (await db.execute(batch.values(**post_store.WITHOUT_TEXT, absence=Absence.EXPIRED))).rowcount:
        pass

    # Notes are found by the missing text, not by what has just expired, because a slow draft stores its note later.
    without_text = select(posts.c.text.is_(None)).where(posts.c.id == _e.target_id).scalar_subquery()
    # The detail of a refusal or a wait is X's or the provider's own message, and that of `other_account` is one of
    # our handles. The operator still needs these.
    detail = case((_e.reason.in_([Reason.X_REFUSED, Reason.OTHER_ACCOUNT]) | _e.status.in_(UNDER_WAY), _e.detail))
    has_text_note = or_(*(_e[name].is_not(None) for name in _TEXT_NOTES))
    unerased = (_e.attempts != []) | (_e.corrections != []) | has_text_note | _e.detail.is_distinct_from(detail)
    noted = select(_e.post_id).where(HAS_NOTES, without_text, unerased)
    erased = update(engagements).where(_e.post_id.in_(noted.with_for_update(skip_locked=True).correlate(None)))
    await db.execute(erased.values(detail=detail, attempts=[], corrections=[], **_TEXT_NOTES))

    old_topics = select(_e.post_id).where(HAS_TOPIC, _e.received_at < func.now() - TOPIC_RETENTION)
    unlocked = old_topics.with_for_update(skip_locked=True).correlate(None)
    await db.execute(update(engagements).where(_e.post_id.in_(unlocked)).values(topic=None))
    await _expire_assignments(db)


async def _expire_assignments(db: Executor) -> None:
    """Each account removes those that it took. One whose reply may still be sent stays, because the cap reads it."""
    rows = shared(assignments)
    is_open = exists().where(_e.post_id == rows.c.post_id, _e.status.in_([*UNSENT, Status.POSTING]))
    old = select(rows.c.post_id).where(rows.c.keep_until < func.now(), rows.c.taker_id == BOT_ID, ~is_open)
    await db.execute(delete(rows).where(rows.c.post_id.in_(old.with_for_update(skip_locked=True).correlate(None))))
