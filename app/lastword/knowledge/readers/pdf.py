"""Reads a PDF page by page. A PDF does not mark raised or struck-out text, so that is told from where it is drawn."""

import ctypes
import threading
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from lastword.core.posts import storable
from lastword.knowledge.readers.sections import RAISED, Contents, Section, Unreadable

_MAX_PAGES, _MAX_CHARS = 1000, 2_000_000
_ONE_THREAD_AT_A_TIME = threading.Lock()  # PDFium is not thread-safe.
# Fonts give ligatures, joined Arabic letters and radicals in place of the plain letters. None of them is a figure.
_PLAIN_LETTERS = {
    code: unicodedata.normalize("NFKC", chr(code))
    for code in (*range(0x2F00, 0x2FD6), *range(0xFB00, 0xFE00), *range(0xFE70, 0xFEFD))
} | {0x02: "-", 0xFFFE: "-"}
_Box = tuple[float, float, float, float]


@dataclass(slots=True)
class _Run:
    """Characters of one size on one baseline."""

    first_char: int
    space_before: str
    text: str
    left: float
    right: float
    baseline: float
    height: float

    def touches(self, box: _Box) -> bool:
        left, bottom, right, top = box
        return left <= self.right and self.left <= right and bottom - self.height <= self.baseline <= top

    def is_raised_beside(self, other: "_Run") -> bool:
        gap, rise = max(self.left - other.right, other.left - self.right), self.baseline - other.baseline
        is_small = self.height < 0.9 * other.height or (len(self.text) <= 3 and self.height < 1.05 * other.height)
        return is_small and abs(gap) < other.height / 2 and 0.1 < rise / other.height < 0.75


def read(content: bytes) -> Contents:
    try:
        with _ONE_THREAD_AT_A_TIME, pdfium.PdfDocument(content) as document:
            pages = list(_pages(document))
    except pdfium.PdfiumError as error:
        if error.err_code == raw.FPDF_ERR_PASSWORD:
            raise Unreadable("It is protected by a password. Save a copy without one.") from None
        raise
    if not any(map(str.strip, pages)):
        raise Unreadable("It has no text, as a scan has none. Run it through text recognition first.")
    return Contents([Section((f"Page {number}",), text) for number, text in enumerate(pages, 1)])


def _pages(document: pdfium.PdfDocument) -> Iterator[str]:
    chars = 0
    for page in document:
        text = page.get_textpage()
        if (chars := chars + text.count_chars()) > _MAX_CHARS or len(document) > _MAX_PAGES:
            raise Unreadable(f"It is past the limit of {_MAX_PAGES:,} pages or {_MAX_CHARS:,} characters. Split it.")
        drawn = [each.get_bounds() for each in page.get_objects(max_depth=1) if each.type != raw.FPDF_PAGEOBJ_TEXT]
        runs, edges = _runs(text, [box for box in drawn if box[3] - box[1] < 3]), page.get_bbox()
        yield _join([run for run in runs if _is_seen(text, run, edges, drawn)])
        page.close()


def _runs(text: pdfium.PdfTextPage, lines: list[_Box]) -> list[_Run]:
    runs, space, x, y = list[_Run](), "", ctypes.c_double(), ctypes.c_double()
    for index in range(text.count_chars()):
        char = chr(raw.FPDFText_GetUnicode(text, index))
        if char.isspace():
            space += char
            continue
        left, bottom, right, top = text.get_charbox(index, loose=True)
        raw.FPDFText_GetCharOrigin(text, index, x, y)
        height, last = max(top - bottom, 0.1), runs[-1] if runs else None
        if last and not space and max(abs(last.baseline - y.value), abs(last.height - height)) < 0.1 * height:
            last.text, last.right = last.text + char, right
        else:
            runs.append(_Run(index, space, char, left, right, y.value, height))
        space = ""
    for run in runs:
        if any(_strikes(line, run) for line in lines):
            run.text = f"~~{run.text}~~"
    return runs


def _is_seen(text: pdfium.PdfTextPage, run: _Run, page: _Box, drawn: list[_Box]) -> bool:
    """White or invisible text counts only over a drawing or a picture, which is where a scan keeps its text."""
    red, green, blue, alpha = (ctypes.c_uint() for _ in range(4))
    raw.FPDFText_GetFillColor(text, run.first_char, red, green, blue, alpha)
    mode = raw.FPDFTextObj_GetTextRenderMode(raw.FPDFText_GetTextObject(text, run.first_char))
    has_ink = mode != raw.FPDF_TEXTRENDERMODE_INVISIBLE and min(red.value, green.value, blue.value) < 255
    return run.touches(page) and (has_ink or any(map(run.touches, drawn)))


def _strikes(line: _Box, run: _Run) -> bool:
    left, bottom, right, top = line
    is_through = 0.12 < ((bottom + top) / 2 - run.baseline) / run.height < 0.45
    return is_through and min(right, run.right) - max(left, run.left) > 0.7 * (run.right - run.left)


def _join(runs: list[_Run]) -> str:
    pieces = []
    for at, run in enumerate(runs):
        before, space = runs[max(at - 1, 0)], run.space_before
        beside_raised = run.is_raised_beside(before) or before.is_raised_beside(run)
        if beside_raised or (run.left > before.left and 0 < abs(run.baseline - before.baseline) < run.height * 0.6):
            # PDFium takes a step up or down within a line for a new line.
            space = " " if run.left - before.right > 0.15 * run.height else ""
        if at and not beside_raised and before.text[-1].isdecimal() and run.text[0].isdecimal():
            space = space or " "  # Digits of another size, such as small cents, are another figure.
        is_raised = any(map(run.is_raised_beside, runs[max(at - 1, 0) : at + 2]))
        pieces += [space, run.text.translate(RAISED) if is_raised else run.text]
    # PDFium gives a character outside the basic plane as two halves.
    text = "".join(pieces).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return unicodedata.normalize("NFC", storable(text.translate(_PLAIN_LETTERS)))
