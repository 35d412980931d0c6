"""The tools that read the account on X. Bookmarks and the home timeline are private, so they store no text."""

import asyncio
import re

from lastword.assistant.arguments import Limited
from lastword.assistant.failures import ToolFailure
from lastword.assistant.store.read_posts import record_and_filter
from lastword.core.formatting import Json, moment
from lastword.core.posts import HANDLE, REPOST_PREFIX, PostEvent, post_url
from lastword.store import account, engagements
from lastword.store.database import Database
from lastword.x.feeds import Feeds


def _post(seen: PostEvent) -> Json:
    post, metrics = seen.post, seen.metrics
    return {
        "id": post.id,
        "text": post.text,
        "createdAt": moment(post.created_at),
        "author": {"id": post.author.id, "username": post.author.handle, "name": post.author.name},
        "metrics": {name: getattr(metrics, name) for name in ("likes", "retweets", "replies", "quotes")},
        "url": post_url(post.id, post.author.handle),
        **({"original": _original(seen.reposted_id, post.text or "")} if seen.reposted_id else {}),
    }


def _original(post_id: str, repost_text: str) -> Json:
    """X names the original's author only at the start of the repost's text."""
    named = re.match(rf"{REPOST_PREFIX}({HANDLE}):", repost_text)
    handle = named[1] if named else None
    return {"username": handle, "url": post_url(post_id, handle)}


class AccountTools:
    def __init__(self, db: Database, as_user: Feeds | None, by_oauth2: Feeds | None, user_id: str | None) -> None:
        self._db = db
        self._as_user = as_user
        self._by_oauth2 = by_oauth2
        self._id = user_id
        self._id_lock = asyncio.Lock()

    async def bookmarks(self, args: Limited) -> Json:
        if not (x := self._by_oauth2):
            fix = "Set X_CLIENT_ID and X_CLIENT_SECRET, then run `lastword auth login`."
            raise ToolFailure("needs_reauth", f"X gives bookmarks only to an OAuth 2.0 sign-in. {fix}")
        found = await x.bookmarks(await self._user_id(x), args.limit)
        return await self._result("bookmarks", list(map(_post, found)))

    async def mentions(self, args: Limited) -> Json:
        found = await self._x.mentions(await self._user_id(self._x), args.limit)
        known = await engagements.by_id(self._db, [seen.post.first_id for seen in found])
        outcomes = {
            post_id: {"status": each.status, "reason": each.reason, "replyId": each.reply_id}
            for post_id, each in known.items()
        }
        return await self._result(
            "mentions", [_post(seen) | {"bot": outcomes.get(seen.post.first_id)} for seen in found]
        )

    async def my_timeline(self, args: Limited) -> Json:
        found = await self._x.home(await self._user_id(self._x), args.limit)
        return await self._result("posts", list(map(_post, found)))

    async def _result(self, field: str, posts: list[Json]) -> Json:
        posts = await record_and_filter(self._db, posts)
        return {"count": len(posts), field: posts}

    @property
    def _x(self) -> Feeds:
        if self._as_user is None:
            fix = "Run `lastword init`, then `lastword auth login`."
            raise ToolFailure("config", f"This needs the account's own keys. {fix}")
        return self._as_user

    async def _user_id(self, x: Feeds) -> str:
        async with self._id_lock:
            self._id = self._id or await account.bot_id(self._db) or (await x.reader.me(x.meter)).id
            return self._id
