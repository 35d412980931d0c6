"""The errors that are the operator's to fix."""

from typing import Self

from lastword.core.states import Reason


class UserError(Exception):
    """Its message names the cause and the fix. A command prints it and exits, with no traceback."""


class CodedError(UserError):
    """An error with a stable code that programs can match on."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


class BadInput(CodedError):
    pass


class NotFound(CodedError):
    def __init__(self, what: str, key: str, advice: str = "") -> None:
        super().__init__("not_found", f"Lastword knows no {what} {key[:40]!r}. {advice}".strip())


class Declined(CodedError):
    """The request is valid, but cannot be granted at present."""

    @classmethod
    def because(cls, reason: Reason) -> Self:
        return cls(reason.value, reason.sentence)
