"""Loads the prompts. They are plain text: nothing in them is a placeholder."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from lastword.config.files import BadFile, FileVersion, read_text, shipped, version_of

MAX_PROMPT_BYTES = 100_000


@dataclass(frozen=True)
class Prompts:
    """`folder` overrides the shipped prompts file by file."""

    folder: Path | None = None

    def required(self, name: str) -> str:
        text = self.optional(name)
        if not text:
            raise BadFile(f"{self.path(name)} is empty. Write the prompt, or delete the file to use the shipped one.")
        return text

    def optional(self, name: str) -> str:
        path = self.path(name)
        return read_text(path, MAX_PROMPT_BYTES).strip() if path.exists() else ""

    def path(self, name: str) -> Path:
        own = [path for path in _list(self.folder) if path.name.lower() == name] if self.folder else []
        return own[-1] if own else shipped("prompts") / name

    def version(self) -> dict[Path, FileVersion]:
        """The result differs after any prompt is edited, added or removed."""
        versions = {}
        for path in [*_list(shipped("prompts")), *(_list(self.folder) if self.folder else [])]:
            # A file may go between the listing and this look at it, as an editor's working files do.
            with suppress(OSError):
                if path.suffix.lower() in (".md", ".txt"):
                    versions[path] = version_of(path.stat())
        return versions


def _list(folder: Path) -> list[Path]:
    try:
        return sorted(folder.iterdir())
    except OSError as error:
        raise BadFile(f"The prompts folder {folder} cannot be read: {error.strerror}.") from None
