"""Scored posts as the cards that clients show, and the last list of them, which is kept across restarts."""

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
    """Cool threads come first, then those marked `priority`, then the lowest bait score, then the newest."""

    def rank(each: Scored) -> tuple[bool, bool, float, int]:
        verdict = each.verdict
        return not verdict.cool, verdict.engage != "priority", verdict.bait, -int(each.post.id)

    return [card(each) for each in sorted(scored, key=rank)]


async def save(db: Database, agenda: str, queries: Sequence[str], scored: Iterable[Scored]) -> None:
    await last_run.save_list(db, agenda, queries, [each.post.id for each in scored])


async def snapshot(db: Database) -> Json | None:
    """The last list, without the threads that were dismissed since and the authors who are now cooling down."""
    if not (saved := await last_run.saved_list(db)):
        return None
    scored = await searches.scores(db, saved.agenda, saved.post_ids)
    hidden, cooling = await interactions.hidden_post_ids(db), await interactions.handles_in_cooldown(db)
    shown = (s for s in scored.values() if s.post.id not in hidden and s.post.handle.lower() not in cooling)
    return {
        "savedAt": moment(saved.saved_at),
        "agenda": saved.agenda,
        "queries": saved.queries,
        "threads": best_first(shown),
    }
