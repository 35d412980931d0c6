"""What `lastword doctor` has found."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Literal

from lastword.config.accounts import is_one_of_several
from lastword.config.settings import Settings
from lastword.core.advice import advice_for
from lastword.core.failures import Failure, HaltCause, Halted, Outage

# Any request can meet these faults, so each is reported under its own name and not under the request's.
_NAMES = {
    HaltCause.CREDITS: "credits",
    HaltCause.SPEND_CAP: "credits",
    HaltCause.USAGE_CAP: "credits",
    HaltCause.NOT_ENROLLED: "enrolment",
    HaltCause.WRONG_CLOCK: "clock",
    HaltCause.ACCOUNT_LOCKED: "account",
}


_APP_CHECKS = ("credits", "enrolment", "clock")
"""These checks use one account's keys, but their result is true of the whole app, so they name no account."""


@dataclass(frozen=True)
class Check:
    name: str
    status: Literal["ok", "warn", "fail", "skip"]
    detail: str
    """What was found and, unless it is ok, the fix."""
    account: str | None = None
    """Among several accounts, the handle of the one that was checked. None for a check of what they share."""


@dataclass(frozen=True)
class Findings:
    """Shows each check as it is added. One that several accounts share is shown once."""

    show: Callable[[Check], None]
    checks: list[Check] = field(default_factory=list)
    account: str | None = None

    def about(self, settings: Settings) -> "Findings":
        """Returns the same findings, which now name this account in what is added, if there are several."""
        return replace(self, account=settings.x_handle if is_one_of_several(settings) else None)

    def add(self, check: Check) -> None:
        if self.account and check.name not in _APP_CHECKS:
            check = replace(check, account=self.account, detail=advice_for(self.account, check.detail))
        if check not in self.checks:
            self.checks.append(check)
            self.show(check)


def failed_at_x(name: str, failure: Failure) -> Check:
    if isinstance(failure, Halted):
        return Check(_NAMES.get(failure.cause, name), "fail", str(failure))
    advice = " Check the network and X_API_BASE_URL, then try again." if isinstance(failure, Outage) else ""
    return Check(name, "fail", f"{failure}{advice}")
