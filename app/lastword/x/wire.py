"""What X's old and new post objects have in common."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from typing import Annotated, Any, TypeVar

from pydantic import AliasChoices, AwareDatetime, BaseModel, BeforeValidator, Field, ValidationError, model_validator

from lastword.core.posts import HANDLE, ID_PATTERN, User, storable

Id = Annotated[
    str, Field(pattern=ID_PATTERN), BeforeValidator(lambda value: str(value) if type(value) is int else value)
]
Handle = Annotated[str, Field(pattern=r"^[A-Za-z0-9_]{1,50}$")]
Text = Annotated[str, BeforeValidator(lambda value: storable(value) if type(value) is str else value)]
Moment = Annotated[AwareDatetime, Field(gt=datetime(2000, 1, 1, tzinfo=UTC))]
either = AliasChoices


class Wire(BaseModel):
    """The base of X's JSON objects. A null field is treated as a missing one, since X uses both for the same thing."""

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, data: Any) -> Any:
        return {key: value for key, value in data.items() if value is not None} if type(data) is dict else data


W = TypeVar("W", bound=Wire)


def readable_ones(model: type[W], items: list[Any]) -> list[W]:
    parsed = []
    for item in items:
        with suppress(ValidationError):
            parsed.append(model.model_validate(item))
    return parsed


Extras = Annotated[list[Any], BeforeValidator(lambda value: value if type(value) is list else [])]
"""A list whose items are read later, each on its own, with `readable_ones`."""


class Mention(Wire):
    id: str = Field("", validation_alias=either("id_str", "id"), coerce_numbers_to_str=True)
    handle: Handle = Field(validation_alias=either("username", "screen_name"))


class Link(Wire, extra="allow"):
    """The extra fields may describe the linked page."""

    url: Text = ""
    expanded_url: Text = ""


class Entities(Wire):
    mentions: list[Mention] = Field(default_factory=list, validation_alias=either("mentions", "user_mentions"))
    urls: list[Link] = Field(default_factory=list)
    media: Extras = Field(default_factory=list)
    polls: Extras = Field(default_factory=list)


def readable(text: str, entities: Iterable[Entities]) -> str:
    """The text as its author wrote it: X's three escapes undone once, and t.co links expanded."""
    text = text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
    targets = {link.url: link.expanded_url for each in entities for link in each.urls}
    return re.sub(r"https?://t\.co/[A-Za-z0-9]+", lambda match: targets.get(match[0]) or match[0], text)


def typed_handles(shown: str, whole: str, display_range: list[int]) -> tuple[str, ...]:
    """The handles that the author typed, in order: all but those that X put before the display range.

    `shown` is the text that the range refers to. A long post's `whole` text may lack the prefix.
    """
    start = display_range[0] if display_range else 0
    leading = re.match(r"(?:@\w+\s*)*+", shown)
    handles = re.finditer(r"@\w+\s*", leading[0] if leading else "")
    prefix = "".join(handle[0] for handle in handles if handle.start() < start - 1)
    body = whole.removeprefix(prefix)
    return tuple(re.findall(rf"(?<![a-z0-9_])[@＠]({HANDLE})(?![a-z0-9_])", body.lower()))


def tagged(entities: Iterable[Entities]) -> tuple[tuple[User, ...], tuple[str, ...]]:
    """Returns the tagged users, and the handles that X gave no id for."""
    mentions = [mention for each in entities for mention in each.mentions]
    known = {m.handle.lower(): User(m.id, m.handle) for m in mentions if re.match(ID_PATTERN, m.id)}
    unknown = {mention.handle.lower() for mention in mentions} - known.keys()
    return tuple(known.values()), tuple(sorted(unknown))


def time_of_id(post_id: str) -> datetime:
    """The upper bits of a post's id count the milliseconds from a moment in November 2010."""
    return datetime.fromtimestamp(((int(post_id) >> 22) + 1_288_834_974_657) / 1000, UTC)


def first_version(post_id: str, history: list[str]) -> str | None:
    return history[0] if history and history[0] != post_id else None
