"""The tools that read the feed of tracked people and lists."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from lastword.assistant.arguments import OneList, Person, Recent
from lastword.assistant.failures import ToolFailure, as_failure
from lastword.assistant.feed_sync import FeedSync
from lastword.assistant.store.feed import Feed
from lastword.assistant.store.read_posts import record_and_filter
from lastword.assistant.store.tables import COUNT_COLUMNS
from lastword.assistant.store.tracking import Source
from lastword.core.failures import Failure
from lastword.core.formatting import Json, moment
from lastword.core.posts import post_url
from lastword.store.database import Database


def _post(row: Json) -> Json:
    total = row["likes"] + row["retweets"] + row["replies"]
    return {
        "id": row["id"],
        "username": row["username"],
        "displayName": row["display_name"] or row["username"],
        "text": row["text"],
        "createdAt": moment(row["created_at"]),
        "engagement": {metric: row[metric] for metric in COUNT_COLUMNS} | {"total": total},
        "url": row["url"],
    }


@dataclass(frozen=True)
class FeedTools:
    db: Database
    feed: Feed
    sync: FeedSync | None
    """This is None for a twitter-feed database, which another program keeps up to date."""

    async def person_recent(self, args: Person) -> Json:
        if not await self.feed.knows(args.handle):
            how = f"Run `lastword track @{args.handle}`." if self.sync else "The feed database does not have them."
            message = f"@{args.handle} is not tracked. {how}"
            return {"handle": args.handle, "count": 0, "tweets": [], "tracked": False, "message": message}
        lists = await self.feed.lists_holding(args.handle) if self.sync else set()
        posts, freshness = await self._posts(
            lambda source: source.name == args.handle if source.kind == "person" else source.id in lists,
            lambda: self.feed.by_person(args.handle, args.hours, args.limit),
            f"@{args.handle} is tracked, and has posted nothing in that time.",
        )
        return {"handle": args.handle, "count": len(posts), "tweets": posts, "tracked": True, **freshness}

    async def list_digest(self, args: OneList) -> Json:
        lists, wanted = await self.feed.all_lists(), args.name.strip().casefold()
        matches = [each for each in lists if wanted in (each["slug"].casefold(), each["name"].casefold(), each["id"])]
        if not matches:
            known = ", ".join(f"{each['name']} ({each['slug']})" for each in lists) or "none"
            return {"found": False, "message": f"No tracked list is called {args.name[:80]!r}. Tracked lists: {known}."}
        found = matches[0]
        posts, freshness = await self._posts(
            lambda source: (source.kind, source.id) == ("list", found["id"]),
            lambda: self.feed.top(args.hours, args.limit, found["id"]),
            "Its members have posted nothing in that time.",
        )
        members = await self.feed.members_of(found["id"])
        return {
            "found": True,
            "list": {field: found[field] for field in ("slug", "name", "description")},
            "memberCount": found["member_count"] or len(members),
            "members": members,
            "summary": await self.feed.latest_summary(found["slug"]),
            "topTweets": posts,
            **freshness,
        }

    async def high_engagement(self, args: Recent) -> Json:
        posts, freshness = await self._posts(
            lambda source: True, lambda: self.feed.top(args.hours, args.limit), "The feed has no posts from that time."
        )
        return {"count": len(posts), "sinceHours": args.hours, "tweets": posts, **freshness}

    async def _posts(
        self, wanted: Callable[[Source], bool], query: Callable[[], Awaitable[list[Json]]], if_none: str
    ) -> tuple[list[Json], Json]:
        """Returns the posts and the fields that say how fresh they are. A failed sync is never shown as "no posts"."""
        if self.sync:
            sources, failure = await self.sync.refresh(wanted)
            synced_at = min((source.synced_at for source in sources if source.synced_at), default=None)
            if_none = if_none if sources else "Nothing is tracked yet. Run `lastword track @handle`."
            rows = await query()
            try:
                rows = await self.sync.with_text(rows)
            except (Failure, ToolFailure) as error:
                rows, failure = [row for row in rows if row["text"] is not None], as_failure(error)
        else:
            rows, failure = await query(), None
            synced_at = max((row["synced_at"] for row in rows if row["synced_at"]), default=None)
        rows = await record_and_filter(self.db, [row | {"url": post_url(row["id"], row["username"])} for row in rows])
        if failure and not rows:
            raise ToolFailure(failure.code, str(failure))
        freshness = {"syncedAt": moment(synced_at)}
        if failure:
            freshness["warning"] = f"These may be incomplete or out of date. {failure}"
        if not rows:
            freshness["message"] = if_none
        return list(map(_post, rows)), freshness
