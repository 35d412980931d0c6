"""What the operator asks of Scout. The field names are fixed: existing clients use them."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints
from pydantic.alias_generators import to_camel

from lastword.core.posts import ID_PATTERN, parse_handle, storable
from lastword.core.validation import Sentence

MAX_AGENDA = 5000


def _post_id(given: str) -> str:
    if not re.fullmatch(ID_PATTERN, given):
        raise ValueError("must be a post's numeric id")
    return given


def _agenda(given: str) -> str:
    if not (agenda := storable(given).strip()):
        raise Sentence("Write an agenda first.")
    if len(agenda) > MAX_AGENDA:
        raise Sentence(f"Shorten the agenda to {MAX_AGENDA:,} characters.")
    return agenda


_Agenda = Annotated[str, AfterValidator(_agenda)]
_NonBlank = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1),
    BeforeValidator(lambda v: storable(v) if isinstance(v, str) else v),
]


class _Request(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, strict=True)


class Filters(_Request):
    drop_articles: bool = True
    max_thread_chars: int | None = Field(None, ge=1)


class Search(_Request):
    agenda: _Agenda = Field("", validate_default=True)
    queries: list[Annotated[_NonBlank, Field(max_length=490)]] | None = Field(None, max_length=8)
    filters: Filters = Field(default_factory=lambda: Filters.model_validate({}))
    bucket_size: Literal[5, 10, 20] = 20
    target_cool: int = Field(5, ge=1, le=20)


class Dismissal(_Request):
    thread_id: Annotated[str, AfterValidator(_post_id)]


class Interacted(Dismissal):
    author: Annotated[str, AfterValidator(parse_handle)]
    reply: Annotated[str, Field(max_length=25_000), AfterValidator(storable)] | None = None
    reply_url: Annotated[str, Field(max_length=500)] | None = None
    agenda: _Agenda | None = None
    """The agenda that the card was shown under. Its summary and score go in the note."""


class LogEntry(_Request):
    message: _NonBlank = Field(max_length=1000)
    stage: _NonBlank = Field("note", max_length=40)
