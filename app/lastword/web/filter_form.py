"""The inbox's filter form: what was typed, what is wrong with it, and links that keep it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self
from urllib.parse import urlencode

from pydantic import ValidationError

from lastword.core.validation import describe
from lastword.operator.lists import ListQuery
from lastword.store.inbox import Dates
from lastword.store.inbox_rows import View

_FIELDS = {"words", "author", "status", "reason", "kind", "topic", "since", "until"}
_TEXT_BOXES = {"words", "author", "topic"}


@dataclass(frozen=True)
class FilterForm:
    typed: dict[str, str]
    """The values of the form's fields, valid or not."""
    query: ListQuery
    """Has only the valid values, so it must not be run while there is a problem."""
    hints: dict[str, str]
    """What is wrong with each value, by its name."""
    problem: str | None

    @classmethod
    def of(cls, parameters: Mapping[str, str]) -> Self:
        typed = {name: text for name, value in parameters.items() if name in _FIELDS and (text := value.strip())}
        # Most mentions that these four filters match are not under Needs you, so they search all mentions.
        # Dates filter by the time of posting, because that is the time that a row shows.
        view = View.ALL if typed.keys() & {"status", "reason", "kind", "topic"} else View.NEEDS_YOU
        given = {"view": view, **parameters, "dates": Dates.POSTED}
        try:
            return cls(typed, ListQuery.of(given), {}, None)
        except ValidationError as error:
            hints = {str(fault["loc"][0]): fault["msg"].removeprefix("Value error, ") for fault in error.errors()}
            valid = ListQuery.of({name: value for name, value in given.items() if name not in hints})
            return cls(typed, valid, hints, describe(error))

    @property
    def status_code(self) -> int:
        """A typing mistake in a text box is ordinary use of the page. Any other fault means that the URL is wrong."""
        return 200 if self.hints.keys() <= _TEXT_BOXES else 400

    @property
    def filtered(self) -> bool:
        return bool(self.typed or self.problem or self.query.changed_since)

    def link(self, **changes: object) -> str:
        """The query string of this list with some changes. It also suits the API, and so the CSV."""
        kept = self.query.model_dump(mode="json", exclude_defaults=True, exclude={"cursor"})
        kept |= {name: self.typed[name] for name in self.hints.keys() & _TEXT_BOXES}
        if not (self.query.since or self.query.until):
            kept.pop("dates", None)
        if "view" in changes:
            # A tab is itself a choice of statuses, and the form has no field for `changed_since`.
            kept = {name: value for name, value in kept.items() if name not in ("status", "changed_since")}
        return "?" + urlencode(kept | changes)
