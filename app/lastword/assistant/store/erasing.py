"""Erases other people's text from our own feed and from conversations. A twitter-feed database is never changed."""

from collections.abc import Collection
from datetime import timedelta

from sqlalchemy import ARRAY, ColumnElement, Text, any_, delete, func, literal, select, update

from lastword.assistant.store.conversations import State
from lastword.assistant.store.read_posts import digest
from lastword.assistant.store.tables import assistant_exchanges, assistant_posts, feed_members, feed_people, feed_posts
from lastword.assistant.store.tracking import drop_posts
from lastword.erasure.people import Person
from lastword.erasure.places import Place
from lastword.store.authorship import authorship
from lastword.store.database import Executor
from lastword.store.posts import ids_at_or_below
from lastword.store.sql import any_of
from lastword.store.tables import posts

_read, _exchange = assistant_posts.c, assistant_exchanges.c
_AUTHORS_KEPT_FOR = timedelta(days=30)
"""Who wrote a post is kept this much longer than text, because later answers in a conversation may repeat the post."""


async def delete_post(db: Executor, post_id: str, author_id: str) -> None:
    """Deleting one version of an edited post deletes them all."""
    deleted = posts.alias("deleted").c
    first_id = func.coalesce(select(deleted.edit_of).where(deleted.id == post_id).scalar_subquery(), post_id)
    versions = select(first_id).union(select(posts.c.id).where(posts.c.edit_of == first_id))
    await erase_posts(db, {post_id, *(await db.execute(versions)).scalars()})


async def forget(db: Executor, person: Person) -> None:
    """The person stays tracked, because that is the operator's choice."""

    def is_theirs(author_id: ColumnElement[str], handle: ColumnElement[str]) -> ColumnElement[bool]:
        return author_id.in_(person.author_ids) | (author_id.is_(None) & func.lower(handle).in_(person.handles))

    read = await db.execute(select(_read.digest).where(is_theirs(_read.author_id, _read.handle)))
    await erase_posts(db, person.post_ids, read.scalars().all())
    await db.execute(update(feed_people).where(feed_people.c.id.in_(person.author_ids)).values(display_name=None))
    is_member = is_theirs(feed_members.c.author_id, feed_members.c.username)
    await db.execute(update(feed_members).where(is_member).values(display_name=None))


async def erase_posts(db: Executor, post_ids: Collection[str], more_digests: Collection[str] = ()) -> None:
    """Also erases every answer for which the model was shown one of them, or was shown an earlier such answer.

    The same goes for a mention below one of them, since the bot's topic and notes for it may repeat the post.
    """
    digests = [*map(digest, post_ids), *more_digests]
    await drop_posts(db, post_ids)
    marked = update(assistant_posts).where(_read.digest == any_of("digests")).values(erased_at=func.now())
    await db.execute(marked, {"digests": digests})
    below = await ids_at_or_below(db, posts.c.id == any_(literal(list(post_ids), ARRAY(Text))))
    quoting = update(assistant_exchanges).where(_exchange.post_digests.overlap([*digests, *map(digest, below)]))
    await db.execute(quoting.values(state=State.ERASED, answer=None, post_digests=[]))


async def expire(db: Executor, retention: timedelta) -> None:
    """A feed post's row stays, so that the post keeps its rank and can be read again when an answer needs it."""
    cutoff = func.now() - retention
    old = feed_posts.c.text.is_not(None) & (feed_posts.c.synced_at < cutoff)
    await db.execute(update(feed_posts).where(old).values(text=None))
    await db.execute(delete(assistant_exchanges).where(_exchange.asked_at < cutoff))
    unneeded = _read.erased_at.is_(None) & (_read.read_at < cutoff - _AUTHORS_KEPT_FOR)
    await db.execute(delete(assistant_posts).where(unneeded))


PLACE = Place(
    columns={
        "feed_posts": ["text"],
        "feed_people": ["display_name"],
        "feed_members": ["display_name"],
        "assistant_exchanges": ["question", "answer"],
    },
    authorship=[
        authorship(
            author_id=feed_posts.c.author_id,
            handle=feed_posts.c.username,
            post_id=feed_posts.c.tweet_id,
            text=feed_posts.c.text,
        ),
        authorship(author_id=feed_people.c.id, handle=feed_people.c.username),
        authorship(author_id=feed_members.c.author_id, handle=feed_members.c.username),
        authorship(author_id=_read.author_id, handle=_read.handle),
    ],
    delete_post=delete_post,
    forget=forget,
    expire=expire,
)
