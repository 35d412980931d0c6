"""The list of cards, which outlives a reload and a restart."""

import json
from collections.abc import Iterable, Sequence

from lastword.core.formatting import Json, moment
from lastword.core.posts import post_url
from lastword.scout.store import interactions, searches
from lastword.scout.store.searches import Scored
from lastword.store import state
from lastword.store.database import Database
from lastword.store.state import Key


def card(scored: Scored) -> Json:
    post, verdict = scored.post, scored.verdict
    return {
        "id": post.id,
        "author": f"@{post.handle}",
        "text": post.text,
        "url": post_url(post.id, post.handle),
        "createdAt": moment(post.created_at),
        "summary": verdict.summary,
        "baitScore": verdict.bait,
        "score": verdict.bait,
        "flags": verdict.flags,
        "intent": verdict.intent,
        "reason": verdict.reason,
        "engage": verdict.engage,
    }


def best_first(scored: Iterable[Scored]) -> list[Json]:
    return [
        card(each)
        for each in sorted(
            scored, key=lambda s: (not s.verdict.cool, s.verdict.engage != "priority", s.verdict.bait, -int(s.post.id))
        )
    ]


async def save(db: Database, agenda: str, queries: Sequence[str], scored: Iterable[Scored]) -> None:
    """Only ids, so that the text expires in one place."""
    await state.put(
        db, Key.SCOUT_LIST, json.dumps({"agenda": agenda, "queries": queries, "ids": [s.post.id for s in scored]})
    )


async def saved(db: Database) -> tuple[Json, dict[str, Scored]]:
    stored: Json = json.loads(await state.get(db, Key.SCOUT_LIST) or "{}")
    return stored, await searches.scores(db, stored["agenda"], stored["ids"]) if stored else {}


async def snapshot(db: Database) -> Json | None:
    """Less what has since been dismissed, and authors who are now cooling down."""
    stored, scored = await saved(db)
    dismissed, cooling = await interactions.hidden(db)
    shown = (s for s in scored.values() if s.post.id not in dismissed and s.post.handle.lower() not in cooling)
    when = moment(await state.changed_at(db, Key.SCOUT_LIST))
    return (
        {"savedAt": when, "agenda": stored["agenda"], "queries": stored["queries"], "threads": best_first(shown)}
        if stored
        else None
    )
