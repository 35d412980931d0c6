"""Loads the operator's files again when they are edited, and keeps the last good version of a broken one."""

import asyncio
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Generic, TypeVar

import structlog

from lastword.config.files import BadFile
from lastword.core.failures import FILES, HaltCause, Halted

log = structlog.get_logger()

T = TypeVar("T")
Name = TypeVar("Name")

_MAX_READINGS_WAITED = 5


def halt_for(*problems: str) -> Halted:
    """For files that have been broken since the start, so that there is no good version to go on with."""
    return Halted(FILES, HaltCause.BAD_FILES, " ".join(problems))


class Reloadable(Generic[T]):
    """Something made from files. Reading `current` touches no file."""

    def __init__(self, load: Callable[[], T], *, may_start_broken: bool = False) -> None:
        self._load = load
        self.problem: str | None = None
        self.last_good = None if may_start_broken else load()
        if may_start_broken:
            self.reload()

    @property
    def current(self) -> T:
        if self.last_good is None:
            raise halt_for(str(self.problem))
        return self.last_good

    def reload(self) -> None:
        try:
            self.last_good, self.problem = self._load(), None
        except BadFile as error:
            self.problem = str(error)


class Edits(Generic[Name]):
    """Tells which files of a folder need loading. Each is judged alone, so that a busy one holds up no other."""

    def __init__(self, loaded: Mapping[Name, object]) -> None:
        self.loaded = dict(loaded)
        self._last_seen = loaded
        self._readings_waited: dict[Name, int] = {}

    def changed(self, versions: Mapping[Name, object]) -> list[Name]:
        return [name for name in versions.keys() | self.loaded.keys() if versions.get(name) != self.loaded.get(name)]

    def take_reading(self, versions: Mapping[Name, object]) -> list[Name]:
        """The changed files on which two readings in a row agree, so that none is read while an editor is saving it.

        A file that never rests is returned after a few readings.
        """
        before, self._last_seen = self._last_seen, versions
        self._readings_waited = {name: self._readings_waited.get(name, 0) + 1 for name in self.changed(versions)}
        return [
            name
            for name, waited in self._readings_waited.items()
            if versions.get(name) == before.get(name) or waited % _MAX_READINGS_WAITED == 0
        ]

    def mark_loaded(self, name: Name, version: object | None) -> None:
        self.loaded[name] = version
        if version is None:
            del self.loaded[name]


class FolderWatcher:
    """It polls, because mounted volumes and network drives often send no notice of a change."""

    def __init__(self, name: str, version: Callable[[], Mapping[Path, object]]) -> None:
        self.name, self._version = name, version
        self._edits = Edits(self._read_version())
        self._watched: list[Reloadable[Any]] = []

    def watch(self, load: Callable[[], T], *, may_start_broken: bool = False) -> Reloadable[T]:
        self._watched.append(reloadable := Reloadable(load, may_start_broken=may_start_broken))
        return reloadable

    @property
    def has_loaded_all(self) -> bool:
        return all(each.last_good is not None for each in self._watched)

    @property
    def problems(self) -> list[str]:
        return list(dict.fromkeys(each.problem for each in self._watched if each.problem))

    async def is_up_to_date(self) -> bool:
        return not self._edits.changed(await asyncio.to_thread(self._read_version))

    async def reload_if_edited(self, *, wait_for_saves: bool = True) -> None:
        versions = await asyncio.to_thread(self._read_version)
        edited = self._edits.take_reading(versions) if wait_for_saves else self._edits.changed(versions)
        if not edited:
            return
        for each in self._watched:
            await asyncio.to_thread(each.reload)
        for name in edited:
            self._edits.mark_loaded(name, versions.get(name))
        if self.problems:
            log.error("broken edit; the last good version stays in use", folder=self.name, problems=self.problems)
        else:
            log.info("edit loaded", folder=self.name)

    def _read_version(self) -> Mapping[Path, object]:
        try:
            return self._version()
        except BadFile as error:
            # A folder that has gone counts as an edit, which the reload then reports.
            return {Path(): str(error)}
