"""Updates the stored pages from the help sites. One process does it, at start and daily."""

import zlib
from collections.abc import Sequence

import httpx
from sqlalchemy import literal

from lastword.core.formatting import counted
from lastword.core.health import Component
from lastword.core.help_sites import HelpSite
from lastword.knowledge import stored_files
from lastword.knowledge.sites.crawl import Limits, Reading, crawl
from lastword.knowledge.stored_files import Kind, StoredFile
from lastword.store import health
from lastword.store.database import Database
from lastword.store.leases import Lease

LEASE = Lease("help sites")
IS_PENDING = LEASE.is_due | LEASE.is_held
_DAY = 24 * 3600
_RETRY_SECONDS = 3600


class SiteReader:
    def __init__(self, db: Database, sites: Sequence[HelpSite]) -> None:
        self._db, self._sites = db, sites

    async def read_if_due(self, *, now: bool = False) -> bool:
        """Returns whether this process read them. Even with `now`, it does not while another is reading."""
        readings: list[Reading] = []

        async def read_all() -> None:
            await self.remove_unwanted()
            async with httpx.AsyncClient() as http:
                readings.extend([await self._read(http, site) for site in self._sites])
            sites = await stored_files.listing(self._db, Kind.SITE)
            if problems := [f"{site.name}: {site.problem}" for site in sites if site.problem]:
                await health.mark_failed(self._db, Component.SITES, " ".join(problems))
            else:
                await health.mark_worked(self._db, Component.SITES)

        await LEASE.run(self._db, read_all, every=_DAY, retry=_RETRY_SECONDS, early_if=literal(now))
        if any(reading.failures or not reading.pages for reading in readings):
            await LEASE.set_due(self._db, _RETRY_SECONDS)
        return bool(readings) or not self._sites

    async def remove_unwanted(self) -> None:
        """Removes what the setting no longer covers, whether or not its site can be reached."""
        sites = await stored_files.listing(self._db, Kind.SITE)
        pages = await stored_files.listing(self._db, Kind.PAGE)
        old_sites = {file.name for file in sites} - {site.url for site in self._sites}
        old_pages = [file.name for file in pages if not any(_covers(site, file) for site in self._sites)]
        if old_sites or old_pages:
            async with stored_files.changing(self._db) as change:
                await change.remove(Kind.SITE, old_sites)
                await change.remove(Kind.PAGE, old_pages)
        if not self._sites:
            await health.mark_recovered(self._db, Component.SITES)

    async def _read(self, http: httpx.AsyncClient, site: HelpSite) -> Reading:
        stored = [file for file in await stored_files.listing(self._db, Kind.PAGE) if site.contains(file.name)]
        known = [file.name for file in stored if file.has_content]
        reading = await crawl(http, site, known, Limits())
        # A site under maintenance often shows one and the same notice at every address.
        if not reading.pages or (len(reading.pages) == 1 and len(known) > 2 and not reading.failures):
            reading.pages, kept = {}, set(known)
        else:
            gone = reading.left_out
            kept = {url for url in known if url in reading.failures or (reading.timed_out and url not in gone)}
            kept -= reading.pages.keys()
        reasons = {url: why for url, why in (reading.left_out | reading.failures).items() if site.contains(url)}
        async with stored_files.changing(self._db) as change:
            await change.remove(Kind.PAGE, {file.name for file in stored} - kept)
            for url, content in reading.pages.items():
                await change.save(Kind.PAGE, url, zlib.decompress(content))
            for url in reasons.keys() - kept - reading.pages.keys():
                await change.save(Kind.PAGE, url, None, problem=reasons[url])
            await change.save(Kind.SITE, site.url, None, problem=_problem(reading, len(kept)))
        return reading


def _covers(site: HelpSite, page: StoredFile) -> bool:
    """An excluded page may keep a row with no content, which gives the reason that it is left out."""
    return site.contains(page.name) and not (page.has_content and site.excludes(page.name))


def _problem(reading: Reading, kept: int) -> str | None:
    sentences = []
    if reading.failures:
        url, why = next(iter(reading.failures.items()))
        sentences.append(f"{counted(len(reading.failures), 'request', 'requests')} failed, such as {url}: {why}")
    elif not reading.pages:
        sentences.append("The site seems to be empty.")
        sentences += [f"{url}: {why}" for url, why in list(reading.left_out.items())[:1]]
    if reading.limit_reached:
        sentences.append(f"Reading stopped at the limit of {reading.limit_reached}. Name a narrower path.")
    if kept:
        sentences.append(f"The last good version of {counted(kept, 'page', 'pages')} is still in use.")
    return " ".join(sentences) or None
