"""Times, money and text as the operator and API clients read them."""

import re
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

Json = dict[str, Any]
_ACTIVE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def moment(at: datetime | None) -> str | None:
    return at.astimezone(UTC).isoformat() if at else None


def span(seconds: float) -> str:
    """A few days or hours come with the next unit, since "1 d" could otherwise stand for 47 hours."""
    for size, unit, smaller, smaller_unit in ((86_400, "d", 3600, "h"), (3600, "h", 60, "min")):
        if seconds >= size:
            count, rest = int(seconds // size), int(seconds % size // smaller)
            return f"{count} {unit} {rest} {smaller_unit}" if rest and count < 10 else f"{count} {unit}"
    if seconds >= 60:
        return f"{seconds // 60:.0f} min"
    return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s"


def ago(then: datetime | None, now: datetime) -> str:
    if then is None:
        return "never"
    seconds = (now - then).total_seconds()
    return "just now" if seconds < 60 else f"{span(seconds)} ago"


def dollars(usd: Decimal | float) -> str:
    """Small amounts keep their fractions of a cent."""
    return f"${usd:,.2f}" if usd >= 0.05 or not usd else "$" + f"{usd:.4f}".rstrip("0").ljust(4, "0")


def day_and_time(at: datetime) -> str:
    return f"{at.astimezone(UTC):%d %b %Y, %H:%M} UTC"


def counted(count: int, one: str, many: str) -> str:
    return f"{count:,} {one if count == 1 else many}"


def inert(text: str | None) -> str:
    """Writes control and direction characters as escapes, so that they cannot act on a terminal. Newlines stay."""
    return _ACTIVE.sub(lambda match: ascii(match[0])[1:-1], text or "")


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"
