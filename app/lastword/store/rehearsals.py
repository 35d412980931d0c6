"""The rehearsal's own tables. Nothing here is read by the live bot."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from decimal import Decimal
from typing import Any

from pydantic_core import to_jsonable_python
from sqlalchemy import ColumnElement, Text, cast, delete, func, select, update
from sqlalchemy.dialects.postgresql import ARRAY, JSONB, insert

from lastword.core.admission import AuthorRecord
from lastword.core.costs import Budget, Cost
from lastword.core.failures import Failure, OverBudget
from lastword.core.formatting import dollars
from lastword.core.health import Component
from lastword.core.posts import Absence, Post
from lastword.core.rehearsal import PastPost, Result, Selection, State
from lastword.store import ledger
from lastword.store.authorship import authorship
from lastword.store.database import Database, Executor, atomically
from lastword.store.leases import Lease
from lastword.store.sql import any_of, read_as
from lastword.store.tables import authors, rehearsal, rehearsal_posts, rehearsal_results

LEASE = Lease("rehearsal")
IS_ASKED_IN_CONSOLE = select(rehearsal.c.in_console & rehearsal.c.step.is_not(None)).scalar_subquery()
IS_UNDER_WAY = select(IS_ASKED_IN_CONSOLE | LEASE.is_held)

_p, _r = rehearsal_posts.c, rehearsal_results.c
_TEXT = _p.post["text"].astext
AUTHORSHIP = authorship(author_id=_p.author_id, handle=_p.handle, post_id=_p.id, text=_TEXT)


@dataclass
class RehearsalMeter:
    """Spends the agreed amount and no more. It stores no halt or health, so that it can never stop a reply."""

    db: Executor
    allowance: Decimal
    spent: Decimal = Decimal()
    _dearest: Decimal = field(default=Decimal(), init=False)

    async def permit(self, scopes: Sequence[str]) -> None:
        """A request's price is known only afterwards, so there must be room for the dearest one so far."""
        if self.spent + self._dearest > self.allowance:
            raise OverBudget(f"It stopped at the {dollars(self.allowance)} that was agreed.")

    async def report(self, component: Component, failure: Failure) -> None:
        return

    async def charge(self, costs: Sequence[Cost], worked: Component | None = None) -> None:
        costs = await ledger.without_repeats(self.db, costs)
        usd = sum((cost.usd for cost in costs), Decimal())
        self.spent, self._dearest = self.spent + usd, max(self._dearest, usd)
        counted = update(rehearsal).values(spent=rehearsal.c.spent + usd).cte("counted")
        lines = ledger.lines(Budget.REHEARSAL, map(ledger.Charge, costs))
        await self.db.execute(ledger.RECORD.add_cte(counted), {"lines": lines})


async def state(db: Executor) -> State:
    return read_as(State, (await db.execute(select(rehearsal))).mappings().one())


async def set_state(db: Executor, **values: Any) -> None:
    stored = {name: to_jsonable_python(v) if isinstance(v, Selection) else v for name, v in values.items()}
    await db.execute(update(rehearsal).values(stored))


async def save_posts(db: Executor, found: Iterable[PastPost], *, from_x: bool = True) -> None:
    """A post that is already here keeps its text, so that one that was erased stays erased."""
    rows = {
        each.post.id: {
            "id": each.post.id,
            "x_id": each.x_id,
            "author_id": each.post.author.id if from_x else None,
            "handle": each.post.author.handle,
            "post": to_jsonable_python(each.post),
            "addressed": each.addressed,
        }
        for each in found
    }
    new = insert(rehearsal_posts)
    seen_again = {"seen_at": func.now(), "addressed": _p.addressed | new.excluded.addressed}
    if rows:
        await db.execute(new.on_conflict_do_update(index_elements=["id"], set_=seen_again), list(rows.values()))


async def get_posts(db: Executor, ids: Collection[str]) -> dict[str, PastPost]:
    rows = await db.execute(select(_p.id, _p.post, _p.addressed).where(_p.id == any_of("ids")), {"ids": list(ids)})
    return {row.id: read_as(PastPost, row) for row in rows.mappings()}


async def own_replies(db: Executor, bot_id: str) -> dict[str, Post]:
    """What the account really answered, by the id of the post that it answered."""
    own = select(_p.post).where(_p.post["author"]["id"].astext == bot_id, _TEXT.is_not(None)).order_by(_p.id.desc())
    found = (read_as(PastPost, row).post for row in (await db.execute(own)).mappings())
    return {post.parent_id: post for post in found if post.parent_id}


async def author_record(db: Executor, author_id: str) -> AuthorRecord:
    """The lasting reasons that the live bot knows of to leave this author alone."""
    flags = select(authors.c.opted_out, authors.c.blocked, authors.c.automated).where(authors.c.id == author_id)
    if row := (await db.execute(flags)).first():
        return AuthorRecord(opted_out=row.opted_out, blocked=row.blocked, automated=bool(row.automated))
    return AuthorRecord()


async def save_result(
    db: Database, mention_id: str, run: int, shown: Sequence[Post], result: Result, other: Result | None
) -> None:
    """It is compared with `other`, or else with the last run's result. It is dropped if a post was erased meanwhile."""
    ids = sorted({post.id for post in shown if post.text is not None})
    values = {"run": run, "post_ids": sorted({mention_id, *ids}), "result": to_jsonable_python(result)}
    given = {"before": to_jsonable_python(other)} if other else {}
    new = insert(rehearsal_results).values(mention_id=mention_id, **values, **given)
    async with db.transaction() as tx:
        intact = select(_p.id).where(_p.id == any_of("ids"), _TEXT.is_not(None)).with_for_update(read=True)
        if len((await tx.execute(intact, {"ids": ids})).all()) == len(ids):
            again = values | (given or {"before": _r.result})
            await tx.execute(new.on_conflict_do_update(index_elements=["mention_id"], set_=again))


async def results(db: Executor, run: int) -> dict[str, tuple[Result, Result | None]]:
    """Each result of that run, with the one that it is compared with, by its mention's id."""
    rows = await db.execute(select(rehearsal_results).where(_r.run == run))
    return {r.mention_id: (read_as(Result, r.result), r.before and read_as(Result, r.before)) for r in rows}


async def count_results(db: Executor, run: int) -> int:
    return (await db.execute(select(func.count()).where(_r.run == run))).scalar_one()


async def delete_post(db: Executor, post_id: str) -> None:
    await _erase(db, (_p.id == post_id) | (_p.x_id == post_id), Absence.DELETED)


async def forget(db: Executor, post_ids: Collection[str]) -> None:
    await _erase(db, _p.id.in_(post_ids), Absence.FORGOTTEN)


async def expire(db: Executor, retention: timedelta) -> None:
    old = delete(rehearsal_posts).where(_p.seen_at < func.now() - retention)
    async with atomically(db) as tx:
        await _delete_results(tx, (await tx.execute(old.returning(_p.id))).scalars().all())


async def _erase(db: Executor, which: ColumnElement[bool], absence: Absence) -> None:
    """The row stays, so that the cap still counts the post and nothing buys it again."""
    blank = cast({"text": None, "attachments": [], "absence": absence}, JSONB)
    erased = update(rehearsal_posts).where(which).values(post=_p.post.concat(blank))
    await _delete_results(db, (await db.execute(erased.returning(_p.id))).scalars().all())


async def _delete_results(db: Executor, post_ids: Sequence[str]) -> None:
    if post_ids:
        await db.execute(delete(rehearsal_results).where(_r.post_ids.overlap(cast(post_ids, ARRAY(Text)))))
