"""The four kinds of failure that X or the model can hand us."""

from datetime import datetime
from enum import StrEnum

from lastword.core.errors import UserError

ALL_OF_X = "x"
MODEL = "model"


class Failure(UserError):
    """`str()` of one is for the operator. It may quote the other side, so it is not for logs."""


class Outage(Failure):
    """Retry: the network or a 5xx."""

    def __init__(self, detail: str, *, maybe_done: bool = True) -> None:
        super().__init__(detail)
        self.maybe_done = maybe_done


class RateLimited(Failure):
    """Wait: whatever `scope` names rests until then."""

    def __init__(self, scope: str, until: datetime) -> None:
        super().__init__(f"{scope} is rate-limited until {until:%Y-%m-%d %H:%M:%S} UTC.")
        self.scope = scope
        self.until = until


class HaltCause(StrEnum):
    CREDITS = "credits"
    SPEND_CAP = "spend_cap"
    USAGE_CAP = "usage_cap"
    BAD_CREDENTIAL = "bad_credential"
    NEEDS_REAUTH = "needs_reauth"
    REFUSALS = "refusals"
    MODEL_ACCESS = "model_access"


class Halted(Failure):
    """Halt: nothing under `scope` will work until a person acts. The message says how."""

    def __init__(self, scope: str, cause: HaltCause, fix: str) -> None:
        super().__init__(fix)
        self.scope = scope
        self.cause = cause


class Refused(Failure):
    """Final: this request will never succeed."""

    def __init__(self, status: int, body: str, *, understood: bool = False) -> None:
        super().__init__(f"HTTP {status}: {body}")
        self.status = status
        self.understood = understood


class Duplicate(Refused):
    """X has seen this text from us before, perhaps as the very reply that we are sending."""


class OverBudget(Failure):
    """Wait, until midnight UTC: a companion's request would be past COMPANION_BUDGET_USD."""
