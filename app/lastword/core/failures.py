"""The four kinds of failure at X or the model. Each kind has one response: retry, wait, halt or give up."""

from datetime import datetime
from enum import StrEnum

from lastword.core.errors import UserError

ALL_OF_X = "x"
MODEL = "model"
FILES = "files"


class Failure(UserError):
    """Its message is for the operator. It may quote X or the model, so it must not be logged."""

    from_model = False
    """The model's client sets this. Any other failure is X's, or a budget's."""
    with_images = False
    """The request to the model held images, which may be what it failed on."""


class Outage(Failure):
    """The network failed or the service answered with a 5xx, so the request is retried."""

    def __init__(self, detail: str, *, maybe_done: bool = True, waited: float = 0) -> None:
        super().__init__(detail)
        self.waited = waited
        """For a timeout, how many seconds passed without an answer."""
        self.maybe_done = maybe_done


class RateLimited(Failure):
    """No request under `scope` may be made before `until`."""

    def __init__(self, scope: str, until: datetime) -> None:
        super().__init__(f"{scope} is rate-limited until {until:%Y-%m-%d %H:%M:%S} UTC.")
        self.scope = scope
        self.until = until


class HaltCause(StrEnum):
    CREDITS = "credits"
    SPEND_CAP = "spend_cap"
    USAGE_CAP = "usage_cap"
    BAD_CREDENTIAL = "bad_credential"
    WRONG_CLOCK = "wrong_clock"
    NOT_ENROLLED = "not_enrolled"
    ACCOUNT_LOCKED = "account_locked"
    NEEDS_REAUTH = "needs_reauth"
    REFUSALS = "refusals"
    MODEL_ACCESS = "model_access"
    BAD_FILES = "bad_files"


class Halted(Failure):
    """Nothing under `scope` will work until a person acts. The message says what to do."""

    def __init__(self, scope: str, cause: HaltCause, fix: str) -> None:
        super().__init__(fix)
        self.scope = scope
        self.cause = cause


class Refused(Failure):
    """This request will never succeed, so it is not retried."""

    def __init__(self, status: int, body: str, *, understood: bool = False, said: str | None = None) -> None:
        """`understood` means that the wording is known to concern only this one request."""
        self.said = body if said is None else said
        """The words of the refusal, without the JSON around them."""
        super().__init__(f"HTTP {status}: {self.said}" if self.said else f"HTTP {status}")
        self.status = status
        self.body = body
        self.understood = understood


class Duplicate(Refused):
    """X has seen this text from us before, perhaps as the very reply that we are sending."""


class OverBudget(Failure):
    """The daily budget that would pay for this request is spent."""
