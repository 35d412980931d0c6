"""What every reader gives: sections of plain text, or the reason that there are none."""

import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date

import webencodings

MAX_TEXT_CHARS = 10_000_000

# Raised and lowered digits are written as such, so that they cannot be read as part of the figure beside them.
RAISED = str.maketrans("0123456789+-−()", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁽⁾")
LOWERED = str.maketrans("0123456789+-−()", "₀₁₂₃₄₅₆₇₈₉₊₋₋₍₎")


class Unreadable(Exception):
    """The document is left out. The message says why, without the file's name."""


class Unpublished(Unreadable):
    """Its owner has withdrawn the document, so an earlier version must not stay in use, as it does for a broken one."""


@dataclass(frozen=True, slots=True)
class Heading:
    level: int
    text: str


@dataclass(frozen=True, slots=True)
class Section:
    headings: tuple[str, ...]
    """From the document's title down to this section's own heading."""
    text: str
    url: str | None = None
    expires: date | None = None


@dataclass(frozen=True, slots=True)
class Contents:
    sections: Iterable[Section]
    url: str | None = None
    expires: date | None = None
    first_day: date | None = None


def check_length(chars: int) -> None:
    """A small file can stand for much more text than it holds, as by repeating a long header in each row."""
    if chars > MAX_TEXT_CHARS:
        raise Unreadable(f"It has over {MAX_TEXT_CHARS:,} characters of text, which is the limit. Split it.")


def decode(content: bytes, encoding: str = "utf-8") -> str:
    """A byte order mark outranks `encoding`. Nothing is guessed, since a wrong guess would garble a price."""
    try:
        text, _ = webencodings.decode(content, encoding, "strict")
    except UnicodeError:
        raise Unreadable("It is not UTF-8 text. Save it as UTF-8.") from None
    if "\0" in text:
        raise Unreadable("It holds NUL characters, so it is not UTF-8 text. Save it as UTF-8.")
    return unicodedata.normalize("NFC", text.replace("\r\n", "\n").replace("\r", "\n").replace("\ufeff", ""))


def split_at_headings(title: str, parts: Iterable[Heading | str]) -> Iterator[Section]:
    """A heading with nothing under it is kept as text, since it may be the fact itself: "Closed on Sundays"."""
    headings, texts = {0: title}, list[str]()
    for part in (*parts, Heading(0, "")):
        if isinstance(part, str):
            texts.append(part)
            continue
        text, deepest = "".join(texts).strip(), max(headings)
        if not text and deepest and part.level <= deepest:
            text = headings[deepest]
        yield Section(tuple(dict.fromkeys(filter(None, headings.values()))), text)
        headings = {level: words for level, words in headings.items() if level < part.level}
        headings[part.level], texts = part.text, []
