"""The briefing. Its sources are read concurrently with no model, and one that fails becomes a note in its section."""

import asyncio
import hashlib
from collections.abc import Awaitable
from dataclasses import dataclass

from lastword.assistant.account_tools import AccountTools
from lastword.assistant.arguments import Limited, Recent
from lastword.assistant.failures import EXPECTED, as_failure
from lastword.assistant.feed_tools import FeedTools
from lastword.assistant.stoppages import describe_stoppages
from lastword.assistant.store import briefed
from lastword.core.formatting import Json
from lastword.store.database import Database

SOURCE_TIMEOUT_SECONDS = 8
_ITEMS_READ = 10
_ITEMS_SHOWN = 3


@dataclass(frozen=True)
class _Section:
    title: str
    source: Awaitable[Json]
    posts_field: str
    """The field of the source's result that holds the posts."""
    if_empty: str = ""


async def gather(db: Database, account: AccountTools, feed: FeedTools) -> Json:
    async def needs_you() -> Json:
        return {"items": await account.needs_operator(_ITEMS_READ), "warning": await describe_stoppages(db)}

    limited = Limited(limit=_ITEMS_READ)
    sections = [
        _Section("Mentions", account.mentions(limited), "mentions", "No mentions."),
        _Section("Bookmarks", account.bookmarks(limited), "bookmarks", "No bookmarks."),
        _Section("Notable", feed.high_engagement(Recent.model_validate({"limit": _ITEMS_READ})), "tweets"),
        _Section("Needs you", needs_you(), "items", "Nothing needs you."),
    ]
    results = await asyncio.gather(*(_result_or_error(section.source) for section in sections))
    last_time = await briefed.digests_by_section(db)
    shown, this_time = [], {}
    for section, result in zip(sections, results, strict=True):
        posts, seen = result.get(section.posts_field, []), last_time.get(section.title, [])
        in_order = sorted(posts, key=lambda post: (not post.get("urgent"), _digest(post) in seen))
        items = [_item(post, _digest(post) not in seen) for post in in_order]
        note = result.get("error") or result.get("warning")
        if not note and not posts:
            note = result.get("message", section.if_empty)
        shown.append(
            {"title": section.title, "items": items[:_ITEMS_SHOWN], "more": len(items[_ITEMS_SHOWN:]), "note": note}
        )
        if "error" not in result:
            this_time[section.title] = [_digest(post) for post in posts]
    await briefed.save(db, this_time)
    return {"sections": shown}


def as_text(briefing: Json) -> str:
    lines = []
    for section in briefing["sections"]:
        lines += ["", section["title"]]
        for item in section["items"]:
            lines.append(f"  {'*' if item['new'] else '-'} @{item['author']}: {item['text']}")
            lines.append(f"    {item['note'] + ' ' if item['note'] else ''}{item['url']}")
        if section["more"]:
            lines.append(f"  and {section['more']} more")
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


def _item(post: Json, new: bool) -> Json:
    text, bot = " ".join((post["text"] or "(text no longer kept)").split()), post.get("bot")
    note = post.get("explanation") or (bot and f"Bot: {bot['reason'] or bot['status']}.".replace("_", " "))
    return {
        "author": post.get("username") or post["author"]["username"] or post["author"]["id"],
        "text": text if len(text) <= 140 else text[:139] + "…",
        "url": post["url"] or "",
        "new": new,
        "note": note or (f"{post['engagement']['total']:,} engagements." if "engagement" in post else None),
    }
