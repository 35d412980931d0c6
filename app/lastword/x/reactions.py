"""Reads the likes, replies and views of the account's own posts."""

from collections.abc import AsyncIterator

from pydantic import Field

from lastword.core.costs import Meter
from lastword.x.reader import Reader, accept
from lastword.x.wire import Id, Wire, readable_ones

_OWN_POSTS = "/2/users/{}/tweets"
_SMALLEST_PAGE, _LARGEST_PAGE = 5, 100


class _Counts(Wire):
    likes: int = Field(0, ge=0, validation_alias="like_count")
    replies: int = Field(0, ge=0, validation_alias="reply_count")
    views: int = Field(0, ge=0, validation_alias="impression_count")


class CountedPost(Wire):
    id: Id
    counts: _Counts = Field(validation_alias="public_metrics")


async def own_reactions(
    reader: Reader, meter: Meter, user_id: str, *, oldest_id: int, newest_id: int, at_most: int
) -> AsyncIterator[list[CountedPost]]:
    """Pages of the posts from `newest_id` back to `oldest_id`. A post that comes without its counts is left out."""
    params = {"tweet.fields": "public_metrics", "since_id": str(oldest_id - 1), "until_id": str(newest_id + 1)}
    while at_most >= _SMALLEST_PAGE:
        page_size = {"max_results": str(min(at_most, _LARGEST_PAGE))}
        answer = await reader.ask(meter, _OWN_POSTS, user_id, params=params | page_size)
        await accept(meter, _OWN_POSTS, answer, "owned_read")
        yield readable_ones(CountedPost, answer.items)
        if not answer.next_token:
            return
        params["pagination_token"] = answer.next_token
        at_most -= len(answer.items)
