"""Scored posts as the cards that clients show, and the lists of them that are kept across restarts."""

from collections.abc import Iterable

from lastword.core.formatting import Json, moment
from lastword.core.posts import post_url
from lastword.scout.rules import Assessment
from lastword.scout.store import interactions, lists, runs, searches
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


async def kept_lists(db: Database) -> list[Json]:
    """Newest first, less what the operator has marked since. A thread is shown only in the newest list that has it."""
    marks, kept = await interactions.marks(db), []
    shown: set[str] = set()
    for saved in await lists.newest_first(db):
        scored = await searches.scores(db, saved.agenda, set(saved.post_ids) - shown)
        shown.update(scored)
        kept.append(
            {
                "startedAt": moment(saved.started_at),
                "savedAt": moment(saved.saved_at),
                "agenda": saved.agenda,
                "queries": saved.queries,
                "threads": best_first(each for each in scored.values() if not marks.why_hidden(each.post)),
            }
        )
    return kept


async def verdict_shown(db: Database, post_id: str, agenda: str | None) -> Assessment | None:
    """A post has a verdict for each agenda. If `agenda` is not given, its card was in a list or in the latest run."""
    listed_under = [saved.agenda for saved in await lists.newest_first(db) if post_id in saved.post_ids]
    latest = await runs.progress(db) or {}
    return await searches.verdict(db, post_id, list(filter(None, [agenda, *listed_under, latest.get("agenda")])))
