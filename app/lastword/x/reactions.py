"""Reads the likes, replies and views of the account's own posts."""

from collections.abc import AsyncIterator
from dataclasses import dataclass

from pydantic import Field

from lastword.core.costs import Meter
from lastword.x.reader import Reader, charge_for, report_no_data
from lastword.x.wire import Id, Wire, readable_ones

_OWN_POSTS = "/2/users/{}/tweets"
_SMALLEST_PAGE, _LARGEST_PAGE = 5, 100


class _Counts(Wire):
    like_count: int = Field(0, ge=0)
    reply_count: int = Field(0, ge=0)
    impression_count: int = Field(0, ge=0)


class _CountedPost(Wire):
    id: Id
    public_metrics: _Counts


@dataclass(frozen=True, slots=True)
class Reactions:
    post_id: str
    likes: int
    replies: int
    views: int


async def own_reactions(
    reader: Reader, meter: Meter, user_id: str, *, oldest_id: int, newest_id: int, at_most: int
) -> AsyncIterator[list[Reactions]]:
    """Pages of the posts from `newest_id` back to `oldest_id`. A post that comes without its counts is left out."""
    params = {"tweet.fields": "public_metrics", "since_id": str(oldest_id - 1), "until_id": str(newest_id + 1)}
    while at_most >= _SMALLEST_PAGE:
        page_size = {"max_results": str(min(at_most, _LARGEST_PAGE))}
        answer = await reader.ask(meter, _OWN_POSTS, user_id, params=params | page_size)
        if answer.errors and not answer.data:
            raise await report_no_data(meter, _OWN_POSTS, answer)
        await charge_for(meter, answer, "owned_read")
        yield [_reactions(post) for post in readable_ones(_CountedPost, answer.items)]
        if not answer.meta.next_token:
            return
        params["pagination_token"] = answer.meta.next_token
        at_most -= len(answer.items)


def _reactions(post: _CountedPost) -> Reactions:
    counts = post.public_metrics
    return Reactions(post.id, counts.like_count, counts.reply_count, counts.impression_count)
