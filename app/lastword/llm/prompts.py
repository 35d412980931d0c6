"""Decides which text of each prompt is in use. Prompts are plain text: nothing in them is a placeholder."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from pathlib import Path

from lastword.config.files import BadFile, read_text, shipped, version_of
from lastword.core.staleness import digest

MAX_PROMPT_BYTES = 100_000
OWNERS_FACTS = ("facts", "facts.md")
"""Neither ships. If one is found among the shipped prompts, the owner put it there for the first account."""


class Origin(StrEnum):
    CONSOLE = "console"
    FILE = "file"
    SHIPPED = "shipped"


@dataclass(frozen=True, slots=True)
class StoredPrompt:
    """One version in a prompt's history, which begins with the text that the first console edit replaced."""

    version: int
    text: str
    origin: Origin
    file_digest: str | None
    """The owner's file as it then was. None if they had none."""
    author: str | None
    saved_at: datetime


@dataclass(frozen=True)
class Prompts:
    """`folder` overrides the shipped prompts file by file. Between a file and a stored version, the later wins."""

    folder: Path | None = None
    stored: Mapping[str, StoredPrompt] = field(default_factory=dict)
    """The latest version of each prompt that has been edited in the console."""
    unsaved: Mapping[str, str] = field(default_factory=dict)
    """Text that is being tried out, which overrides everything."""
    is_further_account: bool = False

    def required(self, name: str) -> str:
        if text := self.optional(name):
            return text
        way_back = "" if name in {*self.stored, *self.unsaved} else ", or delete the file to use the shipped one"
        raise BadFile(f"{self.label(name)} is empty. Write the prompt{way_back}.")

    def optional(self, name: str) -> str:
        return self.text(name).strip()

    def text(self, name: str) -> str:
        """With its blank lines, so that line numbers are those of an editor."""
        if name in self.unsaved:
            return self.unsaved[name]
        if stored := self.stored_in_use(name):
            return stored.text
        path = self.path(name)
        return read_text(path, MAX_PROMPT_BYTES) if path.exists() else ""

    def stored_in_use(self, name: str) -> StoredPrompt | None:
        """The console's version, unless the owner's file has changed since that was saved.

        Contents are compared, because a deploy changes the time of every file.
        """
        stored = self.stored.get(name)
        return stored if stored and self.file_digest(name) in (None, stored.file_digest) else None

    def origin(self, name: str) -> Origin:
        if stored := self.stored_in_use(name):
            return stored.origin
        return Origin.FILE if self._own_file(name) else Origin.SHIPPED

    def file_digest(self, name: str) -> str | None:
        """An unreadable file also gets a digest, so that a console edit can replace it."""
        if not (path := self._own_file(name)):
            return None
        try:
            return digest(read_text(path, MAX_PROMPT_BYTES).strip())
        except BadFile:
            return "unreadable"

    def label(self, name: str) -> str:
        """What a message calls the text in use."""
        return name if name in self.unsaved or self.stored_in_use(name) else str(self.path(name))

    def path(self, name: str) -> Path:
        has_no_fallback = self.is_further_account and name in OWNERS_FACTS
        return self._own_file(name) or (self.folder if self.folder and has_no_fallback else shipped("prompts")) / name

    def version(self) -> dict[Path, object]:
        """The result differs after any prompt is edited, added or removed."""
        versions: dict[Path, object] = {Path("stored", name): each.version for name, each in self.stored.items()}
        for path in [*_list(shipped("prompts")), *(_list(self.folder) if self.folder else [])]:
            # A file may be deleted after it was listed, as an editor's working files are.
            with suppress(OSError):
                if path.suffix.lower() in (".md", ".txt"):
                    versions[path] = version_of(path.stat())
        return versions

    def _own_file(self, name: str) -> Path | None:
        own = [path for path in _list(self.folder) if path.name.lower() == name] if self.folder else []
        return own[-1] if own else None


def _list(folder: Path) -> list[Path]:
    try:
        return sorted(folder.iterdir())
    except OSError as error:
        raise BadFile(f"The prompts folder {folder} cannot be read: {error.strerror}.") from None
