"""Turns X's errors into the kinds of failure in `core.failures`.

X has reworded each of these at least once and reuses status codes, so the text is checked as well as the status.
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
_LIMIT_HEADERS = ("x-rate-limit", "x-user-limit-24hour", "x-app-limit-24hour")
_DEFAULT_WAIT = timedelta(seconds=60)


def credential_scope(credential: Credential) -> str:
    return f"{ALL_OF_X} {credential.name}"


def endpoint_scope(credential: Credential, endpoint: str) -> str:
    return f"{credential_scope(credential)} {endpoint}"


def rejected(credential: Credential) -> Halted:
    return Halted(credential_scope(credential), credential.cause, credential.fix)


def classify(response: httpx.Response, credential: Credential, endpoint: str) -> Failure:
    status, body = response.status_code, storable(response.text[:1000])
    lowered = body.lower()
    # A 404 that is not JSON comes from a proxy in front of X, and must not be taken for a deleted post.
    if status >= 500 or status == 408 or status < 400 or (status == 404 and not body.lstrip().startswith("{")):
        return Outage(f"X answered {endpoint} with HTTP {status}.")
    for cause, (phrases, fix) in _ACCOUNT_HALTS.items():
        named = status in (402, 403, 429) and any(phrase in lowered for phrase in phrases)
        if named or (status == 402 and cause is HaltCause.CREDITS):
            return Halted(ALL_OF_X, cause, fix)
    if status == 401 or "oauth1-permissions" in lowered:
        return rejected(credential)
    if status == 429:
        return RateLimited(endpoint_scope(credential, endpoint), _retry_at(response.headers))
    if "duplicate content" in lowered:
        return Duplicate(status, body, understood=True)
    return Refused(status, body, understood=any(phrase in lowered for phrase in _UNDERSTOOD_REFUSALS))


def _retry_at(headers: Mapping[str, str]) -> datetime:
    """Wait for the last of the used-up limits to reset. If none is used up, wait for the endpoint's own limit."""
    now = datetime.now(UTC)
    resets = {limit: int(value) for limit in _LIMIT_HEADERS if (value := headers.get(f"{limit}-reset", "")).isdecimal()}
    empty = [reset for limit, reset in resets.items() if headers.get(f"{limit}-remaining") == "0"]
    reset = max(empty, default=resets.get("x-rate-limit"))
    if reset is None:
        return now + _DEFAULT_WAIT
    return now + timedelta(seconds=min(max(reset - now.timestamp(), 1), 86_400))
