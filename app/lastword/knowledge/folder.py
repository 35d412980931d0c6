"""Lists and reads the files of the facts folder."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from lastword.config.files import BadFile, FileVersion, version_of
from lastword.core.posts import storable
from lastword.knowledge.readers.documents import MAX_FILE_BYTES, READERS, UNKNOWN_FORMAT, Document, read_document
from lastword.knowledge.readers.sections import Unreadable
from lastword.llm.prompts import Prompts

MAX_FOLDER_BYTES = 50_000_000


@dataclass(frozen=True)
class Listing:
    """What the folder holds, by each file's path within it."""

    documents: dict[str, FileVersion] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Folder:
    _facts_dir: Path | None
    _prompts: Prompts

    @property
    def path(self) -> Path:
        """With PROMPTS_DIR set, the default is its `facts` folder, even if that has not been made yet."""
        if self._facts_dir:
            return self._facts_dir
        found = self._prompts.path("facts")
        return self._prompts.folder / "facts" if self._prompts.folder and not found.exists() else found

    def list(self) -> Listing:
        root = self.path
        listing = _list_folder(root) if self._facts_dir or root.exists() else Listing()
        if (size := sum(version.size for version in listing.documents.values())) > MAX_FOLDER_BYTES:
            raise BadFile(
                f"The documents in {root} come to {size / 1e6:,.1f} MB, and the limit is "
                f"{MAX_FOLDER_BYTES / 1e6:.0f} MB. Take some out, or point FACTS_DIR at a smaller folder."
            )
        return listing

    def read(self, file: str) -> Document:
        try:
            return read_document(file, (self.path / file).read_bytes())
        except OSError as error:
            raise Unreadable(f"It cannot be read: {error.strerror}.") from None


def _list_folder(root: Path) -> Listing:
    listing, unvisited = Listing(), [""]
    while unvisited:
        within = unvisited.pop()
        try:
            entries = list(os.scandir(root / within))
        except OSError as error:
            if not within:
                raise BadFile(f"The facts folder {root} cannot be read: {error.strerror}.") from None
            listing.left_out[within] = f"It cannot be read: {error.strerror}."
            continue
        for entry in entries:
            file = within + entry.name
            if reason := _why_left_out(entry):
                listing.left_out[storable(file)] = reason
            elif entry.is_dir():
                unvisited.append(f"{file}/")
            else:
                listing.documents[file] = version_of(entry.stat())
    return listing


def _why_left_out(entry: os.DirEntry[str]) -> str | None:
    if entry.name.startswith((".", "~$", "__MACOSX")):
        return "It is hidden, or is a program's working file."
    if entry.name != storable(entry.name):
        return "Its name is not UTF-8. Rename it."
    try:
        size = entry.stat().st_size
    except OSError as error:
        return f"It cannot be read: {error.strerror}."
    if entry.is_dir():
        return "It is a link to a folder, and those are not followed." if entry.is_symlink() else None
    if not (entry.is_file() and entry.name.lower().endswith(tuple(READERS))):
        return UNKNOWN_FORMAT
    return f"It is over the limit of {MAX_FILE_BYTES / 1e6:.0f} MB." if size > MAX_FILE_BYTES else None
