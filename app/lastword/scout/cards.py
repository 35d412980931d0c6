"""The list of cards, which outlives a reload and a restart."""

from collections.abc import Iterable, Sequence

from lastword.core.formatting import Json, moment
from lastword.core.posts import post_url
from lastword.scout.store import interactions, last_run, searches
from lastword.scout.store.searches import Scored
from lastword.store.database import Database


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
    await last_run.save_list(db, agenda, queries, [each.post.id for each in scored])


async def snapshot(db: Database) -> Json | None:
    """The last list, without the threads that were dismissed since and the authors who are now cooling down."""
    if not (saved := await last_run.saved_list(db)):
        return None
    scored = await searches.scores(db, saved.agenda, saved.post_ids)
    dismissed, cooling = await interactions.hidden(db)
    shown = (s for s in scored.values() if s.post.id not in dismissed and s.post.handle.lower() not in cooling)
    return {
        "savedAt": moment(saved.saved_at),
        "agenda": saved.agenda,
        "queries": saved.queries,
        "threads": best_first(shown),
    }
