"""Finds drafts that become stale while they are held or queued. The last check covers the moment of sending."""

from contextlib import suppress
from typing import Any

from sqlalchemy import ColumnElement, Text, bindparam, cast, func, select, update

from lastword.core.engagement import Engagement
from lastword.core.last_check import instead_of_sending
from lastword.core.staleness import Basis, Staleness
from lastword.core.states import Status
from lastword.knowledge.present import PresentFacts
from lastword.replies.settle import settle
from lastword.store import engagements, notices, tables
from lastword.store.corrections import HAS_BOTS_DRAFT
from lastword.store.database import Database
from lastword.store.engagements import EngagementChanged
from lastword.store.sql import fixed

_e, _n = tables.engagements.c, tables.notices.c
_unmarked = HAS_BOTS_DRAFT & _e.status.in_([fixed(Status.QUEUED), fixed(Status.HELD)]) & _e.stale.is_(None)
_BY_BASIS = select(_e.basis, func.array_agg(_e.post_id).label("post_ids")).where(_unmarked).group_by(_e.basis)


def _checksum(id_: ColumnElement[Any], version: ColumnElement[int], which: ColumnElement[bool]) -> ColumnElement[str]:
    total = select(func.sum(func.hashtextextended(func.concat_ws(fixed(" "), id_, version), fixed(0)))).where(which)
    return func.coalesce(cast(total.scalar_subquery(), Text), fixed(""))


_CHECKSUM = _checksum(_e.post_id, _e.version, _unmarked).concat(_checksum(_n.id, _n.version, notices.IS_OPEN))
"""It differs after any change to the unmarked drafts or to the open notices."""


class StaleDraftFinder:
    def __init__(self, db: Database, facts: PresentFacts) -> None:
        self._db, self._facts = db, facts
        self._checksum: str | None = None
        self._facts_revision: str | None = None

    @property
    def is_due(self) -> ColumnElement[bool]:
        """Whether the drafts, the notices or the facts have changed since the last complete run."""

        def last_checksum() -> str | None:
            return self._checksum if self._facts_revision == self._facts.revision else None

        return _CHECKSUM.is_distinct_from(bindparam(None, type_=Text, callable_=last_checksum))

    async def run(self) -> None:
        # The drafts are read before the notices and the facts, so that none is compared with an earlier state.
        checksum = await self._db.scalar(select(_CHECKSUM))
        groups = [(Basis(**row.basis), row.post_ids) for row in await self._db.execute(_BY_BASIS)]
        revision = self._facts.revision
        if groups:
            open_notices = await notices.open_notices(self._db)
            facts = await self._facts.known() if await self._facts.is_up_to_date() else None
            stale = [(basis, ids, why) for basis, ids in groups if (why := basis.why_stale(open_notices, facts))]
            for basis, post_ids, why in stale:
                for draft in (await engagements.by_id(self._db, post_ids)).values():
                    if draft.basis == basis and draft.has_bots_draft:
                        await self._deal_with(draft, why)
            if facts is None:
                return
        self._checksum, self._facts_revision = checksum, revision

    async def _deal_with(self, draft: Engagement, why: Staleness) -> None:
        """If the row changes meanwhile, so does the checksum, and the next run looks at it again."""
        if draft.status is Status.HELD and not draft.stale:
            as_read = update(tables.engagements).where(_e.post_id == draft.post_id, _e.version == draft.version)
            await self._db.execute(as_read.values(stale=why, version=_e.version + 1))
        elif draft.status is Status.QUEUED:
            with suppress(EngagementChanged):
                await settle(self._db, draft, instead_of_sending(draft, why))
