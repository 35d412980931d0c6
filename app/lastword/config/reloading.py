"""Loads the operator's files again when they are edited, and keeps the last good version of a broken one."""

import asyncio
from collections.abc import Callable
from typing import Any, Generic, TypeVar

import structlog

from lastword.config.files import BadFile

log = structlog.get_logger()

T = TypeVar("T")


class Reloadable(Generic[T]):
    """Something made from files. Reading `current` touches no file. The first load raises if a file is broken."""

    def __init__(self, load: Callable[[], T]) -> None:
        self._load = load
        self.current = load()
        self.problem: str | None = None

    def reload(self) -> None:
        try:
            self.current, self.problem = self._load(), None
        except BadFile as error:
            self.problem = str(error)


class FolderWatcher:
    """It polls, because mounted volumes and network drives often send no notice of a change."""

    def __init__(self, name: str, version: Callable[[], object]) -> None:
        """`version` returns a value that differs after any edit in the folder."""
        self.name, self._version = name, version
        self._loaded = self._last_seen = self._read_version()
        self._watched: list[Reloadable[Any]] = []

    def watch(self, load: Callable[[], T]) -> Reloadable[T]:
        self._watched.append(reloadable := Reloadable(load))
        return reloadable

    @property
    def problems(self) -> list[str]:
        return list(dict.fromkeys(each.problem for each in self._watched if each.problem))

    async def reload_if_edited(self) -> None:
        """Waits until two readings in a row agree, so that a file is not read while an editor is still saving it."""
        before, self._last_seen = self._last_seen, await asyncio.to_thread(self._read_version)
        if self._last_seen == self._loaded or self._last_seen != before:
            return
        self._loaded = self._last_seen
        for each in self._watched:
            await asyncio.to_thread(each.reload)
        if self.problems:
            log.error("broken edit; the last good version stays in use", folder=self.name, problems=self.problems)
        else:
            log.info("edit loaded", folder=self.name)

    def _read_version(self) -> object:
        try:
            return self._version()
        except BadFile as error:
            # A folder that has gone counts as an edit, which the reload then reports.
            return str(error)
