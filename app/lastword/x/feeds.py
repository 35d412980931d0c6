"""The reads that only the companions make: timelines, bookmarks, lists and search."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

from lastword.core.costs import Meter
from lastword.core.failures import Outage, Refused
from lastword.core.posts import PostEvent, User
from lastword.x.reader import POST_FIELDS, WITH_AUTHORS, Answer, Reader, accept, after_bound, charge_for, parse
from lastword.x.v2 import V2Post, V2User
from lastword.x.wire import Id, Text, W, Wire, readable_ones

_FIELDS = {"tweet.fields": POST_FIELDS["tweet.fields"] + ",public_metrics,article"}
_WITH_AUTHORS = WITH_AUTHORS | _FIELDS

Page = tuple[list[PostEvent], str | None]
"""Posts, newest first, and the token for the next page."""


class XList(Wire):
    id: Id
    name: Text
    description: Text | None = None
    member_count: int | None = None


def _readable(model: type[W], answer: Answer) -> list[W]:
    """Leaves out malformed items, but raises if there are no others, so that the answer is not taken to be empty."""
    found = readable_ones(model, answer.items)
    if answer.data and not found:
        raise Outage("X's answer was not in the documented shape.")
    return found


def _posts(answer: Answer) -> list[PostEvent]:
    return answer.events(_readable(V2Post, answer))


@dataclass(frozen=True)
class Feeds:
    reader: Reader
    meter: Meter

    async def bookmarks(self, user_id: str, limit: int) -> list[PostEvent]:
        # With pages of 100, X can stop early and give no token for the next page.
        return await self._newest("/2/users/{}/bookmarks", user_id, limit, limit if limit <= 90 else 50, "owned_read")

    async def mentions(self, user_id: str, limit: int) -> list[PostEvent]:
        return await self._newest("/2/users/{}/mentions", user_id, limit, max(limit, 5), "owned_read")

    async def home(self, user_id: str, limit: int) -> list[PostEvent]:
        return await self._newest("/2/users/{}/timelines/reverse_chronological", user_id, limit, limit)

    async def by_person(self, user_id: str, size: int, after_id: str | None = None, token: str | None = None) -> Page:
        params = _FIELDS | {"exclude": "retweets"} | ({"since_id": after_id} if after_id else {})
        return await self._page("/2/users/{}/tweets", [user_id], params, size, token)

    async def in_list(self, list_id: str, size: int, token: str | None = None) -> Page:
        return await self._page("/2/lists/{}/tweets", [list_id], _WITH_AUTHORS, size, token)

    async def search(
        self, query: str, size: int, after: str | datetime, before_id: str | None = None, token: str | None = None
    ) -> Page:
        """Returns one page, and the token for the next. X takes `since_id` or `start_time`, never both."""
        params = _WITH_AUTHORS | after_bound(after) | {"query": query} | ({"until_id": before_id} if before_id else {})
        return await self._page("/2/tweets/search/recent", [], params, size, token)

    async def by_id(self, ids: Collection[str]) -> list[PostEvent]:
        """Posts that are deleted or hidden are left out."""
        params = _FIELDS | {"ids": ",".join(ids)}
        answer = await self.reader.ask(self.meter, "/2/tweets", params=params)
        await charge_for(self.meter, answer, "post_read")
        if answer.errors and not answer.only_gone:
            raise Outage("X could not read some of the posts.")
        return _posts(answer)

    async def list_details(self, list_id: str) -> XList | None:
        params = {"list.fields": "description,member_count"}
        answer = await self.reader.find(self.meter, "/2/lists/{}", list_id, "list_read", params)
        return parse(XList, answer.data) if answer else None

    async def list_members(self, list_id: str) -> list[User]:
        """Reads only the first hundred, as each costs as much as two posts. The others are found when they post."""
        route, params = "/2/lists/{}/members", {"max_results": "100"}
        answer = await self.reader.find(self.meter, route, list_id, "user_read", params, may_be_empty=True)
        return [user.user() for user in _readable(V2User, answer)] if answer else []

    async def _newest(
        self, route: str, user_id: str, limit: int, size: int, item: str = "post_read"
    ) -> list[PostEvent]:
        found, token = await self._page(route, [user_id], _WITH_AUTHORS, size, None, item)
        while token and len(found) < limit:
            more, token = await self._page(route, [user_id], _WITH_AUTHORS, size, token, item)
            found += more
        return found[:limit]

    async def _page(
        self, route: str, ids: list[str], params: dict[str, str], size: int, token: str | None, item: str = "post_read"
    ) -> Page:
        params = params | {"max_results": str(size)} | ({"pagination_token": token} if token else {})
        answer = await self.reader.ask(self.meter, route, *ids, params=params)
        if answer.only_gone and not answer.data:
            raise Refused(404, "It is protected, suspended or deleted.", understood=True)
        return _posts(await accept(self.meter, route, answer, item)), answer.next_token
