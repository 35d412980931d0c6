"""Keeps a serious notice open for each open incident on the owner's status page. One process does it."""

import httpx
from pydantic import ValidationError
from sqlalchemy import func, select, update
from sqlalchemy.ext.asyncio import AsyncConnection

from lastword.core.advice import ConsoleLinks
from lastword.core.formatting import shortened
from lastword.core.health import Component
from lastword.core.incidents import IncidentList
from lastword.core.notices import DEFAULT_HOURS, MAX_CHARS, MAX_OPEN, duration
from lastword.knowledge.notices import STATUS_PAGE, edit_notice, end_notice, open_notice
from lastword.runtime.fetching import Down, download
from lastword.store import alerts, health
from lastword.store.database import Database
from lastword.store.leases import Lease
from lastword.store.notices import IS_OPEN
from lastword.store.tables import notices

LEASE = Lease("status page")
_MAX_BYTES = 5_000_000
_n = notices.c


class StatusPageReader:
    def __init__(self, db: Database, http: httpx.AsyncClient, url: str, console: ConsoleLinks, every: float) -> None:
        self._db, self._http, self._url, self._console, self._every = db, http, url, console, every

    async def read_if_due(self) -> None:
        await LEASE.run(self._db, self._read, every=self._every, retry=self._every)

    async def _read(self) -> None:
        try:
            incidents = (await self._fetch()).incidents
        except Down as fault:
            await health.mark_failed(self._db, Component.STATUS_PAGE, f"{fault} Check STATUS_PAGE_URL.")
            return
        async with self._db.transaction() as tx:
            await self._follow(tx, {each.id: shortened(each.summary, MAX_CHARS) for each in incidents if each.is_open})
            await health.mark_worked(tx, Component.STATUS_PAGE)

    async def _fetch(self) -> IncidentList:
        body = await download(self._http, self._url, _MAX_BYTES)
        try:
            return IncidentList.model_validate_json(body.decode("utf-8-sig", "replace"))
        except ValidationError:
            raise Down("Its answer is not a list of incidents, as Statuspage and incident.io give.") from None

    async def _follow(self, tx: AsyncConnection, texts: dict[str, str]) -> None:
        """`texts` has the text for each open incident, by its id."""
        ends_sooner = _n.ends_at < func.now() + duration(DEFAULT_HOURS)
        known = select(*_n["id", "incident_id", "incident_text", "ended_by_person"], ends_sooner.label("ends_sooner"))
        known = known.where(_n.incident_id.is_not(None), IS_OPEN | (_n.ended_by_person & _n.incident_id.in_(texts)))
        rows = (await tx.execute(known.with_for_update())).all()
        still_open = 0
        for notice in rows:
            text = texts.get(notice.incident_id)
            if text is None:
                await end_notice(tx, notice.id, actor=STATUS_PAGE)
            elif not notice.ended_by_person:
                # A person's wording stays until the incident itself changes, and so does a later end that they set.
                new_text = None if text == notice.incident_text else text
                hours = DEFAULT_HOURS if notice.ends_sooner else None
                await edit_notice(tx, notice.id, new_text, hours, actor=STATUS_PAGE)
                await _record(tx, notice.id, text)
                still_open += 1
        new = [incident_id for incident_id in texts if incident_id not in {row.incident_id for row in rows}]
        for incident_id in new[: MAX_OPEN - still_open]:
            opened = await open_notice(tx, texts[incident_id], serious=True, incident_id=incident_id)
            await _record(tx, opened.id, texts[incident_id])
            message = "Your status page shows an incident, so a serious notice has opened. A public post awaits you."
            await alerts.add(tx, f"notice {opened.id}", f"{message}\n{self._console.notices}", urgent=True)


async def _record(tx: AsyncConnection, notice_id: int, incident_text: str) -> None:
    await tx.execute(update(notices).where(_n.id == notice_id).values(incident_text=incident_text))
