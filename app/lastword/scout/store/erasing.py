"""Erases the posts that Scout has read, and what the model wrote about them."""

from collections.abc import Collection
from datetime import timedelta
from typing import Any

from sqlalchemy import ColumnElement, Table, cast, delete, exists, func, update
from sqlalchemy.dialects.postgresql import JSONPATH

from lastword.erasure.places import Place
from lastword.scout.rules import KNOWN_FLAGS
from lastword.scout.store.tables import scout_interactions, scout_posts, scout_scores
from lastword.store.authorship import authorship
from lastword.store.database import Executor
from lastword.store.sql import any_of

_post, _interaction = scout_posts.c, scout_interactions.c
_ROWS_KEPT_FOR = timedelta(days=30)
_WITH_VERDICTS = (scout_scores, scout_interactions)
_ONLY_KNOWN_FLAGS = f'$.flags[*] ? (@ like_regex "^({"|".join(KNOWN_FLAGS)})$")'


async def delete_posts(db: Executor, post_ids: Collection[str]) -> None:
    """The model sees a reply together with its parent, so its words about replies to these posts are erased too.

    The replies also lose their link to the parent, so that no run reads it again or goes on using its copy.
    """
    given = {"ids": list(post_ids)}
    await db.execute(delete(scout_posts).where(_post.id == any_of("ids")), given)
    await db.execute(delete(scout_scores).where(scout_scores.c.post_id == any_of("ids")), given)
    unlink = update(scout_posts).where(_post.parent_id == any_of("ids")).values(parent_id=None)
    replies = await db.execute(unlink.returning(_post.id), given)
    with_replies = {"ids": [*post_ids, *replies.scalars()]}
    for table in _WITH_VERDICTS:
        scores_only = update(table).where(table.c.post_id == any_of("ids")).values(verdict=_without_words(table))
        await db.execute(scores_only, with_replies)


async def expire(db: Executor, retention: timedelta) -> None:
    """A post's row and its score outlive its text, so that the post is not paid for or scored again."""
    old = _post.text.is_not(None) & (_post.read_at < func.now() - retention)
    await db.execute(update(scout_posts).where(old).values(text=None))
    await db.execute(delete(scout_posts).where(_post.read_at < func.now() - _ROWS_KEPT_FOR))
    await db.execute(delete(scout_scores).where(~exists().where(_post.id == scout_scores.c.post_id)))
    for table in _WITH_VERDICTS:
        text_is_kept = exists().where(_post.id == table.c.post_id, _post.text.is_not(None))
        erased = _without_words(table)
        await db.execute(update(table).where(~text_is_kept, table.c.verdict != erased).values(verdict=erased))


def _without_words(table: Table) -> ColumnElement[Any]:
    """The verdict without anything that could quote the post, which includes flags that the model made up."""
    flags = func.jsonb_path_query_array(table.c.verdict, cast(_ONLY_KNOWN_FLAGS, JSONPATH))
    return table.c.verdict.op("||")(func.jsonb_build_object("summary", "", "intent", "", "reason", "", "flags", flags))


PLACE = Place(
    columns={"scout_posts": ["text"], "scout_scores": ["verdict"], "scout_interactions": ["verdict"]},
    authorship=[
        authorship(author_id=_post.author_id, handle=_post.handle, post_id=_post.id, text=_post.text),
        authorship(author_id=_post.parent_author_id, post_id=_post.parent_id),
        authorship(author_id=_interaction.author_id, handle=_interaction.handle, post_id=_interaction.post_id),
    ],
    delete_post=lambda tx, post_id, _: delete_posts(tx, [post_id]),
    forget=lambda tx, person: delete_posts(tx, person.post_ids),
    expire=expire,
)
