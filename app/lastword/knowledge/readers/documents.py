"""Chooses a document's reader, and holds it to its limits."""

from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import PurePosixPath
from pkgutil import resolve_name

from lastword.core.passages import Passage
from lastword.knowledge.readers.sections import Contents, Unpublished, Unreadable
from lastword.knowledge.readers.splitting import split


@dataclass(frozen=True, slots=True)
class Reader:
    function: str
    """Its module is imported on first use, so that a service loads only the parsers that its documents need."""
    max_bytes: int


READERS = {
    **dict.fromkeys((".md", ".markdown"), Reader("markdown:read", 2_000_000)),
    ".mdx": Reader("markdown:read_mdx", 2_000_000),
    **dict.fromkeys((".txt", ".text"), Reader("text:read", 5_000_000)),
    ".rst": Reader("text:read_rst", 5_000_000),
    **dict.fromkeys((".html", ".htm"), Reader("web_page:read", 5_000_000)),
    **dict.fromkeys((".csv", ".tsv"), Reader("spreadsheet:read", 10_000_000)),
    ".pdf": Reader("pdf:read", 20_000_000),
    ".docx": Reader("word:read", 20_000_000),
}
UNKNOWN_FORMAT = "Only Markdown, text, HTML, PDF, Word (.docx) and CSV files are read."
MAX_FILE_BYTES = max(reader.max_bytes for reader in READERS.values())


@dataclass(frozen=True, slots=True)
class Document:
    passages: list[Passage]
    expires: date | None = None
    """The last day on which it holds."""
    first_day: date | None = None
    last_days: dict[Passage, date] = field(default_factory=dict)
    """For passages that expire by themselves, as a spreadsheet's rows may."""

    def passages_on(self, day: date) -> list[Passage]:
        """Raises `Unpublished` if there are none."""
        if self.expires and self.expires < day:
            raise Unpublished(f"It expired after {self.expires}.")
        if self.first_day and day < self.first_day:
            raise Unpublished(f"Its publishDate keeps it back until {self.first_day}.")
        if not (passages := [each for each in self.passages if self.last_days.get(each, day) >= day]):
            raise Unpublished("All its rows have expired." if self.passages else "It has no text.")
        return passages

    def changes_after(self, day: date) -> bool:
        last_days = filter(None, (self.expires, *self.last_days.values()))
        return day < (self.first_day or day) or any(day <= last for last in last_days)


def reader_for(name: str, size: int) -> Reader:
    """The ending of `name` chooses the format. Raises `Unreadable` if there is none, or if `size` is too large."""
    ending = PurePosixPath(name).suffix.lower()
    if not (reader := READERS.get(ending)):
        raise Unreadable(UNKNOWN_FORMAT)
    if size > reader.max_bytes:
        raise Unreadable(f"It is over {reader.max_bytes / 1e6:.0f} MB, the limit for a {ending} file. Split it.")
    return reader


def read_document(name: str, content: bytes, url: str | None = None) -> Document:
    """Raises `Unreadable`, and nothing else, for a document to leave out."""
    read = resolve_name(f"{__package__}.{reader_for(name, len(content)).function}")
    try:
        contents: Contents = read(content)
        document = Document([], contents.expires, contents.first_day)
        for section in contents.sections:
            passages = split(name, replace(section, url=section.url or url or contents.url))
            document.passages.extend(passages)
            if section.expires:
                document.last_days.update(dict.fromkeys(passages, section.expires))
        return document
    except Unreadable:
        raise
    except RecursionError:
        raise Unreadable("Its parts are nested too deeply to be read.") from None
    except Exception as error:  # Parsers raise errors of many kinds, and no file may stop the others.
        ending = PurePosixPath(name).suffix.lower()
        raise Unreadable(f"It is damaged, or is not a {ending} file ({type(error).__name__}).") from error
