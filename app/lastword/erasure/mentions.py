"""X's data rules. Erasing takes the text, and whatever may quote it; ids, reasons and counts stay."""

from collections.abc import Collection
from datetime import timedelta

from sqlalchemy import ColumnElement, case, func, null, select, update
from sqlalchemy.ext.asyncio import AsyncConnection

from lastword.core.engagement import OPERATOR
from lastword.core.posts import Absence, Post, User
from lastword.core.states import ANSWERED, Reason
from lastword.store import engagements as engagement_store
from lastword.store import posts as post_store
from lastword.store import state
from lastword.store.database import Executor
from lastword.store.tables import authors, engagements, posts

_e = engagements.c


async def delete_post(tx: AsyncConnection, post_id: str, author_id: str) -> None:
    """The deletion may come before the post, so it leaves a marker for the post to find."""
    await post_store.save(tx, [Post(post_id, User(author_id), None, absence=Absence.DELETED)], with_people=False)
    first_id = (await post_store.get(tx, [post_id]))[post_id].first_id
    versions = posts.c.id.in_([post_id, first_id]) | (posts.c.edit_of == first_id)
    await tx.execute(update(posts).where(versions).values(text=None, absence=Absence.DELETED))
    await _erase_mentions(tx, _e.post_id == first_id, Reason.DELETED, "webhook")
    await _erase_echoes(tx, versions)

    # If it was the bot's reply, the engagement that it answered holds a copy.
    asker = select(posts.c.parent_author_id).where(posts.c.id == first_id).scalar_subquery()
    answered = update(engagements).where(_e.author_id == asker, _e.reply_id == first_id)
    await tx.execute(answered.values(draft=None, attempts=[]))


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
    await tx.execute(update(posts).where(theirs, undeleted).values(text=None, absence=Absence.FORGOTTEN))
    await _erase_mentions(tx, _e.author_id.in_(author_ids), Reason.FORGOTTEN, "operator")
    await _erase_echoes(tx, theirs)
    return had_text


async def _erase_mentions(tx: AsyncConnection, which: ColumnElement[bool], reason: Reason, actor: str) -> None:
    await engagement_store.cancel(tx, which, reason, actor)
    sent_text = case((_e.status.in_(ANSWERED), _e.draft))
    # The new version stops a draft that is being written right now from being stored.
    version = case((_e.status.in_(ANSWERED), _e.version), else_=_e.version + 1)
    erased = update(engagements).where(which).values(detail=None, attempts=[], draft=sent_text, version=version)
    await tx.execute(erased)


async def _erase_echoes(tx: AsyncConnection, erased: ColumnElement[bool]) -> None:
    """Drafts and notes about a reply to an erased post, or a quote of one, may repeat it."""
    ids, answer = select(posts.c.id).where(erased), posts.alias()
    about = select(answer.c.id).where(answer.c.parent_id.in_(ids) | answer.c.quoted_id.in_(ids))
    draft = case((_e.status.in_(ANSWERED) | _e.approval.is_not(None), _e.draft))
    await tx.execute(update(engagements).where(_e.target_id.in_(about)).values(detail=None, attempts=[], draft=draft))


async def expire(db: Executor, retention: timedelta) -> None:
    """The text of other people's posts, wherever it is kept."""
    bot_id = await state.bot_id(db) or ""
    while await _expire_mentions(db, bot_id, retention):
        pass


async def _expire_mentions(db: Executor, bot_id: str, retention: timedelta) -> int:
    """Expire one batch of other people's text; returns its size. X's own words about a refusal are kept."""
    old = select(posts.c.id).where(
        posts.c.text.is_not(None),
        posts.c.seen_at < func.now() - retention,
        posts.c.author_id.not_in([bot_id, OPERATOR.id]),
    )
    expired = (
        update(posts)
        .where(posts.c.id.in_(old.limit(1000).with_for_update(skip_locked=True)))
        .values(text=None, absence=Absence.EXPIRED)
        .returning(func.coalesce(posts.c.edit_of, posts.c.id).label("first_id"))
        .cte()
    )
    detail = case((_e.reason == Reason.X_REFUSED, _e.detail), else_=null())
    notes = update(engagements).where(_e.post_id.in_(select(expired))).values(detail=detail, attempts=[]).cte()
    return (await db.execute(select(func.count()).select_from(expired).add_cte(notes))).scalar_one()
