"""One line of `lastword doctor`, and how a failed request to X becomes one."""

from dataclasses import dataclass
from typing import Literal

from lastword.core.failures import Failure, HaltCause, Halted, Outage

# These faults are the same whichever request meets them, so they go by their own name.
_NAMES = {
    HaltCause.CREDITS: "credits",
    HaltCause.SPEND_CAP: "credits",
    HaltCause.USAGE_CAP: "credits",
    HaltCause.NOT_ENROLLED: "enrolment",
    HaltCause.WRONG_CLOCK: "clock",
    HaltCause.ACCOUNT_LOCKED: "account",
}


APP_CHECKS = ("credits", "enrolment", "clock")
"""An account's request finds these out, but they hold for the whole app."""


@dataclass(frozen=True)
class Check:
    name: str
    status: Literal["ok", "warn", "fail", "skip"]
    detail: str
    """What was found and, unless it is ok, the fix."""
    account: str | None = None
    """Among several accounts, the handle of the one that was checked. None for a check of what they share."""


def failed_at_x(name: str, failure: Failure) -> Check:
    if isinstance(failure, Halted):
        return Check(_NAMES.get(failure.cause, name), "fail", str(failure))
    advice = " Check the network and X_API_BASE_URL, then try again." if isinstance(failure, Outage) else ""
    return Check(name, "fail", f"{failure}{advice}")
