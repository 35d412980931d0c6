"""Adds people and lists to our own feed, and removes them."""

import re
from dataclasses import dataclass

from lastword.assistant.failures import NoXKeys
from lastword.assistant.store import tracking
from lastword.assistant.store.feed import FeedList
from lastword.assistant.store.tracking import Source
from lastword.core.costs import Meter
from lastword.core.errors import NotFound, UserError
from lastword.store.database import Database
from lastword.x.feeds import Feeds
from lastword.x.reader import Reader


@dataclass(frozen=True)
class Tracker:
    db: Database
    reader: Reader | None
    meter: Meter

    async def sources(self) -> list[Source]:
        return await tracking.sources(self.db)

    async def track_person(self, handle: str) -> None:
        if not self.reader:
            raise NoXKeys
        if not (user := await self.reader.user(self.meter, handle)):
            raise UserError(f"X has no account called @{handle}.")
        await tracking.track_person(self.db, handle, user)

    async def track_list(self, list_id: str) -> FeedList:
        if not self.reader:
            raise NoXKeys
        x = Feeds(self.reader, self.meter)
        if not (found := await x.list_details(list_id)):
            raise UserError(f"X has no public list with the id {list_id}.")
        tracked = FeedList(list_id, _slug(found.name) or list_id, found.name, found.description, found.member_count)
        await tracking.track_list(self.db, tracked, await x.list_members(list_id))
        return tracked

    async def untrack(self, kind: str, key: str) -> Source:
        """`key` is the source's id, its lower-case name or its slug."""
        for source in await self.sources():
            if source.kind == kind and key in (source.id, source.name.lower(), _slug(source.name)):
                await tracking.untrack(self.db, source)
                return source
        raise NotFound(f"tracked {kind}", key)


def _slug(name: str) -> str:
    return re.sub(r"\W+", "-", name.lower()).strip("-")
