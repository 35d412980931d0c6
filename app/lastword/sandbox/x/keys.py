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
from lastword.sandbox.x.world import Account, World

Caller = Literal["app", "oauth1", "oauth2"]


def signature(secret: str, message: bytes) -> str:
    return "sha256=" + base64.b64encode(hmac.new(secret.encode(), message, "sha256").digest()).decode()


def _encode(text: str) -> str:
    return quote(text, safe="")


def _oauth_fields(credentials: str) -> dict[str, str]:
    return {name: unquote(value) for name, value in re.findall(r'(\w+)="([^"]*)"', credentials)}


@dataclass
class Keys:
    world: World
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
    """The handle behind each access or refresh token. A token with none is the first account's."""
    further_secrets: dict[str, str] = field(default_factory=dict)
    """The secret of each further account's OAuth 1.0a access token."""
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

    def user(self, request: Request) -> Account | None:
        """The account whose access token the request carries, if it carries one. `caller` checks the token."""
        scheme, _, credentials = request.headers.get("authorization", "").partition(" ")
        if scheme != "OAuth" and credentials not in self.user_tokens:
            return None
        handle = self.token_owners.get(_oauth_fields(credentials).get("oauth_token", credentials))
        return self.world.account(handle) if handle else self.world.bot

    def signed_in(self, request: Request, scope: str = "tweet.read") -> Account:
        """Refuses a request that has no valid token of a user."""
        self.caller(request, "oauth1", "oauth2", scope=scope)
        return self.user(request) or self.world.bot

    def _signed(self, request: Request, credentials: str) -> bool:
        """Check an OAuth 1.0a signature, as RFC 5849 describes in section 3.4."""
        oauth = _oauth_fields(credentials)
        secrets = self.further_secrets | {self.access_token: self.access_token_secret}
        secret = secrets.get(oauth.get("oauth_token", ""))
        given = oauth.pop("oauth_signature", "")
        pairs = sorted((_encode(k), _encode(v)) for k, v in [*oauth.items(), *request.query_params.multi_items()])
        parts = (request.method, str(request.url.replace(query="")), "&".join(f"{k}={v}" for k, v in pairs))
        key = f"{_encode(self.api_secret)}&{_encode(secret or '')}"
        expected = base64.b64encode(hmac.digest(key.encode(), "&".join(map(_encode, parts)).encode(), "sha1"))
        replayed = oauth.get("oauth_nonce", "") in self._nonces
        self._nonces.add(oauth.get("oauth_nonce", ""))
        ours = oauth.get("oauth_consumer_key") == self.api_key and secret is not None
        timely = abs(time.time() + self.clock_ahead - int(oauth.get("oauth_timestamp", 0))) < 300
        return ours and timely and not replayed and given == expected.decode()
