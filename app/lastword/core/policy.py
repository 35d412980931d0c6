"""The operator's settings that the rules depend on."""

from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal

from lastword.core.states import Mode


@dataclass(frozen=True, slots=True)
class Policy:
    mode: Mode
    reply_to_quotes: bool
    reply_to_untagged: bool
    author_daily_limit: int
    daily_budget: Decimal
    max_age: timedelta
