"""How a new copy of a post is merged with the stored one. X sends the same post many times, in varying detail."""

from typing import Any

from sqlalchemy import ColumnElement, Numeric, Select, Text, case, cast, exists, func, literal_column, null, tuple_
from sqlalchemy.dialects.postgresql import Insert, insert

from lastword.core.posts import Absence
from lastword.store.sql import fixed
from lastword.store.tables import posts

RELATIONS = ("edit_of", "conversation_id", "parent_id", "parent_author_id", "quoted_id")
COLUMNS = ("id", "author_id", *RELATIONS, "created_at", "tagged_ids", "unresolved", "text", "attachments", "absence")

# SQLAlchemy cannot correlate a subquery with the row that an upsert is updating, so that row is named in SQL.
_later = posts.alias("later")
_WAS_EDITED = exists().where(
    _later.c.edit_of == literal_column("coalesce(posts.edit_of, posts.id)"),
    cast(_later.c.id, Numeric) > cast(literal_column("posts.id"), Numeric),
)


def _fullness(attachments: ColumnElement[Any]) -> ColumnElement[Any]:
    """Orders two copies of a post's attachments: one that needs no lookup is fuller, and after that the longer one."""
    return tuple_(~attachments.contains(fixed('[{"needs_lookup": true}]')), func.length(cast(attachments, Text)))


def saving(rows: Select[Any]) -> Insert:
    """Inserts `rows`, which have `COLUMNS`, and merges each with any copy that is already stored."""
    inserting = insert(posts).from_select(COLUMNS, rows)
    new, old = inserting.excluded, posts.c
    erased = old.absence.in_([fixed(Absence.DELETED), fixed(Absence.FORGOTTEN)])
    return inserting.on_conflict_do_update(
        index_elements=["id"],
        set_={
            **{name: func.coalesce(old[name], new[name]) for name in (*RELATIONS, "created_at")},
            "author_id": case((old.created_at.is_(None), new.author_id), else_=old.author_id),
            "tagged_ids": case((func.cardinality(new.tagged_ids) > fixed(0), new.tagged_ids), else_=old.tagged_ids),
            "unresolved": new.unresolved,
            # A redelivery must not bring back erased text, and a truncated copy must not replace a whole one.
            "text": case((erased, null()), (new.text.is_not(None), func.coalesce(old.text, new.text))),
            "attachments": case(
                (erased | new.text.is_(None), null()),
                (old.text.is_(None), new.attachments),
                (new.attachments.is_(None), old.attachments),
                # An earlier version has been given the attachments of its edit, and must not get its own back.
                (_WAS_EDITED, old.attachments),
                (_fullness(old.attachments) >= _fullness(new.attachments), old.attachments),
                else_=new.attachments,
            ),
            "absence": case((erased, old.absence), else_=new.absence),
            "seen_at": case((old.text.is_(None), func.now()), else_=old.seen_at),
        },
    )
