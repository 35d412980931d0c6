"""The briefing. Its sources are read concurrently with no model, and one that fails becomes a note in its section."""

import asyncio
import hashlib
from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from decimal import Decimal

from lastword.assistant.account_tools import AccountTools
from lastword.assistant.arguments import Limited, Recent
from lastword.assistant.failures import EXPECTED, as_failure
from lastword.assistant.feed_tools import FeedTools
from lastword.assistant.store import briefed
from lastword.core.costs import x_cost
from lastword.core.formatting import Json, counted, moment
from lastword.store import inbox, inbox_rows
from lastword.store.database import Database
from lastword.store.inbox import Filter
from lastword.store.inbox_rows import View

SOURCE_TIMEOUT_SECONDS = 8
_LONGEST_KEPT = timedelta(hours=1)
_POSTS_READ = 10
_HOLDS_READ = 200
_HOLDS_COUNTED = 10_000
_ITEMS_SHOWN = 3
_MENTIONS_ON_X = "https://x.com/notifications/mentions"
_BOOKMARKS_ON_X = "https://x.com/i/bookmarks"


@dataclass(frozen=True)
class _Section:
    title: str
    read: Callable[[], Awaitable[Json]]
    posts_field: str
    """The field of the source's result that holds the posts."""
    if_empty: str = ""
    more_url: str | None = None
    """Where the posts that are not shown can be found."""
    is_paid: bool = True


@dataclass(frozen=True)
class _Reading:
    """What one briefing read. It is kept only in memory, since it holds bookmarks."""

    at: datetime
    shown_before: dict[str, list[str]]
    paid_results: dict[str, Json]


class Briefings:
    def __init__(
        self,
        db: Database,
        account: AccountTools,
        feed: FeedTools,
        describe_stoppages: Callable[[], Awaitable[str]],
        fresh_for: timedelta,
        console_path: str,
    ) -> None:
        self._console_path = console_path
        self._describe_stoppages = describe_stoppages
        self._db = db
        self._account = account
        self._fresh_for = min(fresh_for, _LONGEST_KEPT)
        self._latest: _Reading | None = None
        self._reusing = asyncio.Lock()
        limited, recent = Limited(limit=_POSTS_READ), Recent.model_validate({"limit": _POSTS_READ})
        inbox_path = f"{console_path}/?view=needs_you"
        self._sections = [
            _Section("Mentions", lambda: account.mentions(limited), "mentions", "No mentions.", _MENTIONS_ON_X),
            _Section("Bookmarks", lambda: account.bookmarks(limited), "bookmarks", "No bookmarks.", _BOOKMARKS_ON_X),
            _Section("Notable", lambda: feed.high_engagement(recent), "tweets"),
            _Section("Needs you", self._needs_you, "items", "Nothing needs you.", inbox_path, is_paid=False),
        ]

    async def gather(self) -> Json:
        reading = _Reading(datetime.now(UTC), await briefed.digests_by_section(self._db), {})
        briefing = await self._complete(reading)
        self._latest = reading
        return briefing

    async def reuse_or_gather(self) -> Json:
        """While the latest briefing is fresh, only what is free, and any source that failed, is read again."""
        async with self._reusing:
            if self._latest and datetime.now(UTC) - self._latest.at < self._fresh_for:
                return await self._complete(self._latest)
            return await self.gather()

    async def _complete(self, reading: _Reading) -> Json:
        async def result_of(section: _Section) -> Json:
            result = reading.paid_results.get(section.title) or await _result_or_error(section.read())
            if section.is_paid and "error" not in result:
                reading.paid_results[section.title] = result
            return result

        results = await asyncio.gather(*map(result_of, self._sections))
        sections, shown_so_far = [], {}
        for section, result in zip(self._sections, results, strict=True):
            posts, before = result.get(section.posts_field, []), set(reading.shown_before.get(section.title, []))
            shown = sorted(posts, key=lambda post: (not post.get("urgent"), _digest(post) in before))[:_ITEMS_SHOWN]
            total, most = (result["total"], _HOLDS_COUNTED) if "total" in result else (len(posts), _POSTS_READ)
            note = result.get("error") or result.get("warning")
            if not note and not posts:
                note = result.get("message", section.if_empty)
            sections.append(
                {
                    "title": section.title,
                    "items": [await self._item(post, before) for post in shown],
                    "more": total - len(shown),
                    "moreIsExact": total < most,
                    "moreUrl": section.more_url,
                    "note": note,
                }
            )
            # A post that was read and not shown is still new to the operator.
            if "error" not in result:
                shown_so_far[section.title] = [_digest(p) for p in posts if p in shown or _digest(p) in before]
        await briefed.save(self._db, shown_so_far)
        return {"sections": sections, "readAt": moment(reading.at), "refreshUsd": float(_price_of_reading(reading))}

    async def _needs_you(self) -> Json:
        items = await self._account.needs_operator(_HOLDS_READ)
        total = max(await inbox.count_matches(self._db, Filter(View.NEEDS_YOU), _HOLDS_COUNTED), len(items))
        return {"items": items, "total": total, "warning": await self._describe_stoppages()}

    async def _item(self, post: Json, shown_before: Collection[str]) -> Json:
        """What became of a mention is looked up now, since that may have changed since X was read."""
        known = await inbox_rows.get(self._db, post["id"]) if "bot" in post or "status" in post else None
        note = known.explanation if known else None
        if "engagement" in post:
            note = f"{counted(post['engagement']['total'], 'engagement', 'engagements')}."
        text = " ".join((post["text"] or "(text no longer kept)").split())
        return {
            "author": post.get("username") or post["author"]["username"] or post["author"]["id"],
            "text": text if len(text) <= 140 else text[:139] + "…",
            "url": post["url"] or "",
            "consoleUrl": f"{self._console_path}/engagements/{known.post_id}" if known else None,
            "new": _digest(post) not in shown_before,
            "note": note,
        }


def as_text(briefing: Json) -> str:
    lines = []
    for section in briefing["sections"]:
        lines += ["", section["title"]]
        for item in section["items"]:
            lines.append(f"  {'*' if item['new'] else '-'} @{item['author']}: {item['text']}")
            lines.append(f"    {item['note'] + ' ' if item['note'] else ''}{item['url']}")
        if section["more"]:
            lines.append(f"  and {'' if section['moreIsExact'] else 'at least '}{section['more']:,} more")
        if section["note"]:
            lines.append(f"  {section['note']}")
    return "\n".join(lines[1:])


async def _result_or_error(source: Awaitable[Json]) -> Json:
    try:
        return await asyncio.wait_for(source, SOURCE_TIMEOUT_SECONDS)
    except EXPECTED as error:
        return {"error": str(as_failure(error))}


def _digest(post: Json) -> str:
    """A short hash is enough to recognise a post, and does not reveal which posts are bookmarked."""
    return hashlib.sha256(post["id"].encode()).hexdigest()[:6]


def _price_of_reading(reading: _Reading) -> Decimal:
    """What the same mentions and bookmarks would cost again. The feed pays only for posts that it does not have."""
    price = Decimal()
    for result in reading.paid_results.values():
        posts = result.get("mentions") or result.get("bookmarks") or []
        authors = {post["author"]["id"] for post in posts}
        price += x_cost("owned_read", len(posts)).usd + x_cost("user_read", len(authors)).usd
    return price
