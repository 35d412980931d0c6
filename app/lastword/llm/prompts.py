"""Loads the prompts. They are plain text: nothing in them is a placeholder."""

from dataclasses import dataclass
from pathlib import Path

from lastword.config.files import BadFile, read_text, shipped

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
        own = sorted(path for path in self.folder.iterdir() if path.name.lower() == name) if self.folder else []
        return own[-1] if own else shipped("prompts") / name
