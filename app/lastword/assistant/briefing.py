"""What's new. The sources are gathered at once, in code, and one that fails costs a line."""

import asyncio
import hashlib
from collections.abc import Awaitable

from lastword.assistant.account import Account
from lastword.assistant.arguments import Limited, Recent
from lastword.assistant.failures import EXPECTED, as_failure
from lastword.assistant.following import Following
from lastword.assistant.store import briefed
from lastword.core.formatting import Json
from lastword.store.database import Database

PATIENCE = 8
_READ, _SHOWN = 10, 3


async def gather(db: Database, account: Account, following: Following) -> Json:
    async def needs_you() -> Json:
        return {"items": await account.needs_operator(_READ)}

    few = Limited(limit=_READ)
    sources: dict[str, tuple[Awaitable[Json], str, str]] = {
        "Mentions": (account.mentions(few), "mentions", "No mentions."),
        "Bookmarks": (account.bookmarks(few), "bookmarks", "No bookmarks."),
        "Notable": (following.high_engagement(Recent.model_validate({"limit": _READ})), "tweets", ""),
        "Needs you": (needs_you(), "items", "Nothing needs you."),
    }
    results = await asyncio.gather(*(_attempt(source) for source, _, _ in sources.values()))
    stored = await briefed.digests_by_section(db)
    sections = []
    for (title, (_, key, if_none)), result in zip(sources.items(), results, strict=True):
        posts, before = result.get(key, []), stored.get(title, [])
        items = sorted((_item(post, _digest(post) not in before) for post in posts), key=lambda item: not item["new"])
        note = result.get("error") or result.get("warning") or (None if posts else result.get("message", if_none))
        sections.append({"title": title, "items": items[:_SHOWN], "more": len(items[_SHOWN:]), "note": note})
        if "error" not in result:
            stored[title] = list(map(_digest, posts))
    await briefed.save(db, stored)
    return {"sections": sections}


def as_text(briefing: Json) -> str:
    lines = []
    for section in briefing["sections"]:
        lines += ["", section["title"]]
        for item in section["items"]:
            lines.append(f"  {'*' if item['new'] else '-'} @{item['author']}: {item['text']}")
            lines.append(f"    {item['note'] + ' ' if item['note'] else ''}{item['url']}")
        lines += [f"  and {section['more']} more"] if section["more"] else []
        lines += [f"  {section['note']}"] if section["note"] else []
    return "\n".join(lines[1:])


async def _attempt(source: Awaitable[Json]) -> Json:
    try:
        return await asyncio.wait_for(source, PATIENCE)
    except EXPECTED as error:
        return {"error": str(as_failure(error))}


def _digest(post: Json) -> str:
    """Enough to know a post again, without storing which ones are bookmarked."""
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
