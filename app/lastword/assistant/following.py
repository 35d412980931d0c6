"""The tools that read the feed of tracked people and lists."""

from collections.abc import Awaitable, Callable
from dataclasses import asdict, dataclass, replace
from typing import TypeVar

from sqlalchemy import exc

from lastword.assistant.arguments import OneList, Person, Recent
from lastword.assistant.failures import ToolFailure, as_failure
from lastword.assistant.store import tracking
from lastword.assistant.store.feed import Feed, FeedPost
from lastword.assistant.store.tracking import Source
from lastword.assistant.syncing import Freshness, Syncer
from lastword.core.failures import Failure
from lastword.core.formatting import Json, moment
from lastword.core.posts import post_url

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
class Following:
    feed: Feed
    syncer: Syncer | None
    """None for a twitter-feed database, which something else keeps."""

    async def person_recent(self, args: Person) -> Json:
        if not await self._from(self.feed.knows(args.handle)):
            how = f"Run `lastword track @{args.handle}`." if self.syncer else "The feed database does not have them."
            nothing: Json = {"handle": args.handle, "count": 0, "tweets": []}
            return nothing | {"tracked": False, "message": f"@{args.handle} is not tracked. {how}"}
        lists = await tracking.lists_holding(self.feed.db, args.handle) if self.syncer else set()
        posts, about = await self._posts(
            lambda source: source.name == args.handle if source.kind == "person" else source.id in lists,
            lambda: self.feed.by_person(args.handle, args.hours, args.limit),
            f"@{args.handle} is tracked, and has posted nothing in that time.",
        )
        return {"handle": args.handle, "count": len(posts), "tweets": posts, "tracked": True, **about}

    async def list_digest(self, args: OneList) -> Json:
        lists, wanted = await self._from(self.feed.lists()), args.name.strip().casefold()
        found = next((each for each in lists if wanted in (each.slug.casefold(), each.name.casefold(), each.id)), None)
        if found is None:
            known = ", ".join(f"{each.name} ({each.slug})" for each in lists) or "none"
            return {"found": False, "message": f"No tracked list is called {args.name[:80]!r}. Tracked lists: {known}."}
        posts, about = await self._posts(
            lambda source: (source.kind, source.id) == ("list", found.id),
            lambda: self.feed.top(args.hours, args.limit, found),
            "Its members have posted nothing in that time.",
        )
        members, summary = await self._from(self.feed.members(found)), await self._from(self.feed.summary(found))
        return {
            "found": True,
            "list": {"slug": found.slug, "name": found.name, "description": found.description},
            "memberCount": found.member_count or len(members),
            "members": [{"username": username, "displayName": name or username} for username, name in members],
            "summary": summary and asdict(summary),
            "topTweets": posts,
            **about,
        }

    async def high_engagement(self, args: Recent) -> Json:
        posts, about = await self._posts(
            lambda source: True, lambda: self.feed.top(args.hours, args.limit), "The feed has no posts from that time."
        )
        return {"count": len(posts), "sinceHours": args.hours, "tweets": posts, **about}

    async def _posts(
        self, sources: Callable[[Source], bool], query: Callable[[], Awaitable[list[FeedPost]]], if_none: str
    ) -> tuple[list[Json], Json]:
        """The posts, and how fresh they are. A failed sync is a warning beside old posts, and never "no posts"."""
        freshness = await self.syncer.refresh(sources) if self.syncer else None
        posts = await self._from(query())
        freshness = freshness or Freshness(max((post.synced_at for post in posts if post.synced_at), default=None))
        try:
            posts = await self.syncer.with_text(posts) if self.syncer else posts
        except (Failure, ToolFailure) as error:
            posts = [post for post in posts if post.text is not None]
            freshness = replace(freshness, failure=as_failure(error))
        if freshness.failure and not posts:
            raise ToolFailure(freshness.failure.code, str(freshness.failure))
        about: Json = {"syncedAt": moment(freshness.synced_at)}
        if freshness.failure:
            about["warning"] = f"These may be incomplete or out of date. {freshness.failure}"
        if not posts:
            about["message"] = (
                "Nothing is tracked yet. Run `lastword track @handle`."
                if self.syncer and not freshness.sources
                else if_none
            )
        return list(map(_post, posts)), about

    async def _from(self, query: Awaitable[T]) -> T:
        try:
            return await query
        except exc.DBAPIError as error:
            if self.syncer:
                raise
            if isinstance(error, exc.OperationalError) and "does not exist" not in str(error.orig):
                raise ToolFailure(
                    "transient", "The feed database cannot be reached. Check FEED_DATABASE_URL."
                ) from None
            fault = "is not a twitter-feed database that this role may read"
            raise ToolFailure("config", f"FEED_DATABASE_URL {fault} ({type(error.orig).__name__}).") from None
