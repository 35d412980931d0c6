"""A list of mentions: its filters, as they come from a URL or a command line, and its export as CSV."""

import csv
import io
import re
from collections.abc import AsyncIterator, Iterable, Mapping
from datetime import UTC, date, datetime
from typing import Annotated, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from lastword.core.formatting import inert
from lastword.core.labels import Kind
from lastword.core.posts import parse_handle, storable
from lastword.core.states import Reason, Status
from lastword.operator.json_views import item_json
from lastword.store import inbox
from lastword.store.database import Database
from lastword.store.inbox import Dates, Filter
from lastword.store.inbox_rows import View


def _day(typed: str) -> date:
    try:
        return min(date.fromisoformat(typed), date(9999, 1, 1))
    except ValueError:
        raise ValueError("must be a date, as YYYY-MM-DD") from None


def _moment(typed: str) -> datetime:
    # A "+" that was not escaped in a URL arrives as a space.
    try:
        moment = datetime.fromisoformat(re.sub(r"(?<=:\d\d)([.\d]*) (?=\d\d:?\d\d$)", r"\1+", typed))
    except ValueError:
        raise ValueError("must be a time, as 2026-01-31T09:30:00Z") from None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


_Day = Annotated[date, BeforeValidator(_day)]


class ListQuery(BaseModel):
    # A misspelt filter that was ignored would look like a filter that matched everything.
    model_config = ConfigDict(extra="forbid")

    view: View | None = None
    status: Status | None = None
    reason: Reason | None = None
    kind: Kind | None = None
    topic: Annotated[str, Field(max_length=200), AfterValidator(storable)] | None = None
    author: Annotated[str, AfterValidator(lambda who: who if who.isdecimal() else parse_handle(who))] | None = None
    words: Annotated[str, Field(max_length=200), AfterValidator(storable)] | None = None
    since: _Day | None = None
    until: _Day | None = None
    dates: Dates = Dates.RECEIVED
    changed_since: Annotated[datetime, BeforeValidator(_moment)] | None = None
    cursor: int | None = Field(None, ge=0, lt=2**63)
    limit: int = Field(50, ge=1, le=1000)

    @classmethod
    def of(cls, given: Mapping[str, str | None]) -> Self:
        """An empty value is no filter."""
        return cls.model_validate({name: text for name, value in given.items() if (text := (value or "").strip())})

    @property
    def filter(self) -> Filter:
        return Filter(**self.model_dump(exclude={"cursor", "limit"}))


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


def _cell(value: str | bool | None) -> str:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    text = inert("" if value is None else str(value))
    return f"'{text}" if text.lstrip().startswith(tuple("=+-@＝＋－＠")) else text


def _lines(rows: Iterable[Iterable[str | bool | None]]) -> str:
    buffer = io.StringIO()
    csv.writer(buffer).writerows(map(_cell, row) for row in rows)
    return buffer.getvalue()


async def csv_lines(db: Database, wanted: inbox.Filter) -> AsyncIterator[str]:
    # Excel needs the byte order mark to read UTF-8.
    yield "\ufeff" + _lines([_COLUMNS])
    cursor = None
    while True:
        page = await inbox.page(db, wanted, cursor, 500)
        yield _lines([item[column] for column in _COLUMNS] for item in map(item_json, page.items))
        if (cursor := page.next) is None:
            return
