"""Reasons why Scout cannot do what it was asked."""

from lastword.core.errors import CodedError, Declined


class TryLater(CodedError):
    def __init__(self, code: str, message: str, retry_after: int) -> None:
        super().__init__(code, message)
        self.retry_after = retry_after


class NoBearerToken(Declined):
    def __init__(self) -> None:
        super().__init__("not_configured", "Scout needs X_BEARER_TOKEN, from your app's Keys and tokens on X.")
