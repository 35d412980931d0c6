"""The tools that read the feed of tracked people and lists."""

from collections.abc import Awaitable, Callable
from dataclasses import asdict, dataclass, replace
from typing import TypeVar

from sqlalchemy import exc

from lastword.assistant.arguments import OneList, Person, Recent
from lastword.assistant.failures import ToolFailure, as_failure
from lastword.assistant.feed_sync import FeedSync, Freshness
from lastword.assistant.store.feed import Feed, FeedPost
from lastword.assistant.store.read_posts import record_and_filter
from lastword.assistant.store.tracking import Source
from lastword.core.failures import Failure
from lastword.core.formatting import Json, moment
from lastword.core.posts import post_url
from lastword.store.database import Database

T = TypeVar("T")


def _post(post: FeedPost) -> Json:
    metrics = post.metrics
    return {
        "id": post.id,
        "username": post.username,
        "displayName": post.display_name or post.username,
        "text": post.text,
        "createdAt": moment(post.created_at),
        "engagement": asdict(metrics) | {"total": metrics.likes + metrics.retweets + metrics.replies},
        "url": post_url(post.id, post.username),
    }


@dataclass(frozen=True)
class FeedTools:
    db: Database
    feed: Feed
    sync: FeedSync | None
    """This is None for a twitter-feed database, which another program keeps up to date."""

    async def person_recent(self, args: Person) -> Json:
        if not await self._query(self.feed.knows(args.handle)):
            how = f"Run `lastword track @{args.handle}`." if self.sync else "The feed database does not have them."
            nothing: Json = {"handle": args.handle, "count": 0, "tweets": []}
            return nothing | {"tracked": False, "message": f"@{args.handle} is not tracked. {how}"}
        lists = await self.feed.lists_holding(args.handle) if self.sync else set()
        posts, freshness_fields = await self._posts(
            lambda source: source.name == args.handle if source.kind == "person" else source.id in lists,
            lambda: self.feed.by_person(args.handle, args.hours, args.limit),
            f"@{args.handle} is tracked, and has posted nothing in that time.",
        )
        return {"handle": args.handle, "count": len(posts), "tweets": posts, "tracked": True, **freshness_fields}

    async def list_digest(self, args: OneList) -> Json:
        lists, wanted = await self._query(self.feed.lists()), args.name.strip().casefold()
        found = next((each for each in lists if wanted in (each.slug.casefold(), each.name.casefold(), each.id)), None)
        if found is None:
            known = ", ".join(f"{each.name} ({each.slug})" for each in lists) or "none"
            return {"found": False, "message": f"No tracked list is called {args.name[:80]!r}. Tracked lists: {known}."}
        posts, freshness_fields = await self._posts(
            lambda source: (source.kind, source.id) == ("list", found.id),
            lambda: self.feed.top(args.hours, args.limit, found),
            "Its members have posted nothing in that time.",
        )
        members, summary = await self._query(self.feed.members(found)), await self._query(self.feed.summary(found))
        return {
            "found": True,
            "list": {"slug": found.slug, "name": found.name, "description": found.description},
            "memberCount": found.member_count or len(members),
            "members": [
                {"username": each.username, "displayName": each.display_name or each.username} for each in members
            ],
            "summary": summary and asdict(summary),
            "topTweets": posts,
            **freshness_fields,
        }

    async def high_engagement(self, args: Recent) -> Json:
        posts, freshness_fields = await self._posts(
            lambda source: True, lambda: self.feed.top(args.hours, args.limit), "The feed has no posts from that time."
        )
        return {"count": len(posts), "sinceHours": args.hours, "tweets": posts, **freshness_fields}

    async def _posts(
        self, sources: Callable[[Source], bool], query: Callable[[], Awaitable[list[FeedPost]]], if_none: str
    ) -> tuple[list[Json], Json]:
        """Returns the posts and the fields that say how fresh they are. A failed sync is never shown as "no posts"."""
        freshness = await self.sync.refresh(sources) if self.sync else None
        posts = await self._query(query())
        freshness = freshness or Freshness(max((post.synced_at for post in posts if post.synced_at), default=None))
        try:
            posts = await self.sync.with_text(posts) if self.sync else posts
        except (Failure, ToolFailure) as error:
            posts = [post for post in posts if post.text is not None]
            freshness = replace(freshness, failure=as_failure(error))
        if freshness.failure and not posts:
            raise ToolFailure(freshness.failure.code, str(freshness.failure))
        freshness_fields: Json = {"syncedAt": moment(freshness.synced_at)}
        if freshness.failure:
            freshness_fields["warning"] = f"These may be incomplete or out of date. {freshness.failure}"
        if not posts:
            freshness_fields["message"] = (
                "Nothing is tracked yet. Run `lastword track @handle`."
                if self.sync and not freshness.source_count
                else if_none
            )
        return await record_and_filter(self.db, list(map(_post, posts))), freshness_fields

    async def _query(self, query: Awaitable[T]) -> T:
        """Runs a query, and turns an error from a twitter-feed database into a failure that names the setting."""
        try:
            return await query
        except exc.DBAPIError as error:
            if self.sync:
                raise
            if isinstance(error, exc.OperationalError) and "does not exist" not in str(error.orig):
                raise ToolFailure(
                    "transient", "The feed database cannot be reached. Check FEED_DATABASE_URL."
                ) from None
            fault = "is not a twitter-feed database that this role may read"
            raise ToolFailure("config", f"FEED_DATABASE_URL {fault} ({type(error.orig).__name__}).") from None
