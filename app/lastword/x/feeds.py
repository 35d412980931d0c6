"""The reads that only the companions make: timelines, bookmarks, lists and search."""

from collections.abc import Collection
from contextlib import aclosing
from dataclasses import dataclass
from datetime import datetime

from lastword.core.costs import Tab
from lastword.core.posts import Sighting, User
from lastword.core.trouble import Outage
from lastword.x.reader import POST_FIELDS, WITH_AUTHORS, Answer, Reader, after_bound, charge_for, parse
from lastword.x.v2 import V2Post, V2User, readable_ones, sightings
from lastword.x.wire import Id, Text, Wire

_FIELDS = {"tweet.fields": POST_FIELDS["tweet.fields"] + ",public_metrics,article"}
_WITH_AUTHORS = WITH_AUTHORS | _FIELDS


class XList(Wire):
    id: Id
    name: Text
    description: Text | None = None
    member_count: int | None = None


def _posts(answer: Answer) -> list[Sighting]:
    return sightings(readable_ones(V2Post, answer.items), answer.includes)


@dataclass(frozen=True)
class Feeds:
    reader: Reader
    tab: Tab

    async def bookmarks(self, user_id: str, limit: int) -> list[Sighting]:
        # At 100 a page X can end early with no token.
        return await self._newest("/2/users/{}/bookmarks", user_id, _WITH_AUTHORS, limit, min(limit, 90), "owned_read")

    async def mentions(self, user_id: str, limit: int) -> list[Sighting]:
        return await self._newest("/2/users/{}/mentions", user_id, _WITH_AUTHORS, limit, max(limit, 5), "owned_read")

    async def home(self, user_id: str, limit: int) -> list[Sighting]:
        return await self._newest("/2/users/{}/timelines/reverse_chronological", user_id, _WITH_AUTHORS, limit, limit)

    async def by_person(self, user_id: str, after_id: str | None, limit: int) -> list[Sighting]:
        params = _FIELDS | {"exclude": "retweets"} | ({"since_id": after_id} if after_id else {})
        return await self._newest("/2/users/{}/tweets", user_id, params, limit, min(limit, 100))

    async def in_list(self, list_id: str, after_id: str | None, limit: int) -> list[Sighting]:
        """Lists take no `since_id`, so small pages are read until one reaches what we have."""
        size = 10 if after_id else min(limit, 100)
        return await self._newest("/2/lists/{}/tweets", list_id, _WITH_AUTHORS, limit, size, after_id=after_id)

    async def search(
        self, query: str, size: int, after: str | datetime, before_id: str | None = None, token: str | None = None
    ) -> tuple[list[Sighting], str | None]:
        """One page, and the token for the next. X takes `since_id` or `start_time`, never both."""
        bounds = after_bound(after) | {name: v for name, v in (("until_id", before_id), ("next_token", token)) if v}
        params = _WITH_AUTHORS | bounds | {"query": query, "max_results": str(size)}
        answer = parse(Answer, await self.reader.transport.read(self.tab, "/2/tweets/search/recent", params=params))
        if answer.errors and not answer.data:
            raise Outage(f"X answered a search with only an error: {answer.errors[0].title}.")
        await charge_for(self.tab, answer, "post_read")
        return _posts(answer), answer.meta.next_token

    async def by_id(self, ids: Collection[str]) -> list[Sighting]:
        """Those that are gone are left out."""
        params = _FIELDS | {"ids": ",".join(ids)}
        answer = parse(Answer, await self.reader.transport.read(self.tab, "/2/tweets", params=params))
        await charge_for(self.tab, answer, "post_read")
        return _posts(answer)

    async def list_details(self, list_id: str) -> XList | None:
        answer = await self.reader.find(self.tab, "/2/lists/{}", list_id, {"list.fields": "description,member_count"})
        if answer is None:
            return None
        await charge_for(self.tab, answer, "list_read")
        return parse(XList, answer.data)

    async def list_members(self, list_id: str) -> list[User]:
        """The first hundred: each costs as much as two posts. The rest are learnt as they post."""
        answer = await self.reader.find(
            self.tab, "/2/lists/{}/members", list_id, {"max_results": "100"}, may_be_empty=True
        )
        if answer is None:
            return []
        await charge_for(self.tab, answer, "user_read")
        return [user.user() for user in readable_ones(V2User, answer.items)]

    async def _newest(
        self,
        route: str,
        owner_id: str,
        params: dict[str, str],
        limit: int,
        page_size: int,
        item: str = "post_read",
        after_id: str | None = None,
    ) -> list[Sighting]:
        found: list[Sighting] = []
        paged = params | {"max_results": str(page_size)}
        async with aclosing(self.reader.pages(self.tab, route, owner_id, paged, item)) as pages:
            async for answer in pages:
                page = _posts(answer)
                found += (new := [each for each in page if int(each.post.id) > int(after_id or 0)])
                if len(found) >= limit or len(new) < len(page):
                    break
        return found[:limit]
