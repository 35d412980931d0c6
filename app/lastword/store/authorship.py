"""One shape in which every table says whom its rows are about, so that a person can be found in all of them."""

from typing import Any

from sqlalchemy import ColumnElement, Select, Text, cast, false, func, null, select

Authorship = Select[*tuple[Any, ...]]
_UNKNOWN = cast(null(), Text)


def authorship(
    *,
    author_id: ColumnElement[Any],
    handle: ColumnElement[Any] = _UNKNOWN,
    post_id: ColumnElement[Any] = _UNKNOWN,
    text: ColumnElement[Any] | None = None,
) -> Authorship:
    """Selects `author_id`, the lower-case `handle`, `post_id` and `has_text`. What a table does not hold is null."""
    has_text = false() if text is None else text.is_not(None)
    return select(
        author_id.label("author_id"),
        func.lower(handle).label("handle"),
        post_id.label("post_id"),
        has_text.label("has_text"),
    )
