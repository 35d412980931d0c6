"""The errors that are the operator's to fix."""

from typing import Self

from lastword.core.states import Reason


class UserError(Exception):
    """Its message names the cause and the fix. A command prints it and exits, with no traceback."""


class CodedError(UserError):
    """One with a stable code, for programs."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


class BadInput(CodedError):
    pass


class NotFound(CodedError):
    def __init__(self, what: str, key: str, advice: str = "") -> None:
        super().__init__("not_found", f"Lastword knows no {what} {key[:40]!r}. {advice}".strip())


class Declined(CodedError):
    """A sound request that cannot be granted as things stand."""

    @classmethod
    def because(cls, reason: Reason) -> Self:
        return cls(reason.value, reason.sentence)
