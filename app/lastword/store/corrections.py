"""Keeps the bot's text when a person overrules it. Each is part of the statement that overwrites that text.

A rejected draft needs no entry, because it stays in `draft`. So does what a person sent in place of the bot's text.
"""

from enum import StrEnum
from typing import Any

from sqlalchemy import ColumnElement, Text, case, cast, func, null
from sqlalchemy.dialects.postgresql import JSONB

from lastword.store.sql import fixed
from lastword.store.tables import engagements

_e = engagements.c
HAS_BOTS_DRAFT = _e.author_id.is_not(None) & _e.draft.is_not(None) & ~_e.typed


class Kind(StrEnum):
    EDITED = "edited"
    HINTED = "hinted"
    REJECTED = "rejected"
    RETRACTED = "retracted"


def _with_entry(kind: Kind, hint: Any = None) -> ColumnElement[Any]:
    draft, hint = case((HAS_BOTS_DRAFT, _e.draft)), null() if hint is None else cast(hint, Text)
    entry = func.jsonb_build_object(fixed("kind"), fixed(kind), fixed("draft"), draft, fixed("hint"), hint)
    return _e.corrections.concat(func.jsonb_build_array(entry, type_=JSONB))


def on_new_draft(text: Any, typed: ColumnElement[bool]) -> dict[str, Any]:
    """The values to set along with `draft` and `typed`."""
    is_edit = typed & HAS_BOTS_DRAFT & (_e.draft != text).is_(True)
    return {
        "edited": is_edit | (typed & _e.edited),
        "corrections": case((is_edit, _with_entry(Kind.EDITED)), else_=_e.corrections),
    }


def on_hint(hint: Any) -> dict[str, Any]:
    return {"corrections": _with_entry(Kind.HINTED, hint)}


def on_retraction() -> dict[str, Any]:
    """A reply that was deleted on X itself leaves no copy, like any other deleted post."""
    is_kept = _e.retracting & HAS_BOTS_DRAFT
    return {"corrections": case((is_kept, _with_entry(Kind.RETRACTED)), else_=_e.corrections)}
