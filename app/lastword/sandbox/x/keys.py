"""The pretend app's credentials, and X's checks of them."""

import base64
import hmac
import re
import time
from dataclasses import dataclass, field, replace
from email.utils import formatdate
from typing import Literal
from urllib.parse import quote, unquote

from starlette.requests import Request

from lastword.sandbox.faults import NOT_ENROLLED, UNAUTHORIZED, Refusal, problem

Caller = Literal["app", "oauth1", "oauth2"]


def signature(secret: str, message: bytes) -> str:
    return "sha256=" + base64.b64encode(hmac.new(secret.encode(), message, "sha256").digest()).decode()


def _encode(text: str) -> str:
    return quote(text, safe="")


@dataclass
class Keys:
    api_key: str = "sandbox-api-key"
    api_secret: str = "sandbox-api-secret"
    access_token: str = "900-sandbox-access-token"
    access_token_secret: str = "sandbox-access-secret"
    client_id: str = "sandbox-client-id"
    bearer_token: str = "sandbox%2Bbearer%3Dtoken"
    oauth1_may_write: bool = True
    user_tokens: dict[str, str] = field(default_factory=dict)
    """OAuth 2.0 access tokens, with their scopes."""
    token_owners: dict[str, str] = field(default_factory=dict)
    """The handle behind each access token that is not the bot's."""
    client_secret: str = "sandbox-client-secret"
    enrolled: bool = True
    clock_ahead: float = 0
    """How many seconds X's clock is ahead of this machine's, when it checks a signature."""
    _nonces: set[str] = field(default_factory=set)

    def caller(self, request: Request, *allowed: Caller, scope: str = "tweet.read") -> Caller:
        scheme, _, credentials = request.headers.get("authorization", "").partition(" ")
        caller: Caller
        if scheme == "OAuth" and self._signed(request, credentials):
            caller = "oauth1"
            if scope == "tweet.write" and not self.oauth1_may_write:
                raise Refusal(problem(403, "Forbidden", "Your client app lacks permission.", "oauth1-permissions"))
        elif (scheme, credentials) == ("Bearer", self.bearer_token):
            caller = "app"
        elif scheme == "Bearer" and credentials in self.user_tokens:
            caller = "oauth2"
            if scope not in self.user_tokens[credentials]:
                raise Refusal(problem(403, "Forbidden"))
        else:
            date = formatdate(time.time() + self.clock_ahead, usegmt=True)
            raise Refusal(replace(UNAUTHORIZED, headers={"date": date}))
        if not self.enrolled:
            raise Refusal(NOT_ENROLLED)
        if allowed and caller not in allowed:
            detail = f"Authenticating with {caller} is forbidden for this endpoint."
            raise Refusal(problem(403, "Unsupported Authentication", detail, "unsupported-authentication"))
        return caller

    def _signed(self, request: Request, credentials: str) -> bool:
        """Check an OAuth 1.0a signature, as RFC 5849 describes in section 3.4."""
        oauth = {name: unquote(value) for name, value in re.findall(r'(\w+)="([^"]*)"', credentials)}
        given = oauth.pop("oauth_signature", "")
        pairs = sorted((_encode(k), _encode(v)) for k, v in [*oauth.items(), *request.query_params.multi_items()])
        parts = (request.method, str(request.url.replace(query="")), "&".join(f"{k}={v}" for k, v in pairs))
        key = f"{_encode(self.api_secret)}&{_encode(self.access_token_secret)}"
        expected = base64.b64encode(hmac.digest(key.encode(), "&".join(map(_encode, parts)).encode(), "sha1"))
        replayed = oauth.get("oauth_nonce", "") in self._nonces
        self._nonces.add(oauth.get("oauth_nonce", ""))
        ours = (oauth.get("oauth_consumer_key"), oauth.get("oauth_token")) == (
            self.api_key,
            self.access_token,
        )
        timely = abs(time.time() + self.clock_ahead - int(oauth.get("oauth_timestamp", 0))) < 300
        return ours and timely and not replayed and given == expected.decode()
