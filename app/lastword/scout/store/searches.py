"""What Scout has read, planned and scored, so that it never pays for the same thing twice."""

import hashlib
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import func, select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.ext.asyncio import AsyncConnection

from lastword.scout.rules import Assessment, Candidate
from lastword.scout.store.tables import scout_cursors, scout_plans, scout_posts, scout_scores
from lastword.store.database import Executor
from lastword.store.sql import read_as, upsert


@dataclass(frozen=True, slots=True)
class Scored:
    post: Candidate
    verdict: Assessment


def _digest(agenda: str) -> str:
    return hashlib.sha256(" ".join(agenda.split()).encode()).hexdigest()[:32]


async def plan(db: Executor, agenda: str) -> list[str]:
    saved = await db.execute(select(scout_plans.c.queries).where(scout_plans.c.agenda == _digest(agenda)))
    return saved.scalar() or []


async def save_plan(db: Executor, agenda: str, queries: Sequence[str]) -> None:
    await db.execute(upsert(scout_plans, agenda=_digest(agenda), queries=list(queries)))


async def cursor(db: Executor, query: str) -> dict[str, Any]:
    return (await db.execute(select(scout_cursors.c.cursor).where(scout_cursors.c.query == query))).scalar() or {}


async def save_page(db: Executor, query: str, found: Sequence[Candidate], after: dict[str, Any]) -> None:
    if found:
        rows = {post.id: asdict(post) | {"queries": [query]} for post in found}
        new = insert(scout_posts).values(list(rows.values()))
        refreshed = {
            "queries": scout_posts.c.queries + new.excluded.queries,
            "text": new.excluded.text,
            "author_id": new.excluded.author_id,
            "parent_author_id": new.excluded.parent_author_id,
            "read_at": func.now(),
        }
        await db.execute(new.on_conflict_do_update(index_elements=["id"], set_=refreshed))
    await db.execute(upsert(scout_cursors, query=query, cursor=after))


async def found_by(db: Executor, query: str, since: datetime) -> list[Candidate]:
    """The posts that earlier runs stored for this query."""
    c = scout_posts.c
    earlier = select(scout_posts).where(c.queries.contains([query]), c.created_at >= since, c.text.is_not(None))
    rows = await db.execute(earlier.order_by(c.created_at.desc(), c.id.desc()))
    return [read_as(Candidate, row) for row in rows.mappings()]


async def post(db: Executor, post_id: str) -> Candidate | None:
    row = (await db.execute(select(scout_posts).where(scout_posts.c.id == post_id))).mappings().first()
    return read_as(Candidate, row) if row else None


async def still_stored(db: Executor, posts: Sequence[Candidate]) -> list[Candidate]:
    """These posts as they are stored now, in the same order, less any whose text has been erased."""
    c = scout_posts.c
    rows = await db.execute(select(scout_posts).where(c.id.in_([post.id for post in posts]), c.text.is_not(None)))
    stored = {row["id"]: read_as(Candidate, row) for row in rows.mappings()}
    return [stored[post.id] for post in posts if post.id in stored]


async def scores(db: Executor, agenda: str, ids: Collection[str]) -> dict[str, Scored]:
    c = scout_scores.c
    joined = select(c.verdict, scout_posts).where(
        c.agenda == _digest(agenda), c.post_id.in_(ids), c.post_id == scout_posts.c.id
    )
    rows = (await db.execute(joined)).mappings()
    return {row["id"]: Scored(read_as(Candidate, row), Assessment(**row["verdict"])) for row in rows}


async def verdict(db: Executor, post_id: str, agendas: Sequence[str]) -> Assessment | None:
    """The post's verdict under the first of `agendas` that has one, or failing that under any agenda."""
    rows = await db.execute(select(scout_scores).where(scout_scores.c.post_id == post_id))
    by_agenda = {row.agenda: Assessment(**row.verdict) for row in rows}
    return next((by_agenda[key] for key in [*map(_digest, agendas), *by_agenda] if key in by_agenda), None)


async def save_scores(tx: AsyncConnection, agenda: str, scored: Sequence[Scored]) -> list[Scored]:
    """Returns those that it saved. A verdict may quote a post or its parent, so it is dropped if either was erased."""
    c = scout_posts.c
    with_text = select(c.id, c.parent_id).where(c.id.in_([each.post.id for each in scored]), c.text.is_not(None))
    stored = {(row.id, row.parent_id) for row in await tx.execute(with_text.with_for_update(read=True))}
    kept = [each for each in scored if (each.post.id, each.post.parent_id) in stored]
    rows = [{"agenda": _digest(agenda), "post_id": each.post.id, "verdict": asdict(each.verdict)} for each in kept]
    if rows:
        await tx.execute(insert(scout_scores).values(rows).on_conflict_do_nothing())
    return kept
