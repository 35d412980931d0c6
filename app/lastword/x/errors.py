"""The one place where X's errors become the four kinds of trouble.

X has reworded each of these at least once and reuses status codes, so the text counts as much as the code.
"""

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta

import httpx

from lastword.core.failures import (
    ALL_OF_X,
    Duplicate,
    Failure,
    HaltCause,
    Halted,
    Outage,
    RateLimited,
    Refused,
)
from lastword.core.posts import storable
from lastword.x.auth import Credential

_ACCOUNT_HALTS = {
    HaltCause.SPEND_CAP: (
        ("spendcapreached", "spend cap", "spend-cap"),
        "X's spending limit for this billing cycle is reached. Raise it in X's developer console.",
    ),
    HaltCause.USAGE_CAP: (
        ("usagecapexceeded", "usage cap", "usage-capped"),
        "X's monthly usage cap is reached. It lifts with the next billing cycle.",
    ),
    HaltCause.CREDITS: (
        ("creditsdepleted", "credits depleted", "/problems/credits"),
        "The X developer account is out of credits. Buy more in X's developer console.",
    ),
}
_UNDERSTOOD_REFUSALS = (
    "where you are mentioned",
    "have not been mentioned",
    "deleted or not visible",
    "restricted who can reply",
    "crypto addresses",
)
_BUCKETS = ("x-rate-limit", "x-user-limit-24hour", "x-app-limit-24hour")
_DEFAULT_REST = timedelta(seconds=60)


def credential_scope(credential: Credential) -> str:
    return f"{ALL_OF_X} {credential.name}"


def endpoint_scope(credential: Credential, endpoint: str) -> str:
    return f"{credential_scope(credential)} {endpoint}"


def rejected(credential: Credential) -> Halted:
    return Halted(credential_scope(credential), credential.cause, credential.fix)


def classify(response: httpx.Response, credential: Credential, endpoint: str) -> Failure:
    status, body = response.status_code, storable(response.text[:1000])
    lowered = body.lower()
    # A 404 that is not JSON comes from something in front of X, and must not pass for a deleted post.
    if status >= 500 or status == 408 or status < 400 or (status == 404 and not body.lstrip().startswith("{")):
        return Outage(f"X answered {endpoint} with HTTP {status}.")
    for cause, (marks, fix) in _ACCOUNT_HALTS.items():
        named = status in (402, 403, 429) and any(mark in lowered for mark in marks)
        if named or (status == 402 and cause is HaltCause.CREDITS):
            return Halted(ALL_OF_X, cause, fix)
    if status == 401 or "oauth1-permissions" in lowered:
        return rejected(credential)
    if status == 429:
        return RateLimited(endpoint_scope(credential, endpoint), _rest_until(response.headers))
    if "duplicate content" in lowered:
        return Duplicate(status, body, understood=True)
    return Refused(status, body, understood=any(mark in lowered for mark in _UNDERSTOOD_REFUSALS))


def _rest_until(headers: Mapping[str, str]) -> datetime:
    """The latest reset among the empty buckets. A 429 that shows quota left still means back off."""
    now = datetime.now(UTC)
    resets = {bucket: int(value) for bucket in _BUCKETS if (value := headers.get(f"{bucket}-reset", "")).isdecimal()}
    empty = [reset for bucket, reset in resets.items() if headers.get(f"{bucket}-remaining") == "0"]
    reset = max(empty, default=resets.get("x-rate-limit"))
    if reset is None:
        return now + _DEFAULT_REST
    return now + timedelta(seconds=min(max(reset - now.timestamp(), 1), 86_400))
