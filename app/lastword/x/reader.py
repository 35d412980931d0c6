"""Reads posts and people from X, and charges for them."""

from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import Any

import structlog
from pydantic import AliasPath, Field, ValidationError

from lastword.core.costs import Meter, read_cost
from lastword.core.failures import Failure, Outage, Refused
from lastword.core.health import Component
from lastword.core.posts import PostEvent, User
from lastword.x.errors import Problem
from lastword.x.transport import Transport, body_of
from lastword.x.v2 import Includes, V2Post, V2User, post_events
from lastword.x.vocabulary import USER_FIELDS
from lastword.x.wire import Id, W, Wire, readable_ones

log = structlog.get_logger()

Params = dict[str, str]

POST_FIELDS = {
    "tweet.fields": "author_id,created_at,conversation_id,in_reply_to_user_id,referenced_tweets,entities,"
    "note_tweet,display_text_range"
}
_PROFILE = {"user.fields": ",".join(USER_FIELDS)}
WITH_AUTHORS = {**POST_FIELDS, **_PROFILE, "expansions": "author_id"}
# The bot expands no authors, since one costs as much as two posts. A reply's entities give the handles above it.
# X's price list has no charge for media or polls.
_WITH_ATTACHMENTS = {
    "tweet.fields": POST_FIELDS["tweet.fields"] + ",attachments",
    "expansions": "attachments.media_keys,attachments.poll_ids",
    "media.fields": "type,url,preview_image_url,alt_text",
    "poll.fields": "options",
}
_WITH_PARENTS = _WITH_ATTACHMENTS | {"expansions": _WITH_ATTACHMENTS["expansions"] + ",referenced_tweets.id"}
_FIRST_POST_ON_X = "20"
_GONE = ("resource-not-found", "not-authorized-for-resource", "resource-unavailable")
_GONE_TITLES = ("Not Found Error", "Authorization Error")


class _Named(Wire):
    id: Id


class Answer(Wire):
    data: list[Any] | dict[str, Any] = Field(default_factory=list)
    includes: Includes = Field(default_factory=Includes)
    errors: list[Problem] = Field(default_factory=list)
    next_token: str | None = Field(None, validation_alias=AliasPath("meta", "next_token"))
    labelled: bool = False
    """Whether the request asked for the users' Automated labels."""

    @property
    def only_gone(self) -> bool:
        return bool(self.errors) and all(
            problem.type.endswith(_GONE) or problem.title in _GONE_TITLES for problem in self.errors
        )

    @property
    def items(self) -> list[Any]:
        return self.data if isinstance(self.data, list) else [self.data]

    def events(self, posts: list[V2Post]) -> list[PostEvent]:
        return post_events(posts, self.includes, labelled=self.labelled)


def parse(model: type[W], data: Any) -> W:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        raise Outage("X's answer was not in the documented shape.") from error


def after_bound(since: str | datetime) -> Params:
    """After a post id, or from a time."""
    return {"since_id": since} if isinstance(since, str) else {"start_time": f"{since.astimezone(UTC):%FT%TZ}"}


