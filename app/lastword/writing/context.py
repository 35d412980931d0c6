"""What the writer is shown. Each context source adds named pieces to one JSON object.

Other people's words travel only inside JSON strings, where they cannot pose as our instructions.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

from lastword.core.cap import Cap
from lastword.core.formatting import Json
from lastword.core.posts import Post, User
from lastword.core.thread import Thread

_MAX_ANCESTOR_CHARS = 4000


@dataclass(frozen=True, slots=True)
class Brief:
    """What is known about the mention that the writer is asked to answer."""

    bot: User
    turns: Sequence[Post]
    """Oldest first, ending in the mention."""
    cap: Cap
    quoted: Mapping[str, Post] = field(default_factory=dict)
    recent_replies: Sequence[str] = ()
    hint: str = ""

    @classmethod
    def of(cls, thread: Thread, bot: User, recent_replies: Sequence[str], hint: str = "") -> Self:
        return cls(bot, thread.shown, thread.cap, thread.quoted, recent_replies, hint)


def recent_replies(brief: Brief) -> Json:
    return {"your_recent_replies": list(brief.recent_replies)}


def thread(brief: Brief) -> Json:
    def turn(post: Post) -> Json:
        speaker = "you" if post.author.id == brief.bot.id else f"@{post.author.handle or post.author.id}"
        limit = None if post is brief.turns[-1] else _MAX_ANCESTOR_CHARS
        return {"from": speaker, "text": post.text and post.text[:limit]}

    def with_quote(post: Post) -> Json:
        quoted = brief.quoted.get(post.quoted_id or "")
        return turn(post) | ({"quoting": turn(quoted)} if quoted and quoted.text else {})

    return {"thread": [with_quote(post) for post in brief.turns]}


CONTEXT_SOURCES: list[Callable[[Brief], Json]] = [recent_replies, thread]


def gather(brief: Brief) -> Json:
    return {name: piece for source in CONTEXT_SOURCES for name, piece in source(brief).items()}
