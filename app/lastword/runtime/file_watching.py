"""Watches the prompts and the facts folder of a running process, and puts a broken edit in the status."""

import asyncio
from collections.abc import Callable
from typing import TypeVar

from sqlalchemy import ColumnElement, select

from lastword.config.files import BadFile
from lastword.config.reloading import FolderWatcher, Reloadable, halt_for
from lastword.config.settings import Settings
from lastword.core.failures import FILES
from lastword.core.health import Component
from lastword.knowledge.facts import Facts
from lastword.knowledge.stored_files import REVISION, changed_since
from lastword.knowledge.stored_prompts import prompts_in_use
from lastword.llm.prompts import Prompts
from lastword.store import health, suspensions
from lastword.store.database import Database
from lastword.store.suspensions import Side
from lastword.writing.prompt_editing import EDITABLE, record_file_edits

T = TypeVar("T")


class WatchedFiles:
    def __init__(self, settings: Settings, *, may_start_broken: bool = False) -> None:
        """With `may_start_broken`, a file that is broken at the start halts this account, and not the process."""
        self._may_start_broken = may_start_broken
        self._settings, self._prompts = settings, settings.prompts
        self._watcher = FolderWatcher("prompts", lambda: self._prompts.version())
        self._loading, self._revision = asyncio.Lock(), -1
        self._file_digests = self.from_prompts(lambda prompts: {name: prompts.file_digest(name) for name in EDITABLE})
        self._recorded_digests: dict[str, str | None] = {}
        self._facts: Facts | None = None
        self._reported: tuple[list[str], bool] | None = None

    def from_prompts(self, load: Callable[[Prompts], T]) -> Reloadable[T]:
        return self._watcher.watch(lambda: load(self._prompts), may_start_broken=self._may_start_broken)

    def prompt(self, name: str) -> Reloadable[str]:
        return self.from_prompts(lambda prompts: prompts.required(name))

    @property
    def stored_files_changed(self) -> ColumnElement[bool]:
        return changed_since(lambda: self._revision)

    async def read_stored(self, db: Database) -> None:
        async with self._loading:
            revision = (await db.execute(select(REVISION))).scalar_one()
            if (prompts := await prompts_in_use(self._settings, db)) != self._prompts:
                self._prompts = prompts
                await self._watcher.reload_if_edited(wait_for_saves=False)
            self._revision = revision

    async def read_prompts_folder(self, db: Database) -> None:
        """A process records each state of a file once, so two with different disks do not keep undoing each other."""
        async with self._loading:
            await self._watcher.reload_if_edited()
        digests = self._file_digests.last_good or {}
        if edited := [name for name, digest in digests.items() if digest != self._recorded_digests.get(name)]:
            await record_file_edits(self._settings, db, edited)
            self._recorded_digests = digests

    async def prompts_are_up_to_date(self, db: Database) -> bool:
        is_pending = not self._watcher.has_loaded_all or await db.holds(self.stored_files_changed)
        return not is_pending and await self._watcher.is_up_to_date()

    def watch_facts(self, db: Database) -> Facts:
        self._facts = Facts(self._settings, db)
        return self._facts

    async def check_facts(self) -> None:
        """The folder is only checked now. It is indexed later, so that mentions are taken in meanwhile."""
        assert self._facts, "they are being watched"
        try:
            await asyncio.to_thread(self._facts.folder.list)
        except BadFile:
            if not self._may_start_broken:
                raise
            await self._facts.read_folder()

    async def report(self, db: Database) -> None:
        """Writes only when the problems have changed, so that an idle process sends no statement."""
        problems = self._watcher.problems + (self._facts.problems if self._facts else [])
        is_usable = self._watcher.has_loaded_all and not (self._facts and self._facts.is_unusable)
        if (problems, is_usable) == self._reported:
            return
        async with db.transaction() as tx:
            if is_usable:
                await suspensions.lift(tx, FILES)
            else:
                await suspensions.put(tx, Side.REPLIES, Component.FILES, halt_for(*problems))
            if problems:
                outcome = "The last good version is still in use." if is_usable else "No good version is in use."
                await health.mark_failed(tx, Component.FILES, " ".join([*problems, outcome]))
            else:
                await health.mark_worked(tx, Component.FILES)
        self._reported = problems, is_usable
