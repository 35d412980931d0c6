"""The bot's own way of counting replies, for a program that has its own kind of post."""

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import Any

from lastword.core.cap import Cap, cap_for, fold_handle
from lastword.core.posts import Post, User

# The cap asks only whether a post has been seen, and every post that is given has been.
_SEEN_AT = datetime.fromtimestamp(0, UTC)


def compute_conversation_meta(posts: Iterable[Any], mention_id: str | int, agent_handle: str) -> Cap:
    """Works out the cap for one post, counting replies to its author on every branch and leaving out opening posts.

    `posts` are the conversation's, in any order. Each is a mapping or an object with `id`, `handle` and `parent_id`.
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
