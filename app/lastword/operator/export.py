"""Writes a filtered list as CSV, a page at a time."""

import csv
import io
from collections.abc import AsyncIterator, Iterable

from lastword.core.escaping import cell
from lastword.operator.json_views import item_json
from lastword.store import inbox
from lastword.store.database import Database

# A new column goes last, since a spreadsheet may read the others by position.
_COLUMNS = (
    "post_id",
    "url",
    "received_at",
    "author",
    "text",
    "status",
    "reason",
    "explanation",
    "draft",
    "reply_id",
    "posted_at",
    "kind",
    "topic",
    "language",
    "translation",
    "missing_fact",
)


def _lines(rows: Iterable[Iterable[str | bool | None]]) -> str:
    buffer = io.StringIO()
    csv.writer(buffer).writerows([each if isinstance(each, bool) else cell(each) for each in row] for row in rows)
    return buffer.getvalue()


async def as_csv(db: Database, wanted: inbox.Filter) -> AsyncIterator[str]:
    # Excel needs the byte order mark to read UTF-8.
    yield "\ufeff" + _lines([_COLUMNS])
    cursor = None
    while True:
        page = await inbox.page(db, wanted, cursor, 500)
        yield _lines([item[column] for column in _COLUMNS] for item in map(item_json, page.items))
        if (cursor := page.next) is None:
            return
