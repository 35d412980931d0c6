"""Keeps one search in step with the facts folder and the stored files."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from functools import partial
from time import monotonic

import structlog
from sqlalchemy import ColumnElement, select

from lastword.config.files import BadFile
from lastword.config.reloading import Edits, halt_for
from lastword.config.settings import Settings
from lastword.core.costs import Budget, Meter
from lastword.core.formatting import Json
from lastword.core.passages import Passage
from lastword.knowledge import stored_files
from lastword.knowledge.answers import read_answer
from lastword.knowledge.folder import Folder, Listing
from lastword.knowledge.readers.documents import Document, read_document
from lastword.knowledge.readers.sections import Unpublished, Unreadable
from lastword.knowledge.search.searcher import Searcher
from lastword.knowledge.sites.pages import read_page
from lastword.knowledge.sites.refresh import IS_PENDING
from lastword.knowledge.stored_files import REVISION, Kind, StoredFile, changed_since
from lastword.store.database import Database
from lastword.store.meter import StoredMeter
from lastword.store.vectors import StoredVectors

log = structlog.get_logger()

_READERS = {Kind.ANSWER: read_answer, Kind.PAGE: read_page, Kind.UPLOAD: read_document}
_NEW_SITE_SECONDS = 60


@dataclass(slots=True)
class _State:
    read_at: datetime | None = None
    why_unused: str | None = None
    why_unreadable: str | None = None
    """Whatever was last read of the document stays in use."""
    dated: Document | None = None
    """The document is kept here if a later day will change its passages."""


@dataclass(frozen=True, slots=True)
class ListedDocument:
    name: str
    passages: int
    read_at: datetime | None
    problem: str | None
    upload_version: int | None


class Facts:
    def __init__(self, settings: Settings, db: Database | None = None) -> None:
        """With `db`, the first search also waits for the stored files."""
        self.folder = Folder(settings.facts_dir, settings.prompts)
        self.searcher = Searcher(settings.embeddings)
        self._zone, self._db = settings.owner_zone, db
        self._today = datetime.now(self._zone).date()
        self._states: dict[str, _State] = {}
        self._indexing = asyncio.Lock()
        self._listing: Listing | None = None
        self._edits = Edits[str]({})
        self._folder_problem: str | None = None
        self.is_unusable = False
        """Whether every reading of the folder so far has failed."""
        self._stored: dict[str, StoredFile] = {}
        self._revision = -1
        self.sites: list[StoredFile] = []
        self._wanted_sites = [site.url for site in settings.facts_urls]
        self._new_sites = set(self._wanted_sites)

    @property
    def passages_by_file(self) -> dict[str, int]:
        return dict(sorted(self.searcher.passages_by_file.items()))

    @property
    def left_out(self) -> dict[str, str]:
        """The reason for each file that is not indexed as it now stands."""
        problems = {name: why for name, each in self._states.items() if (why := each.why_unreadable or each.why_unused)}
        return dict(sorted((problems | (self._listing.left_out if self._listing else {})).items()))

    @property
    def documents(self) -> list[ListedDocument]:
        """Every upload, file in the folder and site page, whether or not it is in use. Uploads come first."""
        passages, problems, listed = self.passages_by_file, self.left_out, []
        for name in passages.keys() | problems.keys():
            stored = self._stored.get(name)
            if not (stored and stored.kind is Kind.ANSWER):
                read_at = stored.saved_at if stored else self._states.get(name, _State()).read_at
                version = stored.version if stored and stored.kind is Kind.UPLOAD else None
                listed.append(ListedDocument(name, passages.get(name, 0), read_at, problems.get(name), version))
        return sorted(listed, key=lambda each: (each.upload_version is None, each.name))

    @property
    def problems(self) -> list[str]:
        """The edits in the folder that could not be loaded, so that an earlier version is still in use."""
        if self._folder_problem:
            return [self._folder_problem]
        broken = {name: why for name, state in self._states.items() if (why := state.why_unreadable)}
        in_use = sorted(
            name for name in broken if name in self._edits.loaded and name in self.searcher.passages_by_file
        )
        return [f"{self.folder.path / name}: {broken[name]}" for name in in_use[:3]]

    @property
    def overview(self) -> Json:
        """As `lastword facts --json` and the API give it."""
        unread = "It has not been read yet. Run `lastword facts --refresh`, or start `lastword serve`."
        sites: Json = {url: {"url": url, "read_at": None, "problem": unread} for url in self._wanted_sites}
        for site in self.sites:
            sites[site.name] = {"url": site.name, "read_at": site.saved_at.isoformat(), "problem": site.problem}
        return {
            "folder": str(self.folder.path),
            "indexed": [{"file": file, "passages": count} for file, count in self.passages_by_file.items()],
            "left_out": [{"file": file, "reason": reason} for file, reason in self.left_out.items()],
            "sites": list(sites.values()),
            "meaning": self.searcher.progress and asdict(self.searcher.progress),
        }

    @property
    def has_read_folder(self) -> bool:
        return self._listing is not None

    @property
    def stored_files_changed(self) -> ColumnElement[bool]:
        return changed_since(lambda: self._revision)

    async def search(self, meter: Meter, text: str, earlier: Sequence[str] = ()) -> list[Passage]:
        """It waits for the first indexing, so that no mention is answered as if there were no documents."""
        await self.require_documents()
        if self._db and self._new_sites:
            await self._wait_for_new_sites(self._db)
        return await self.searcher.search(meter, text, earlier)

    async def _wait_for_new_sites(self, db: Database) -> None:
        """A site that has never been read has no stored pages to answer from. A slow one is waited for only once."""
        deadline = monotonic() + _NEW_SITE_SECONDS
        while self._new_sites and monotonic() < deadline and await db.holds(IS_PENDING):
            await asyncio.sleep(0.5)
        await self.read_stored(db)
        self._new_sites.clear()

    async def embed_missing(self, db: Database) -> None:
        await self.finish_first_reading()
        await self.searcher.embed_missing(StoredMeter(db, Budget.OVERHEAD), StoredVectors(db))

    async def prune_vectors(self, db: Database) -> None:
        await self.require_documents()
        await self.searcher.prune(StoredVectors(db))

    async def require_documents(self) -> None:
        """Raises if the folder has never been readable, so that it is not mistaken for an empty one."""
        await self.finish_first_reading()
        if self.is_unusable:
            raise halt_for(*self.problems)

    async def finish_first_reading(self) -> None:
        if not self.has_read_folder:
            await self.read_folder()
        if self._db and self._revision < 0:
            await self.read_stored(self._db)

    async def is_up_to_date(self) -> bool:
        """Whether the search holds the folder and the stored files as they are at this moment."""
        if self.is_unusable or not self.has_read_folder:
            return False
        if self._db and await self._db.holds(self.stored_files_changed):
            return False
        try:
            return not self._edits.changed((await asyncio.to_thread(self.folder.list)).documents)
        except BadFile:
            # The last good version stays in use, if there is one.
            return bool(self._edits.loaded)

    async def read_folder(self, *, wait_for_saves: bool = False) -> None:
        """Reads the files that have changed, and applies their dates. An unusable folder stays as it was."""
        async with self._indexing:
            await self._follow_the_date()
            try:
                listing = await asyncio.to_thread(self.folder.list)
            except BadFile as error:
                self.is_unusable |= not self.has_read_folder
                self._listing, self._folder_problem = self._listing or Listing(), str(error)
                return
            edits, at_once = self._edits, self.is_unusable or not (wait_for_saves and self.has_read_folder)
            names = edits.changed(listing.documents) if at_once else edits.take_reading(listing.documents)
            for name in sorted(names):
                if name in listing.documents:
                    await self._index(name, partial(self.folder.read, name))
                else:
                    await self._leave_out(name)
                edits.mark_loaded(name, listing.documents.get(name))
            if names:
                await asyncio.to_thread(self.searcher.commit)
                if wait_for_saves:
                    log.info("facts loaded", changed=len(names), problems=self.problems)
            self._listing, self._folder_problem, self.is_unusable = listing, None, False

    async def read_stored(self, db: Database) -> None:
        async with self._indexing:
            if (revision := (await db.execute(select(REVISION))).scalar_one()) == self._revision:
                return
            listed = await stored_files.listing(db, Kind.SITE, *_READERS)
            files = {file.name: file for file in listed if file.kind is not Kind.SITE}
            for name, file in files.items():
                if file == self._stored.get(name):
                    continue
                if not file.has_content:
                    await self._leave_out(name, file.problem)
                # If it has been replaced since the listing, the revision has risen and the next reading gets it.
                elif content := await stored_files.content_of(db, file):
                    await self._index(name, partial(_READERS[file.kind], name, content))
                self._stored[name] = file
            for name in self._stored.keys() - files.keys():
                await self._leave_out(name)
                del self._stored[name]
            await asyncio.to_thread(self.searcher.commit)
            self.sites, self._revision = [file for file in listed if file.kind is Kind.SITE], revision
            self._new_sites -= {site.name for site in self.sites}

    async def _index(self, name: str, read: Callable[[], Document]) -> None:
        try:
            document = await asyncio.to_thread(read)
        except Unpublished as error:
            await self._leave_out(name, str(error))
        except Unreadable as error:
            self._states.setdefault(name, _State()).why_unreadable = str(error)
        else:
            self._states[name] = _State(read_at=datetime.now(UTC))
            await self._use(name, document)

    async def _use(self, name: str, document: Document) -> None:
        state = self._states[name]
        state.dated = document if document.changes_after(self._today) else None
        try:
            passages, state.why_unused = document.passages_on(self._today), None
        except Unpublished as error:
            passages, state.why_unused = [], str(error)
        await asyncio.to_thread(self.searcher.replace, name, passages)

    async def _leave_out(self, name: str, reason: str | None = None) -> None:
        await asyncio.to_thread(self.searcher.replace, name, [])
        self._states[name] = _State(why_unused=reason)

    async def _follow_the_date(self) -> None:
        if (today := datetime.now(self._zone).date()) != self._today:
            self._today = today
            if dated := {name: state.dated for name, state in self._states.items() if state.dated}:
                for name, document in dated.items():
                    await self._use(name, document)
                await asyncio.to_thread(self.searcher.commit)


async def read_facts(settings: Settings) -> Facts:
    """For commands, which index the folder before they go on. Raises if it cannot be used."""
    facts = Facts(settings)
    await facts.read_folder()
    if facts.problems:
        raise BadFile(*facts.problems)
    return facts
