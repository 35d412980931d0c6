"""What Scout has read, planned and scored, so that it never pays for the same thing twice."""

import hashlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import ColumnElement, delete, func, select, update
from sqlalchemy.dialects.postgresql import insert

from lastword.scout.rules import Candidate, Verdict
from lastword.scout.store.tables import scout_cursors, scout_interactions, scout_plans, scout_posts, scout_scores
from lastword.store.bulk import any_of
from lastword.store.database import Executor

_FIELDS = [scout_posts.c[name] for name in Candidate.__dataclass_fields__]
_KEPT = timedelta(days=30)


@dataclass(frozen=True, slots=True)
class Scored:
    post: Candidate
    verdict: Verdict


def _key(agenda: str) -> str:
    return hashlib.sha256(" ".join(agenda.split()).encode()).hexdigest()[:32]


async def plan(db: Executor, agenda: str) -> list[str]:
    return (await db.execute(select(scout_plans.c.queries).where(scout_plans.c.agenda == _key(agenda)))).scalar() or []


async def save_plan(db: Executor, agenda: str, queries: Sequence[str]) -> None:
    new = insert(scout_plans).values(agenda=_key(agenda), queries=list(queries))
    await db.execute(new.on_conflict_do_update(index_elements=["agenda"], set_={"queries": new.excluded.queries}))


async def cursor(db: Executor, query: str) -> dict[str, Any]:
    return (await db.execute(select(scout_cursors.c.cursor).where(scout_cursors.c.query == query))).scalar() or {}


async def save_page(db: Executor, query: str, found: Sequence[Candidate], after: dict[str, Any]) -> None:
    if found:
        new = insert(scout_posts).values(
            [asdict(post) | {"queries": [query]} for post in {p.id: p for p in found}.values()]
        )
        again = {
            "queries": scout_posts.c.queries + new.excluded.queries,
            "text": new.excluded.text,
            "author_id": new.excluded.author_id,
            "parent_author_id": new.excluded.parent_author_id,
            "read_at": func.now(),
        }
        await db.execute(new.on_conflict_do_update(index_elements=["id"], set_=again))
    moved = insert(scout_cursors).values(query=query, cursor=after)
    await db.execute(moved.on_conflict_do_update(index_elements=["query"], set_={"cursor": moved.excluded.cursor}))


async def found_by(db: Executor, query: str, since: datetime) -> list[Candidate]:
    c = scout_posts.c
    earlier = select(*_FIELDS).where(c.queries.contains([query]), c.created_at >= since, c.text.is_not(None))
    return [Candidate(*row) for row in await db.execute(earlier.order_by(c.created_at.desc(), c.id.desc()))]


async def post(db: Executor, post_id: str) -> Candidate | None:
    row = (await db.execute(select(*_FIELDS).where(scout_posts.c.id == post_id))).first()
    return Candidate(*row) if row else None


async def scores(db: Executor, agenda: str, ids: Collection[str]) -> dict[str, Scored]:
    c = scout_scores.c
    joined = select(c.verdict, *_FIELDS).where(
        c.agenda == _key(agenda), c.post_id.in_(ids), c.post_id == scout_posts.c.id
    )
    return {row.id: Scored(Candidate(*row[1:]), Verdict(**row.verdict)) for row in await db.execute(joined)}


async def save_scores(db: Executor, agenda: str, verdicts: Mapping[str, Verdict]) -> None:
    if verdicts:
        rows = [{"agenda": _key(agenda), "post_id": id_, "verdict": asdict(each)} for id_, each in verdicts.items()]
        await db.execute(insert(scout_scores).values(rows).on_conflict_do_nothing())


async def expire(db: Executor, retention: timedelta) -> None:
    c = scout_posts.c
    old = update(scout_posts).where(c.text.is_not(None), c.read_at < func.now() - retention)
    await _drop_summaries(db, list((await db.execute(old.values(text=None).returning(c.id))).scalars()))
    await erase(db, c.read_at < func.now() - _KEPT)


async def erase(db: Executor, which: ColumnElement[bool]) -> int:
    """The posts that `which` picks, and what was written about them."""
    gone = list((await db.execute(delete(scout_posts).where(which).returning(scout_posts.c.id))).scalars())
    await _drop_summaries(db, gone)
    if gone:
        await db.execute(delete(scout_scores).where(scout_scores.c.post_id == any_of("ids")), {"ids": gone})
    return len(gone)


async def _drop_summaries(db: Executor, ids: list[str]) -> None:
    """The model's words about a post may quote it. Its score stays."""
    for kept in (scout_scores, scout_interactions) if ids else ():
        blank = kept.c.verdict.concat({"summary": "", "intent": "", "reason": ""})
        await db.execute(update(kept).where(kept.c.post_id == any_of("ids")).values(verdict=blank), {"ids": ids})
