"""What X can tell us."""

from dataclasses import dataclass
from typing import Literal

from lastword.core.posts import PostEvent, User


@dataclass(frozen=True, slots=True)
class Deletion:
    post_id: str
    author_id: str


@dataclass(frozen=True, slots=True)
class Restriction:
    """Someone blocked or muted `target` on X, or undid it."""

    kind: Literal["block", "mute"]
    active: bool
    source_id: str
    target: User


@dataclass(frozen=True, slots=True)
class Revocation:
    user_id: str


Event = PostEvent | Deletion | Restriction | Revocation


@dataclass(frozen=True, slots=True)
class Delivery:
    """One webhook request."""

    account_id: str | None
    events: tuple[Event, ...] = ()
    malformed: tuple[str, ...] = ()
    """The names of the faulty fields in each event that could not be read. Their values are never kept."""