@dataclass(frozen=True)
class Reader:
    transport: Transport

    async def me(self, meter: Meter) -> User:
        answer = await self.ask(meter, "/2/users/me")
        await charge_for(meter, answer, "user_read")
        return parse(V2User, answer.data).user()

    async def me_and_access(self, meter: Meter) -> tuple[User, str]:
        """Also returns what OAuth 1.0a keys may do, such as `read-write`. That is empty if X does not say."""
        response = await self.transport.send(meter, "GET", "/2/users/me")
        return parse(V2User, body_of(response).get("data")).user(), response.headers.get("x-access-level", "")

    async def user(self, meter: Meter, handle: str) -> User | None:
        """None if there is no such account."""
        answer = await self.find(meter, "/2/users/by/username/{}", handle, "user_read")
        return parse(V2User, answer.data).user() if answer else None

    async def author(self, meter: Meter, user_id: str) -> User | None:
        """The user, with their Automated label if X lets us ask for it. None if the account is gone."""
        if not (answer := await self.find(meter, "/2/users/{}", user_id, "user_read", _PROFILE)):
            return None
        user = parse(V2User, answer.data)
        return user.labelled_user() if answer.labelled else user.user()

    async def post(self, meter: Meter, post_id: str, *, with_parent: bool = False) -> PostEvent | None:
        """None if X says that the post is deleted or protected. A read that fails raises instead."""
        params = _WITH_PARENTS if with_parent else _WITH_ATTACHMENTS
        if not (answer := await self.find(meter, "/2/tweets/{}", post_id, "post_read", params)):
            return None
        event = answer.events([parse(V2Post, answer.data)])[0]
        # A second lookup would not bring an attachment that this one left out.
        attachments = tuple(replace(each, needs_lookup=False) for each in event.post.attachments)
        return replace(event, post=replace(event.post, attachments=attachments))

    async def mentions(self, meter: Meter, user_id: str, since: str | datetime) -> AsyncIterator[Sequence[PostEvent]]:
        """Pages of mentions, newest first, after a post id or a time."""
        async for answer in self._timeline(meter, "/2/users/{}/mentions", user_id, since):
            posts = readable_ones(V2Post, answer.items)
            if len(posts) < len(answer.items):
                unread = set(_ids(answer.items)) - {post.id for post in posts}
                log.warning("malformed mentions dropped", count=len(answer.items) - len(posts), post_ids=sorted(unread))
            yield answer.events(posts)

    async def own_posts(self, meter: Meter, user_id: str, since: datetime) -> AsyncIterator[Sequence[PostEvent]]:
        """A post that cannot be read fails the page, since it might be the reply that is being looked for."""
        async for answer in self._timeline(meter, "/2/users/{}/tweets", user_id, since):
            yield answer.events([parse(V2Post, item) for item in answer.items])

    async def try_real_queries(self, meter: Meter, bot_id: str) -> dict[str, Failure | None]:
        """Sends each query that the service depends on, for about two cents. Returns each one's failure, or None."""
        since = datetime.now(UTC) - timedelta(minutes=1)
        queries: dict[str, Callable[[], Awaitable[object]]] = {
            "mentions": lambda: anext(self.mentions(meter, bot_id, since)),
            "own timeline": lambda: anext(self.own_posts(meter, bot_id, since)),
            "post lookup": lambda: self.post(meter, _FIRST_POST_ON_X, with_parent=True),
            "user lookup": lambda: self.author(meter, bot_id),
        }
        results: dict[str, Failure | None] = dict.fromkeys(queries)
        for name, query in queries.items():
            try:
                await query()
            except Failure as failure:
                results[name] = failure
        return results

    async def ask(self, meter: Meter, route: str, *ids: str, params: Params | None = None) -> Answer:
        """Reads in the vocabulary that X last accepted, and tries the others if X refuses a parameter by name."""
        vocabulary, refused = self.transport.vocabulary, []
        while True:
            sent = vocabulary.translate(params or {})
            try:
                body = await self.transport.read(meter, route, *ids, params=sent)
            except Refused as refusal:
                refused.append(sent)
                vocabulary = vocabulary.instead(refusal)
                if vocabulary.translate(params or {}) in refused:
                    raise
                continue
            if refused:
                self.transport.vocabulary = vocabulary
            try:
                return parse(Answer, body | {"labelled": "affiliation" in sent.get("user.fields", "")})
            except Outage as outage:
                await meter.report(Component.READS, outage)
                raise

    async def find(
        self, meter: Meter, route: str, key: str, item: str, params: Params | None = None, *, may_be_empty: bool = False
    ) -> Answer | None:
        """Reads one object and charges it as `item`. X reports a missing one as a 404, or a 200 with only `errors`."""
        try:
            answer = await self.ask(meter, route, key, params=params)
        except Refused as refusal:
            if refusal.status == 404:
                return None
            raise
        if answer.only_gone and not answer.data:
            return None
        return await accept(meter, route, answer, item, may_be_empty=may_be_empty)

    async def _timeline(self, meter: Meter, route: str, user_id: str, since: str | datetime) -> AsyncGenerator[Answer]:
        params = _WITH_ATTACHMENTS | after_bound(since) | {"max_results": "100"}
        while True:
            answer = await self.ask(meter, route, user_id, params=params)
            yield await accept(meter, route, answer, "owned_read")
            if not answer.next_token:
                return
            params = params | {"pagination_token": answer.next_token}


async def accept(meter: Meter, route: str, answer: Answer, item: str, *, may_be_empty: bool = True) -> Answer:
    """Charges for an answer, or raises if it is a 200 without the data, which the transport cannot see as a failure."""
    if not answer.data and (answer.errors or not may_be_empty):
        said = Problem(errors=answer.errors).words
        log.warning("X answered with an error", endpoint=f"GET {route}", status=200, said=said)
        outage = Outage(f"X answered GET {route} with HTTP 200 and no data. {said}".strip())
        await meter.report(Component.READS, outage)
        raise outage
    await charge_for(meter, answer, item)
    return answer


def _ids(items: list[Any]) -> list[str]:
    return [each.id for each in readable_ones(_Named, items)]


async def charge_for(meter: Meter, answer: Answer, item: str) -> None:
    """X's docs do not say whether `includes` are billed, so they are counted as if they were."""
    read = ((item, answer.items), ("post_read", answer.includes.posts), ("user_read", answer.includes.users))
    await meter.charge([read_cost(kind, _ids(objects)) for kind, objects in read], Component.READS)
