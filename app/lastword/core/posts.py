"""People and posts, the same whichever of X's formats they came in."""

import re
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum

from lastword.core.attachments import Attachment

ID_PATTERN = r"^[0-9]{1,20}$"
HANDLE = r"[A-Za-z0-9_]{1,15}"
REPOST_PREFIX = "RT @"
_TYPED_HANDLE = re.compile(
    rf"(?:(?:https?://)?(?:www\.|mobile\.)?(?:x|twitter)\.com/)?@?({HANDLE})(?:[/?#].*)?", re.IGNORECASE
)


def parse_handle(typed: str) -> str:
    """Reads a handle however a person gave it: bare, with its `@`, or as a profile URL."""
    match = _TYPED_HANDLE.fullmatch(typed.strip())
    if not match:
        raise ValueError("is not an X handle: use 1 to 15 letters, digits or underscores, or a profile URL")
    return match[1].lower()


def storable(text: str) -> str:
    """Removes NUL and replaces lone surrogates, which JSON can carry and Postgres cannot."""
    return re.sub("[\ud800-\udfff]", "\ufffd", text.replace("\x00", ""))


def post_url(post_id: str, handle: str | None = None) -> str:
    return f"https://x.com/{handle or 'i'}/status/{post_id}"


@dataclass(frozen=True, slots=True)
class User:
    """The id is the identity. The rest is whatever X sent along, and may be unknown."""

    id: str
    handle: str | None = None
    name: str | None = None
    automated: bool | None = None
    """Whether X labels the account Automated. None if this copy of the user would not show the label."""
    protected: bool | None = None
    """Whether only their followers may read their posts. None if this copy of the user does not say."""


class Absence(StrEnum):
    """Why a post has no text."""

    EXPIRED = "expired"
    UNAVAILABLE = "unavailable"
    DELETED = "deleted"
    FORGOTTEN = "forgotten"


GONE = (Absence.DELETED, Absence.UNAVAILABLE, Absence.FORGOTTEN)
"""The text of such a post must not be used. One that has only expired may be read again."""


@dataclass(frozen=True, slots=True)
class Post:
    id: str
    author: User
    text: str | None
    created_at: datetime | None = None
    conversation_id: str | None = None
    parent_id: str | None = None
    parent_author_id: str | None = None
    quoted_id: str | None = None
    edit_of: str | None = None
    """The first version's id, when this is a later one."""
    tagged: tuple[User, ...] = ()
    """Everyone the post names, typed or carried over. X would carry them all into a reply."""
    unresolved: tuple[str, ...] = ()
    """Handles that X listed as tagged without giving their ids."""
    absence: Absence | None = None
    by_person: bool = False
    """It is the account's own post, and a person wrote it."""
    attachments: tuple[Attachment, ...] = ()

    @property
    def first_id(self) -> str:
        return self.edit_of or self.id


@dataclass(frozen=True, slots=True)
class Metrics:
    likes: int = 0
    retweets: int = 0
    replies: int = 0
    quotes: int = 0
    impressions: int = 0


@dataclass(frozen=True, slots=True)
class PostEvent:
    """A post as X has just sent it, in an event or in the answer to a read, with the extras that came with it."""

    post: Post
    typed: tuple[str, ...] = ()
    """Lower-case handles in the order that the author typed them, as opposed to those X carried over."""
    related: tuple[Post, ...] = ()
    """Its parent and the post it quotes, when X included them."""
    quoted_author_id: str | None = None
    handle_cut_off: bool = False
    """X says that the bot's handle was typed, in a part of the text that it left out."""
    is_article: bool = False
    is_repost: bool = False
    reposted_id: str | None = None
    """The original's id, if a read from X gave it."""
    author_blocked: bool = False
    metrics: Metrics = field(default_factory=Metrics)
