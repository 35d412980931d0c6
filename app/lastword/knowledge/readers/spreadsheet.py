"""Reads a help desk's or a spreadsheet's export, with one section for each row."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from statistics import mode

from lastword.knowledge.readers.fields import URL_FIELDS, field_name, last_day, public_url, unpublished_mark
from lastword.knowledge.readers.html_text import text_of
from lastword.knowledge.readers.sections import MAX_TEXT_CHARS, Contents, Section, Unreadable, decode

MAX_ROWS = 20_000
csv.field_size_limit(MAX_TEXT_CHARS)

_HTML = re.compile(r"</|<br|<p>|<!--|&#?\w+;", re.IGNORECASE)
_DATE = re.compile(r"\b20\d\d|\d[-/.]\w+[-/.]\d")
_TITLES = ("question", "title", "article_title", "subject", "name")
_BODIES = ("answer", "body", "article_body", "content", "text", "description")
_NOT_SHOWN = {"id", "draft", "published", "author", "locale", "position", "promoted", "outdated", "slug", *URL_FIELDS}
_NOT_SHOWN |= {"vote_sum", "vote_count", "label_names", "comments", "comments_disabled"}


def read(content: bytes) -> Contents:
    return Contents(_sections(decode(content)))


def _sections(text: str) -> Iterator[Section]:
    rows = rows_of(text)
    opening = list(islice(rows, 20))
    if not opening:
        return
    start = _header_position([row for _, row in opening])
    header = opening[start][1]
    if len(header) == 2 and header[0].endswith(("?", "？")):
        header, start = ["question", "answer"], start - 1  # It is a list of questions with no header.
    for count, (line, row) in enumerate(chain(opening[start + 1 :], rows), 1):
        if count > MAX_ROWS:
            raise Unreadable(f"It has over {MAX_ROWS:,} rows, which is the limit. Split it.")
        fields = fields_of(header, line, row)
        if row != header and not unpublished_mark(fields):
            yield _section(header, row, fields)


def fields_of(header: list[str], line: int, row: list[str]) -> dict[str, str]:
    if any(row[len(header) :]):
        raise Unreadable(f"Line {line} has more cells than the header. Put quotes around a cell with a separator.")
    return dict(zip(map(field_name, header), row, strict=False))


def _section(header: list[str], row: list[str], fields: dict[str, str]) -> Section:
    title_column = next((name for name in _TITLES if fields.get(name)), None)
    body_column = next((name for name in _BODIES if name in fields), None)
    lines = []
    for label, value in zip(header, row, strict=False):
        name = field_name(label)
        if value and _is_shown(name, value) and not (body_column and name == title_column):
            lines.append(_shown(value) if name == body_column or not label else f"{label}: {_shown(value)}")
    title = _shown(fields[title_column]) if title_column else next(filter(None, row))
    # A cell with no date in it, such as "never" or "after 12 months", is only something to tell the customer.
    dates = {name: value for name, value in fields.items() if _DATE.search(value[:40])}
    return Section((title,), "\n".join(lines), public_url(fields), last_day(dates))


def _is_shown(column: str, value: str) -> bool:
    is_bookkeeping = column in _NOT_SHOWN or column.endswith(("_id", "_ids", "ed_at"))
    is_private = column.startswith(("internal", "private", "staff_note", "agent_note", "author_"))
    return not (is_bookkeeping or is_private or value.lower() in ("published", "publish"))


def _shown(cell: str) -> str:
    """A cell is taken for HTML only if it has an end tag, a break or an entity, so that "<5 kg" and "<name>" stay."""
    return text_of(cell) if _HTML.search(cell) else cell


def rows_of(text: str, delimiter: str | None = None) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not empty, with the number of its last line."""
    delimiter = delimiter or max("\t;,", key=lambda each: _regularity(text, each))
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        for row in reader:
            if any(cells := [cell.strip() for cell in row]):
                yield reader.line_num, cells
    except csv.Error as error:
        raise Unreadable(f"Its quotes do not match by line {reader.line_num}: {error}.") from None


def _regularity(text: str, delimiter: str) -> int:
    """The number of opening rows that it cuts into the same number of cells. A title row misleads `csv.Sniffer`."""
    rows = islice(csv.reader(io.StringIO(text[:500_000]), delimiter=delimiter, skipinitialspace=True), 50)
    return max(Counter(len(row) for row in rows if len(row) > 1).values(), default=0)


def _header_position(rows: list[list[str]]) -> int:
    """A title above the header fills few of the columns."""
    filled = [sum(map(bool, row)) for row in rows]
    usual = mode([count for count in filled if count > 1] or [1])
    named = (at for at, row in enumerate(rows) if len({*map(field_name, row)} & {*_TITLES, *_BODIES}) > 1)
    wide = (at for at, row in enumerate(rows) if filled[at] > 1 and filled[at] + (not row[0]) > usual * 2 / 3)
    return next(chain(named, wide), 0)
