"""Keeps other people's text from acting on a terminal or a spreadsheet."""

import re

_ACTIVE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def inert(text: str | None) -> str:
    """Returns the text with its control and direction characters written as escapes. Newlines stay."""
    return _ACTIVE.sub(lambda match: ascii(match[0])[1:-1], text or "")


def cell(text: str | None) -> str:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    text = inert(text)
    return f"'{text}" if text.lstrip().startswith(tuple("=+-@＝＋－＠")) else text
