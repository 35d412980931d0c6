"""Reads posts and people from X, and charges for them."""

from collections.abc import AsyncGenerator, AsyncIterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import structlog
from pydantic import Field, ValidationError

from lastword.core.costs import Meter, x_cost
from lastword.core.failures import Outage, Refused
from lastword.core.health import Link
from lastword.core.posts import PostEvent, User
from lastword.x.transport import Transport, body_of
from lastword.x.v2 import Includes, V2Post, V2User, W, post_events, readable_ones
from lastword.x.wire import Id, Wire

log = structlog.get_logger()

POST_FIELDS = {
    "tweet.fields": "author_id,created_at,conversation_id,in_reply_to_user_id,referenced_tweets,entities,"
    "note_tweet,display_text_range"
}
WITH_AUTHORS = {**POST_FIELDS, "expansions": "author_id", "user.fields": "affiliation"}
_WITH_PARENTS = {
    **WITH_AUTHORS,
    "expansions": "author_id,referenced_tweets.id,referenced_tweets.id.author_id",
}
_GONE = ("resource-not-found", "not-authorized-for-resource", "resource-unavailable")
_GONE_TITLES = ("Not Found Error", "Authorization Error")


class _Problem(Wire):
    type: str = ""
    title: str = ""

    @property
    def means_gone(self) -> bool:
        return self.type.endswith(_GONE) or self.title in _GONE_TITLES


class _Named(Wire):
    id: Id


class _Meta(Wire):
    next_token: str | None = None


class Answer(Wire):
    data: list[Any] | dict[str, Any] = Field(default_factory=list)
    includes: Includes = Field(default_factory=Includes)
    errors: list[_Problem] = Field(default_factory=list)
    meta: _Meta = Field(default_factory=_Meta)

    @property
    def only_gone(self) -> bool:
        return bool(self.errors) and all(problem.means_gone for problem in self.errors)

    @property
    def items(self) -> list[Any]:
        return self.data if isinstance(self.data, list) else [self.data]


def parse(model: type[W], data: Any) -> W:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        raise Outage("X's answer was not in the documented shape.") from error


def after_bound(since: str | datetime) -> dict[str, str]:
    """After a post id, or from a time."""
    return {"since_id": since} if isinstance(since, str) else {"start_time": f"{since.astimezone(UTC):%FT%TZ}"}


@dataclass(frozen=True)
class Reader:
    transport: Transport

    async def me(self, meter: Meter) -> User:
        answer = await self.transport.read(meter, "/2/users/me")
        await meter.charge([x_cost("user_read")], Link.READS)
        return parse(V2User, answer.get("data")).user()

    async def me_and_access(self, meter: Meter) -> tuple[User, str]:
        """With what OAuth 1.0a keys may do, such as `read-write`; empty if X does not say."""
        response = await self.transport.send(meter, "GET", "/2/users/me")
        return parse(V2User, body_of(response).get("data")).user(), response.headers.get("x-access-level", "")

    async def user(self, meter: Meter, handle: str) -> User | None:
        """None if there is no such account."""
        answer = await self.find(meter, "/2/users/by/username/{}", handle)
        if answer is None:
            return None
        await meter.charge([x_cost("user_read")], Link.READS)
        return parse(V2User, answer.data).user()

    async def post(self, meter: Meter, post_id: str, *, with_parent: bool = False) -> PostEvent | None:
        """None if X says that the post is deleted or protected. A read that fails raises instead."""
        answer = await self.find(meter, "/2/tweets/{}", post_id, _WITH_PARENTS if with_parent else WITH_AUTHORS)
        if answer is None:
            return None
        await charge_for(meter, answer, "post_read")
        return post_events([parse(V2Post, answer.data)], answer.includes)[0]

    async def mentions(self, meter: Meter, user_id: str, since: str | datetime) -> AsyncIterator[Sequence[PostEvent]]:
        """Pages of mentions, newest first, after a post id or a time."""
        params = WITH_AUTHORS | after_bound(since) | {"max_results": "100"}
        async for answer in self.pages(meter, "/2/users/{}/mentions", user_id, params, "owned_read"):
            posts = readable_ones(V2Post, answer.items)
            if len(posts) < len(answer.items):
                unread = {each.id for each in readable_ones(_Named, answer.items)} - {post.id for post in posts}
                log.warning("malformed mentions dropped", count=len(answer.items) - len(posts), post_ids=sorted(unread))
            yield post_events(posts, answer.includes)

    async def own_posts(self, meter: Meter, user_id: str, since: datetime) -> AsyncIterator[Sequence[PostEvent]]:
        """A post that cannot be read fails the page, since it might be the reply that is being looked for."""
        params = POST_FIELDS | after_bound(since) | {"max_results": "100"}
        async for answer in self.pages(meter, "/2/users/{}/tweets", user_id, params, "owned_read"):
            yield post_events([parse(V2Post, item) for item in answer.items], answer.includes)

    async def pages(
        self, meter: Meter, route: str, owner_id: str, params: dict[str, str], item: str
    ) -> AsyncGenerator[Answer]:
        while True:
            answer = parse(Answer, await self.transport.read(meter, route, owner_id, params=params))
            if answer.errors and not answer.data:
                raise Outage(f"X answered {route} with only an error: {answer.errors[0].title}.")
            await charge_for(meter, answer, item)
            yield answer
            if not answer.meta.next_token:
                return
            params = params | {"pagination_token": answer.meta.next_token}

    async def find(
        self, meter: Meter, route: str, key: str, params: dict[str, str] | None = None, *, may_be_empty: bool = False
    ) -> Answer | None:
        """X reports a missing object as a 404, or as a 200 with only `errors`."""
        try:
            answer = parse(Answer, await self.transport.read(meter, route, key, params=params))
        except Refused as refusal:
            if refusal.status == 404:
                return None
            raise
        if answer.data or (may_be_empty and not answer.errors):
            return answer
        if answer.only_gone:
            return None
        raise Outage(f"X answered {route} with neither data nor a reason.")


async def charge_for(meter: Meter, answer: Answer, item: str) -> None:
    """X's docs do not say whether `includes` are billed, so they are counted as if they were."""
    await meter.charge(
        [
            x_cost(item, len(answer.items)),
            x_cost("post_read", len(answer.includes.posts)),
            x_cost("user_read", len(answer.includes.users)),
        ],
        Link.READS,
    )
