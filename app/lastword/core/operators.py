"""The people who may sign in as themselves. Each is named by an `@handle` or an email address, in lower case."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from lastword.core.posts import parse_handle

_EMAIL = re.compile(r"[a-z0-9][a-z0-9._%+'=-]*@[a-z0-9-]+(\.[a-z0-9-]+)+", re.IGNORECASE | re.ASCII)
_acting: ContextVar[str | None] = ContextVar("acting_operator", default=None)


@contextmanager
def acting_as(name: str | None) -> Iterator[None]:
    """Names the operator in every history entry that they cause within the block, so that no action can omit it."""
    previous = _acting.set(name)
    try:
        yield
    finally:
        _acting.reset(previous)


def acting_operator() -> str | None:
    return _acting.get()


@dataclass(frozen=True)
class Operators:
    handles: frozenset[str] = frozenset()
    """Each has its `@`."""
    emails: frozenset[str] = frozenset()

    @property
    def names(self) -> frozenset[str]:
        return self.handles | self.emails


def parse_operators(typed: str) -> Operators:
    """Spaces separate entries only if each has an `@`, since "Ana Smith" would otherwise admit @ana and @smith."""
    entries: list[str] = []
    for part in re.split(r"[,;\r\n]", typed):
        words = [word.strip("\"'“”‘’[]") for word in part.split()]
        entries += words if all("@" in word for word in words) else [" ".join(words)]
    handles, emails = set(), set()
    for position, entry in enumerate(filter(None, entries), 1):
        if _EMAIL.fullmatch(entry):
            emails.add(entry.lower())
            continue
        try:
            handles.add(f"@{parse_handle(entry)}")
        except ValueError:
            fault = f"must list X handles and email addresses, with commas between them. Entry {position} is neither"
            raise ValueError(fault) from None
    return Operators(frozenset(handles), frozenset(emails))
