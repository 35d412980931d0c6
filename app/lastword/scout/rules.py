"""Scout's rules: the hard filters, which need no model, and what makes a thread cool."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum

MAX_COOL_BAIT = 45
KNOWN_FLAGS = ("engagement_bait", "promo", "github_plug", "genuine_question", "on_agenda")
"""The flags that the triage prompt offers. The model may add others."""


@dataclass(frozen=True, slots=True)
class Candidate:
    id: str
    handle: str
    text: str | None
    """This is None once the text has expired."""
    created_at: datetime
    parent_id: str | None = None
    self_reply: bool = False
    article: bool = False
    automated: bool = False
    author_id: str | None = None
    parent_author_id: str | None = None


@dataclass(frozen=True, slots=True)
class Assessment:
    """The model's reading of one post, for one agenda."""

    summary: str
    bait: float
    flags: list[str]
    intent: str
    reason: str
    engage: str

    @property
    def cool(self) -> bool:
        """Whether the thread is worth showing to the operator."""
        return self.engage in ("priority", "consider") and self.bait <= MAX_COOL_BAIT


class Drop(StrEnum):
    SEEN = "seen"
    DISMISSED = "dismissed"
    COOLDOWN = "cooldown"
    OWN = "own"
    SELF_REPLY = "selfReply"
    ARTICLE = "article"
    LINK = "link"
    LENGTH = "length"
    OPENER = "opener"
    AUTOMATED = "automated"


@dataclass(frozen=True, slots=True)
class OwnAccounts:
    """The operator's account and the deployment's accounts, as far as they are known."""

    ids: Collection[str] = ()
    handles: Collection[str] = ()
    """In lower case."""


@dataclass(frozen=True, slots=True)
class Marks:
    """What the operator has done with cards. It can change during a run."""

    hidden_post_ids: Collection[str] = ()
    handles_in_cooldown: Collection[str] = ()
    """The lower-case handles of the people whom the operator answered in the last day."""

    def why_hidden(self, post: Candidate) -> Drop | None:
        if post.id in self.hidden_post_ids:
            return Drop.DISMISSED
        return Drop.COOLDOWN if post.handle.lower() in self.handles_in_cooldown else None


@dataclass(frozen=True, slots=True)
class Filters:
    max_chars: int
    drop_articles: bool = True
    marks: Marks = field(default_factory=Marks)
    own: OwnAccounts = field(default_factory=OwnAccounts)


_ON_X = r"(?:(?:www|mobile)\.)?(?:x|twitter)\.com"
_ARTICLE = re.compile(rf"https?://{_ON_X}/\w+/article/", re.IGNORECASE)
# Media and quoted posts are links to X itself.
_OUTBOUND = re.compile(rf"https?://(?!(?:{_ON_X}|pic\.(?:x|twitter)\.com)/)", re.IGNORECASE)
# Matches "1/17", "(1/n)" or a thread emoji, but not a fraction such as "1/2 of" or "1/4 cup".
_OPENER = re.compile(
    r"^[(\[]?1\s?/\s?(?:[2-4](?![\w/])(?!\s+(?:the|as|an?|cups?|miles?|inch|hours?|days?|way|price|off|done)\b)"
    r"|(?:[5-9]|[1-9][0-9]|[nNxX?])(?![\w/])|(?=\s[^\d\s]|[)\]]))(?!\s+of\b)"
    r"|(?:[(\[]1/(?:\d{1,2}|[nNxX?])?[)\]]|(?:[.!?:…]\s+|\n)1/(?:\d{1,2}|[nNxX?])?)\W*$|🧵"
)


def why_dropped(post: Candidate, filters: Filters, seen: Collection[str] = ()) -> Drop | None:
    if post.id in seen:
        return Drop.SEEN
    if cause := filters.marks.why_hidden(post):
        return cause
    text = post.text or ""
    body = re.sub(r"^(?:@\w+\s+)+", "", text).strip()
    checks = {
        Drop.OWN: post.author_id in filters.own.ids or post.handle.lower() in filters.own.handles,
        Drop.SELF_REPLY: post.self_reply,
        Drop.ARTICLE: filters.drop_articles and (post.article or _ARTICLE.search(text)),
        Drop.LINK: _OUTBOUND.search(text),
        Drop.LENGTH: len(body) > filters.max_chars,
        Drop.OPENER: _OPENER.search(body),
        Drop.AUTOMATED: post.automated,
    }
    return next((cause for cause, applies in checks.items() if applies), None)
