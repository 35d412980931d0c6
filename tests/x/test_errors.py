import time

import httpx
import pytest

from lastword.core.failures import Duplicate, HaltCause, Halted, Outage, RateLimited, Refused
from lastword.x.auth import AppBearer
from lastword.x.errors import classify


def failure(status, headers=None, **body):
    request = httpx.Request("POST", "/2/tweets")
    response = httpx.Response(status, json=body, headers=headers, request=request)
    return classify(response, AppBearer("t"), "POST /2/tweets")


@pytest.mark.parametrize(
    ("status", "body", "cause"),
    [
        (402, {"title": "CreditsDepleted"}, HaltCause.CREDITS),
        (402, {"title": "Something new"}, HaltCause.CREDITS),
        (403, {"title": "SpendCapReached"}, HaltCause.SPEND_CAP),
        (403, {"detail": "Your monthly spend cap has been reached."}, HaltCause.SPEND_CAP),
        (429, {"title": "UsageCapExceeded"}, HaltCause.USAGE_CAP),
        (403, {"title": "Client Forbidden", "reason": "client-not-enrolled"}, HaltCause.NOT_ENROLLED),
        (403, {"detail": "Your account is temporarily locked."}, HaltCause.ACCOUNT_LOCKED),
        (403, {"errors": [{"message": "To stop spam, this account is temporarily locked."}]}, HaltCause.ACCOUNT_LOCKED),
        (403, {"detail": "Your X account has been suspended."}, HaltCause.ACCOUNT_LOCKED),
        (403, {"detail": "The user used for authentication is suspended"}, HaltCause.ACCOUNT_LOCKED),
        (401, {"title": "Unauthorized"}, HaltCause.BAD_CREDENTIAL),
    ],
)
def test_account_troubles_halt_whatever_their_status(status, body, cause):
    halt = failure(status, **body)
    assert isinstance(halt, Halted)
    assert halt.cause is cause


@pytest.mark.parametrize(
    ("status", "detail", "kind"),
    [
        (503, "Service Unavailable", Outage),
        (429, "Too Many Requests", RateLimited),
        (403, "You are not allowed to create a Tweet with duplicate content.", Duplicate),
        (403, "User has been suspended: [ana].", Refused),
        (403, "Never seen before", Refused),
    ],
)
def test_the_other_kinds(status, detail, kind):
    assert type(failure(status, detail=detail)) is kind


@pytest.mark.parametrize(
    ("short", "daily", "rest"), [("0", "5", 100), ("7", "0", 5000), ("0", "0", 5000), ("7", "5", 100)]
)
def test_a_429_rests_until_the_latest_empty_bucket_resets(short, daily, rest):
    now = int(time.time())
    headers = {
        "x-rate-limit-remaining": short,
        "x-rate-limit-reset": str(now + 100),
        "x-user-limit-24hour-remaining": daily,
        "x-user-limit-24hour-reset": str(now + 5000),
    }
    assert failure(429, headers).until.timestamp() == pytest.approx(now + rest, abs=0.01)
