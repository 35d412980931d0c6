"""Adds people and lists to our own feed, and removes them."""

import re
from dataclasses import dataclass

from sqlalchemy import delete, select, union

from lastword.assistant.failures import ToolFailure
from lastword.assistant.store import tracking
from lastword.assistant.store.tables import feed_lists, feed_members, feed_people, feed_posts
from lastword.core.errors import NotFound, UserError
from lastword.store.database import Database
from lastword.store.sql import upsert
from lastword.x.feeds import Feeds


@dataclass(frozen=True)
class Tracker:
    db: Database
    feeds: Feeds | None

    @property
    def x(self) -> Feeds:
        if self.feeds is None:
            raise ToolFailure("config", "Reading X needs X_BEARER_TOKEN, or the account's own keys.")
        return self.feeds

    async def track_person(self, handle: str) -> None:
        if not (user := await self.x.reader.user(self.x.meter, handle)):
            raise UserError(f"X has no account called @{handle}.")
        await tracking.track_person(self.db, handle, user)

    async def track_list(self, list_id: str) -> None:
        if not (found := await self.x.list_details(list_id)):
            raise UserError(f"X has no public list with the id {list_id}.")
        members = await self.x.list_members(list_id)
        details = found.model_dump() | {"id": list_id, "file_id": _slug(found.name) or list_id}
        async with self.db.transaction() as tx:
            await tx.execute(upsert(feed_lists, **details))
            await tx.execute(delete(feed_members).where(feed_members.c.list_id == list_id))
            await tracking.add_members(tx, list_id, members)

    async def untrack(self, kind: str, key: str) -> str:
        """Returns the source's name. `key` is its id, its lower-case name or its slug."""
        sources = [each for each in await tracking.sources(self.db) if each.kind == kind]
        source = next((each for each in sources if key in (each.id, each.name.lower(), _slug(each.name))), None)
        if source is None:
            raise NotFound(f"tracked {kind}", key)
        async with self.db.transaction() as tx:
            await tx.execute(delete(source.table).where(source.table.c.id == source.id))
            if kind == "list":
                await tx.execute(delete(feed_members).where(feed_members.c.list_id == source.id))
            still_tracked = union(select(feed_people.c.username), select(feed_members.c.username))
            await tx.execute(delete(feed_posts).where(feed_posts.c.username.not_in(still_tracked)))
        return source.name


def _slug(name: str) -> str:
    return re.sub(r"\W+", "-", name.lower()).strip("-")
