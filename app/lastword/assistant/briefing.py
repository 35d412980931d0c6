"""The briefing. Its sources are read concurrently with no model, and one that fails becomes a note in its section."""

import asyncio
from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from lastword.assistant.account_tools import AccountTools
from lastword.assistant.arguments import Limited, Recent
from lastword.assistant.bot_tools import BotTools
from lastword.assistant.failures import EXPECTED, as_failure
from lastword.assistant.feed_tools import FeedTools
from lastword.assistant.store import briefed, read_posts
from lastword.core.advice import advice_for
from lastword.core.costs import x_cost
from lastword.core.formatting import Json, counted, moment, shortened
from lastword.core.notices import MAX_OPEN
from lastword.store import inbox, inbox_rows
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
    """Whether every reading costs money. The feed pays only for posts that it does not have."""


@dataclass(frozen=True)
class _Reading:
    """What one briefing read. It is kept only in memory, since it holds bookmarks."""

    shown_before: dict[str, list[str]]
    at: datetime = field(default_factory=lambda: datetime.now(UTC))
    paid_results: dict[_Section, Json] = field(default_factory=dict)


class Briefings:
    def __init__(
        self,
        account: AccountTools,
        bot: BotTools,
        feed: FeedTools,
        describe_stoppages: Callable[[], Awaitable[str]],
        fresh_for: timedelta,
        further_account: str | None,
    ) -> None:
        self._db = bot.db
        self._bot = bot
        self._describe_stoppages = describe_stoppages
        self._fresh_for = min(fresh_for, _LONGEST_KEPT)
        self._further_account = further_account
        self._latest: _Reading | None = None
        self._reusing = asyncio.Lock()
        limited, recent = Limited(limit=_POSTS_READ), Recent.model_validate({"limit": _POSTS_READ})
        inbox_path = f"{bot.console_path}/?view=needs_you"
        self._sections = [
            _Section("Mentions", lambda: account.mentions(limited), "mentions", "No mentions.", _MENTIONS_ON_X),
            _Section("Bookmarks", lambda: account.bookmarks(limited), "bookmarks", "No bookmarks.", _BOOKMARKS_ON_X),
            _Section("Notable", lambda: feed.high_engagement(recent), "tweets", is_paid=False),
            _Section("Needs you", self._needs_you, "items", "Nothing needs you.", inbox_path, is_paid=False),
        ]

    async def gather(self) -> Json:
        reading = _Reading(await briefed.digests_by_section(self._db))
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
        sections = await asyncio.gather(*(self._section(section, reading) for section in self._sections))
        paid_for = [result[section.posts_field] for section, result in reading.paid_results.items()]
        authors = sum(len({post["author"]["id"] for post in posts}) for posts in paid_for)
        price = x_cost("owned_read", sum(map(len, paid_for))).usd + x_cost("user_read", authors).usd
        oldest = min(filter(None, (section["readAt"] for section in sections)), default=None)
        return {"sections": sections, "readAt": oldest, "refreshUsd": float(price)}

    async def _section(self, section: _Section, reading: _Reading) -> Json:
        """Its `readAt` is when its posts were read from X, or None if they were not."""
        result = await self._result(section, reading)
        # A post may have been erased since it was read.
        posts = await read_posts.record_and_filter(self._db, result.get(section.posts_field, []))
        before = set(reading.shown_before.get(section.title, []))
        shown = sorted(posts, key=lambda post: (not post.get("urgent"), _digest(post) in before))[:_ITEMS_SHOWN]
        if "error" not in result:
            # A post that was read and not shown is still new to the operator.
            seen = [_digest(post) for post in posts if post in shown or _digest(post) in before]
            await briefed.save(self._db, section.title, seen)
        total, most = (result["total"], _HOLDS_COUNTED) if "total" in result else (len(posts), _POSTS_READ)
        note = result.get("error") or result.get("warning")
        if not note and not posts:
            note = result.get("message", section.if_empty)
        return {
            "title": section.title,
            "items": [await self._item(post, before) for post in shown],
            "more": total - len(shown),
            "moreIsExact": total < most,
            "moreUrl": section.more_url,
            "note": note and advice_for(self._further_account, note),
            "readAt": result.get("syncedAt"),
        }

    async def _result(self, section: _Section, reading: _Reading) -> Json:
        if section in reading.paid_results:
            return reading.paid_results[section]
        try:
            result = await asyncio.wait_for(section.read(), SOURCE_TIMEOUT_SECONDS)
        except EXPECTED as error:
            return {"error": str(as_failure(error))}
        if section.is_paid:
            result = reading.paid_results[section] = result | {"syncedAt": moment(datetime.now(UTC))}
        return result

    async def _needs_you(self) -> Json:
        items = await self._bot.needs_operator(_HOLDS_READ)
        total = max(await inbox.count_matches(self._db, Filter(View.NEEDS_YOU), _HOLDS_COUNTED), len(items))
        notices = [
            f"Open notice: “{each['text']}”" for each in (await self._bot.notices(Limited(limit=MAX_OPEN)))["notices"]
        ]
        warnings = filter(None, [await self._describe_stoppages(), *notices])
        return {"items": items, "total": total, "warning": " ".join(warnings)}

    async def _item(self, post: Json, shown_before: Collection[str]) -> Json:
        """What became of a mention is looked up now, since that may have changed since X was read."""
        known = await inbox_rows.get(self._db, post["id"]) if "bot" in post or "status" in post else None
        note = known.explanation if known else None
        if "engagement" in post:
            note = f"{counted(post['engagement']['total'], 'engagement', 'engagements')}."
        text = " ".join((post["text"] or "(text no longer kept)").split())
        author = post.get("username") or post["author"]["username"] or post["author"]["id"]
        return {
            "author": None if known and not known.author else author,
            "text": shortened(text, 140),
            "url": post["url"] or "",
            "consoleUrl": f"{self._bot.console_path}/engagements/{known.post_id}" if known else None,
            "new": _digest(post) not in shown_before,
            "note": note,
        }


def as_text(briefing: Json) -> str:
    lines = []
    for section in briefing["sections"]:
        lines += ["", section["title"]]
        for item in section["items"]:
            who = f"@{item['author']}" if item["author"] else "You"
            lines.append(f"  {'*' if item['new'] else '-'} {who}: {item['text']}")
            lines.append(f"    {item['note'] + ' ' if item['note'] else ''}{item['url']}")
        if section["more"]:
            lines.append(f"  and {'' if section['moreIsExact'] else 'at least '}{section['more']:,} more")
        if section["note"]:
            lines.append(f"  {section['note']}")
    return "\n".join(lines[1:])


def _digest(post: Json) -> str:
    """Six characters are enough to recognise a post again, and too few to reveal which posts are bookmarked."""
    return read_posts.digest(post["id"])[:6]
