"""Cuts a document's sections into passages that are small enough to send."""

import re
from collections.abc import Iterator

from lastword.core.passages import Passage
from lastword.core.posts import storable
from lastword.knowledge.readers.sections import Section

MAX_PASSAGE_BYTES = 1000
"""Bytes, because they follow a model's tokens more closely than characters do in Chinese or Japanese."""
MAX_TABLE_HEADER_BYTES = 300
_MAX_HEADING_CHARS = 160
_UNTIDY_SPACE = re.compile(r"\s{2,}|[^\S\n ]")
_BREAKS = tuple(mark.encode() for mark in ("\n", ". ", "。", " "))
_ENDS_IN_A_TABLE = re.compile(
    rb"^(?P<header>\|.{1,%d}\n\|[-:| ]{3,150}\n)(?:\|.*\n)*\Z" % MAX_TABLE_HEADER_BYTES, re.MULTILINE
)


def split(file: str, section: Section) -> list[Passage]:
    heading = " ".join(storable(" > ".join(section.headings)).split())[-_MAX_HEADING_CHARS:]
    tidy = _UNTIDY_SPACE.sub(lambda space: "\n" if "\n" in space[0] else " ", section.text.strip())
    return [Passage(file, heading, text, section.url) for text in _pieces(tidy.encode())]


def _pieces(text: bytes) -> Iterator[str]:
    """A piece that starts within a table repeats its header, since a figure means nothing without its column."""
    start, header = 0, b""
    while start < len(text):
        end = _end_of_piece(text, start, start + MAX_PASSAGE_BYTES - len(header))
        piece = header + text[start:end]
        if words := piece.decode().strip():
            yield words
        table = _ENDS_IN_A_TABLE.search(piece) if text.startswith(b"|", end) else None
        start, header = end, table["header"] if table else b""


def _end_of_piece(text: bytes, start: int, limit: int) -> int:
    """Prefers the end of a line, then of a sentence, then of a word, and never cuts a character in two."""
    if limit >= len(text):
        return len(text)
    for mark in _BREAKS:
        if (found := text.rfind(mark, start + MAX_PASSAGE_BYTES // 3, limit)) >= 0:
            return found + len(mark)
    return start + len(text[start:limit].decode(errors="ignore").encode())
