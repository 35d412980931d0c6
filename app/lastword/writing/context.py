"""What the writer is shown. Each context source adds named pieces to one JSON object.

Other people's words travel only inside JSON strings, where they cannot pose as our instructions.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from lastword.core.cap import Cap
from lastword.core.formatting import Json
from lastword.core.posts import Post, User
from lastword.core.thread import Exchange

_MAX_ANCESTOR_CHARS = 4000
_MAX_OTHER_POST_CHARS = 280

# This travels with the code, because an operator's own copy of the prompts may be older than the request's format.
REQUEST_FORMAT = """# More that a request may hold

- A turn of yours with `written_by` was written by a person, not by you. Do not contradict it.
- `their_unanswered_posts` are this author's other recent posts to you that got no reply. Do not answer them. If any of
  them asks you to stop replying, in any words or language, the action is `opt_out`."""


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
    exchanges: Sequence[Exchange] = ()
    """The author's other recent mentions that are not in this thread, oldest first."""


def recent_replies(brief: Brief) -> Json:
    return {"your_recent_replies": list(brief.recent_replies)}


def unanswered_posts(brief: Brief) -> Json:
    """One of them may ask the bot to stop, in words that the opt-out phrases missed."""
    unanswered = [each.text[:_MAX_OTHER_POST_CHARS] for each in brief.exchanges if each.reply is None]
    return {"their_unanswered_posts": unanswered} if unanswered else {}


def thread(brief: Brief) -> Json:
    def turn(post: Post) -> Json:
        speaker = "you" if post.author.id == brief.bot.id else f"@{post.author.handle or post.author.id}"
        limit = None if post is brief.turns[-1] else _MAX_ANCESTOR_CHARS
        written = {"written_by": "a person on your team"} if post.by_person else {}
        return {"from": speaker, **written, "text": post.text and post.text[:limit]}

    def with_quote(post: Post) -> Json:
        quoted = brief.quoted.get(post.quoted_id or "")
        return turn(post) | ({"quoting": turn(quoted)} if quoted and quoted.text else {})

    return {"thread": [with_quote(post) for post in brief.turns]}


CONTEXT_SOURCES: list[Callable[[Brief], Json]] = [recent_replies, unanswered_posts, thread]


def gather(brief: Brief) -> Json:
    return {name: piece for source in CONTEXT_SOURCES for name, piece in source(brief).items()}
