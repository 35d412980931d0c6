"""Turns X's errors into the kinds of failure in `core.failures`.

X has reworded each of these at least once and reuses status codes, so the text is checked as well as the status.
"""

import re
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from email.utils import mktime_tz, parsedate_tz

import httpx
from pydantic import Field, ValidationError

from lastword.core.failures import ALL_OF_X, Duplicate, Failure, HaltCause, Halted, Outage, RateLimited, Refused
from lastword.core.posts import storable
from lastword.x.auth import Credential
from lastword.x.wire import Text, Wire

POSTING_ENDPOINT = "POST /2/tweets"

_ACCOUNT_HALTS = {
    HaltCause.NOT_ENROLLED: (
        ("client-not-enrolled",),
        "X says that the app is not enrolled (client-not-enrolled). In X's developer console, move the app to the "
        "pay-per-use package and the Production environment.",
    ),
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
_APP_LIMIT = "x-app-limit-24hour"
_LIMIT_HEADERS = (_APP_LIMIT, "x-rate-limit", "x-user-limit-24hour")
_DEFAULT_WAIT = timedelta(seconds=60)
_CLOCK_TOLERANCE_SECONDS = 300
# X also reports other people's suspensions, so the words must be about the account that is signed in.
_LOCKED = re.compile(
    r"\b(?:(?:your|this|authenticat\w+) (?:\w+ )?(?:account|user)|user used for authentication)\b"
    r"[^.\"]{0,30}\b(?:locked|suspended)"
)


class Problem(Wire):
    """An error as X words it, whether it is the whole answer or one entry of `errors`."""

    type: Text = ""
    title: Text = ""
    detail: Text = ""
    message: Text = ""
    errors: list["Problem"] = Field(default_factory=list)

    @property
    def words(self) -> str:
        parts = (self.title, self.detail, self.message, *(problem.words for problem in self.errors))
        return " ".join(": ".join(dict.fromkeys(filter(None, parts))).split())[:500]


def message_of(response: httpx.Response) -> str:
    """What X says is wrong. The rest of the answer is left out, since it may hold posts."""
    try:
        return storable(_without_secrets(Problem.model_validate_json(response.content).words, response))
    except ValidationError:
        return ""


def _without_secrets(text: str, response: httpx.Response) -> str:
    """An error may repeat the credentials that the request carried."""
    header = response.request.headers.get("authorization", "")
    for secret in re.findall(r'(?:^Bearer |oauth_(?:token|consumer_key|signature)=")([^"]{8,})', header):
        text = text.replace(secret, "[hidden]")
    return text


def credential_scope(credential: Credential) -> str:
    return f"{ALL_OF_X} {credential.name}"


def name_of(endpoint: str) -> str:
    """The endpoint as X's documentation writes it."""
    return endpoint.replace("username/{}", "username/:username").replace("{}", ":id")


def endpoint_scope(credential: Credential, endpoint: str) -> str:
    return f"{credential_scope(credential)} {endpoint}"


def app_scope(endpoint: str) -> str:
    return f"{ALL_OF_X} app {endpoint}"


def rejected(credential: Credential) -> Halted:
    return Halted(credential_scope(credential), credential.cause, credential.fix)


def classify(response: httpx.Response, credential: Credential, endpoint: str) -> Failure:
    status, body = response.status_code, storable(_without_secrets(response.text, response)[:1000])
    lowered = body.lower()
    # A 404 that is not JSON comes from a proxy in front of X, and must not be taken for a deleted post.
    if status >= 500 or status == 408 or status < 400 or (status == 404 and not body.lstrip().startswith("{")):
        return Outage(f"X answered {name_of(endpoint)} with HTTP {status}. {message_of(response)}".strip())
    for cause, (phrases, fix) in _ACCOUNT_HALTS.items():
        named = status in (402, 403, 429) and any(phrase in lowered for phrase in phrases)
        if named or (status == 402 and cause is HaltCause.CREDITS):
            return Halted(ALL_OF_X, cause, fix)
    if status in (401, 403) and _LOCKED.search(lowered):
        return _locked(credential, endpoint, message_of(response))
    if status == 401 and credential.signs_the_time and (halt := _wrong_clock(credential, response)):
        return halt
    if status == 401 or "oauth1-permissions" in lowered:
        return rejected(credential)
    if status == 429:
        return _rate_limit(response.headers, credential, endpoint)
    if "duplicate content" in lowered:
        return Duplicate(status, body, understood=True, said=message_of(response))
    understood = any(phrase in lowered for phrase in _UNDERSTOOD_REFUSALS)
    return Refused(status, body, understood=understood, said=message_of(response))


def _locked(credential: Credential, endpoint: str, said: str) -> Halted:
    """A locked account can often still read, so a refused post stops only posting."""
    scope = endpoint_scope(credential, endpoint) if endpoint == POSTING_ENDPOINT else credential_scope(credential)
    fix = "X has locked or suspended the account. Sign in to it at x.com and follow X's steps."
    return Halted(scope, HaltCause.ACCOUNT_LOCKED, f"{fix} X said: {said}" if said else fix)


def _wrong_clock(credential: Credential, response: httpx.Response) -> Halted | None:
    dates = response.headers.get_list("date")
    if not dates or not (theirs := parsedate_tz(dates[-1])):
        return None
    ahead = datetime.now(UTC).timestamp() - mktime_tz(theirs)
    if abs(ahead) < _CLOCK_TOLERANCE_SECONDS:
        return None
    fix = (
        f"This machine's clock is {abs(ahead) / 60:.0f} minutes {'ahead of' if ahead > 0 else 'behind'} X's, "
        "so X rejects its signed requests. Set the clock, and turn on time synchronisation."
    )
    return Halted(credential_scope(credential), HaltCause.WRONG_CLOCK, fix)


def _rate_limit(headers: Mapping[str, str], credential: Credential, endpoint: str) -> RateLimited:
    """It lasts until every used-up limit has reset or, if none is used up, until the endpoint's own limit has."""
    now = datetime.now(UTC)
    resets = {limit: int(value) for limit in _LIMIT_HEADERS if (value := headers.get(f"{limit}-reset", "")).isdecimal()}
    empty = [limit for limit in resets if headers.get(f"{limit}-remaining") == "0"]
    limit = max(empty, key=resets.__getitem__, default="x-rate-limit")
    scope = app_scope(endpoint) if limit == _APP_LIMIT else endpoint_scope(credential, endpoint)
    if limit not in resets:
        return RateLimited(scope, now + _DEFAULT_WAIT)
    return RateLimited(scope, now + timedelta(seconds=min(max(resets[limit] - now.timestamp(), 1), 86_400)))
