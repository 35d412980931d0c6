"""What the operator asks of Scout. The field names are fixed: existing clients use them."""

from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints
from pydantic.alias_generators import to_camel

from lastword.core.posts import parse_handle, storable

ThreadId = Annotated[str, Field(pattern=r"^[0-9]{1,20}$")]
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
    agenda: _NonBlank = Field(max_length=5000)
    queries: list[Annotated[_NonBlank, Field(max_length=490)]] | None = Field(None, max_length=8)
    filters: Filters = Field(default_factory=lambda: Filters.model_validate({}))
    bucket_size: Literal[5, 10, 20] = 20
    target_cool: int = Field(5, ge=1, le=20)


class Dismissal(_Request):
    thread_id: ThreadId


class Interacted(Dismissal):
    author: Annotated[str, AfterValidator(parse_handle)]
    reply: Annotated[str, Field(max_length=25_000), AfterValidator(storable)] | None = None
    reply_url: Annotated[str, Field(max_length=500)] | None = None


class LogEntry(_Request):
    message: _NonBlank = Field(max_length=1000)
    stage: _NonBlank = Field("note", max_length=40)
