"""The depth cap: in a 1:1 thread the 3rd reply closes, and the 4th is never written."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Protocol

from lastword.core.posts import Post, User

MAX_REPLIES = 3
_SEEN_AT = datetime.fromtimestamp(0, UTC)
"""Stands in for the time of a post that another program gives us. The cap asks only whether a post has a time."""


class HasHandle(Protocol):
    @property
    def handle(self) -> str: ...


@dataclass(frozen=True, slots=True)
class ThreadMeta:
    agent_replies: int
    unique_others: int
    force_close: bool
    skip: bool


def compute_thread_meta(thread: Sequence[str | Mapping[str, Any] | HasHandle], agent_handle: str) -> ThreadMeta:
    """Count who has spoken in `thread`. Handles compare without case or a leading `@`."""
    if isinstance(thread, str):
        raise TypeError("thread must be a sequence of turns, not one string")
    agent = fold_handle(agent_handle)
    speakers = [fold_handle(_handle_of(turn)) for turn in thread]
    agent_replies = speakers.count(agent)
    unique_others = len(set(speakers) - {agent})
    one_to_one = unique_others <= 1
    return ThreadMeta(
        agent_replies=agent_replies,
        unique_others=unique_others,
        force_close=one_to_one and agent_replies == MAX_REPLIES - 1,
        skip=one_to_one and agent_replies >= MAX_REPLIES,
    )


def _handle_of(turn: str | Mapping[str, Any] | HasHandle) -> str:
    if hasattr(turn, "handle"):
        return str(turn.handle)
    return turn if isinstance(turn, str) else str(turn["handle"])


def fold_handle(handle: str) -> str:
    return handle.removeprefix("@").lower()


@dataclass(frozen=True, slots=True)
class Cap(ThreadMeta):
    """The cap as it stands for one mention."""

    replies_to_author: int

    @property
    def must_close(self) -> bool:
        """Groups have no depth limit, but nobody is asked a question from their third reply on."""
        return self.force_close or self.skip or self.replies_to_author >= MAX_REPLIES - 1

    @property
    def summary(self) -> str:
        number = self.agent_replies + 1
        if self.unique_others > 1:
            summary = f"reply {number} in a group of {self.unique_others}, no cap"
        else:
            summary = f"reply {number} of {MAX_REPLIES}"
        return summary + (", over the cap" if self.skip else ", closing" if self.must_close else "")


def cap_for(chain: Sequence[Post], answered: Collection[str], bot_id: str) -> Cap:
    """Works out the cap for the last post of `chain`, which runs from the oldest known ancestor.

    `answered` holds the ids of this author's posts that the bot has answered anywhere in the
    conversation, so that branching or deleting a post does not reset the count. User ids stand in
    for handles, so that a renamed account is still one participant.
    """
    author_id = chain[-1].author.id
    turns = [post for post in chain if not _is_opening(post, bot_id)]
    replies = [post for post in turns if post.author.id == bot_id]
    # A deleted reply to this very post is not counted, because the new reply takes its place.
    elsewhere = len(set(answered) - {chain[-1].id, chain[-1].first_id, *(reply.parent_id for reply in replies)})
    speakers = [post.author.id for post in turns] + [bot_id] * elsewhere
    meta = compute_thread_meta(speakers, bot_id)
    to_author = elsewhere + sum(reply.parent_author_id == author_id for reply in replies)
    return Cap(meta.agent_replies, meta.unique_others, meta.force_close, meta.skip, to_author)


def _is_opening(post: Post, bot_id: str) -> bool:
    """Whether the bot began the conversation or answered itself. An unread post is an opening only as the root."""
    if post.author.id != bot_id:
        return False
    if post.created_at is None:
        return post.id == post.conversation_id
    return post.parent_id is None or post.parent_author_id == bot_id


def compute_conversation_meta(posts: Iterable[Any], mention_id: str | int, agent_handle: str) -> Cap:
    """Works out the cap for one post, counting replies to its author on every branch and leaving out opening posts.

    This is `cap_for` for a program that has its own kind of post. `posts` are the conversation's, in any order.
    Each is a mapping or an object with `id`, `handle` and `parent_id`.
    """
    given = [post if isinstance(post, Mapping) else _fields_of(post) for post in posts]
    handles = {str(post["id"]): fold_handle(post["handle"]) for post in given}
    by_id = {}
    for post in given:
        post_id, parent_id = str(post["id"]), None if post.get("parent_id") is None else str(post["parent_id"])
        author, parent_author = User(handles[post_id], handles[post_id]), handles.get(parent_id or "")
        by_id[post_id] = Post(post_id, author, None, _SEEN_AT, None, parent_id, parent_author)
    if str(mention_id) not in by_id:
        raise ValueError(f"No post has the id {mention_id!r}.")

    chain = [by_id[str(mention_id)]]
    while parent := by_id.get(chain[-1].parent_id or ""):
        if len(chain) == len(by_id):
            raise ValueError("The posts' parent ids form a loop.")
        chain.append(parent)
    agent, author_id = fold_handle(agent_handle), chain[0].author.id
    replies = (post for post in by_id.values() if post.author.id == agent and post.parent_author_id == author_id)
    return cap_for(chain[::-1], [reply.parent_id for reply in replies if reply.parent_id], agent)


def _fields_of(post: Any) -> Mapping[str, Any]:
    return {"id": post.id, "handle": post.handle, "parent_id": post.parent_id}
