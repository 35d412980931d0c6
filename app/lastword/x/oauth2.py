"""OAuth 2.0 with PKCE: the token endpoint, and a credential that renews itself."""

import time
from collections.abc import AsyncGenerator, Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

import httpx
from authlib.common.security import generate_token
from authlib.oauth2.client import DEFAULT_HEADERS, OAuth2Client
from authlib.oauth2.rfc6749.parameters import prepare_token_request
from pydantic import ValidationError

from lastword.core.errors import UserError
from lastword.core.failures import HaltCause, Halted, Outage
from lastword.x.auth import AppBearer, Credential
from lastword.x.transport import Transport
from lastword.x.wire import Wire

REDIRECT_URI = "http://127.0.0.1:9876/callback"
LOCALHOST_REDIRECT_URI = "http://localhost:9876/callback"
"""X asks for 127.0.0.1, but an app that was set up for an earlier release allows only this one."""
READ_SCOPES = ("tweet.read", "users.read", "bookmark.read", "list.read", "block.read", "mute.read", "offline.access")
WRITE_SCOPE = "tweet.write"
SCOPE = "x oauth2"
"""The scope under which a halt of this credential is stored."""


def consent_page(api_base_url: str) -> str:
    is_x = urlsplit(api_base_url).hostname in ("api.x.com", "api.twitter.com")
    return f"{'https://x.com' if is_x else api_base_url.rstrip('/')}/i/oauth2/authorize"


class DeadGrant(UserError):
    """X refused the sign-in, its code or the refresh token, so the operator has to sign in again."""


@dataclass(frozen=True)
class Grant:
    access_token: str = field(repr=False)
    refresh_token: str | None = field(repr=False)
    expires_at: float
    scope: str


class _Tokens(Wire):
    access_token: str
    refresh_token: str | None = None
    expires_in: float = 7200
    scope: str = ""


@dataclass(frozen=True)
class Code:
    value: str = field(repr=False)
    redirect_uri: str
    """Where X sent it. The exchange must name the same address."""


@dataclass(frozen=True)
class Authorization:
    """The secrets of one sign-in at X's consent page."""

    state: str = field(default_factory=generate_token)
    verifier: str = field(default_factory=lambda: generate_token(64), repr=False)

    def code_in(self, redirect_url: str) -> Code:
        query = dict(parse_qsl(urlsplit(redirect_url.strip().strip("\"'<>")).query))
        if query.get("state") != self.state:
            raise UserError("That is not the address that X sent you to for this sign-in. Paste all of it.")
        if "code" not in query:
            raise DeadGrant(f"X did not grant access ({query.get('error', 'no code')[:60]}).")
        on_localhost = "localhost:" in redirect_url.partition("?")[0]
        return Code(query["code"], LOCALHOST_REDIRECT_URI if on_localhost else REDIRECT_URI)


class TokenEndpoint:
    """authlib builds each request and our own client sends it, because authlib's needs a second HTTP library."""

    def __init__(self, http: httpx.AsyncClient, client_id: str, client_secret: str | None) -> None:
        self._http = http
        self._client: OAuth2Client[Any, Any] = OAuth2Client(
            None, client_id, client_secret, code_challenge_method="S256", encode_client_credentials=False
        )

    def consent_url(self, authorization: Authorization, scopes: Sequence[str], redirect_uri: str = REDIRECT_URI) -> str:
        page = consent_page(str(self._http.base_url))
        url, _ = self._client.create_authorization_url(
            page, authorization.state, authorization.verifier, scope=scopes, redirect_uri=redirect_uri
        )
        # X's documentation separates scopes with %20.
        return url.replace("+", "%20")

    async def exchange(self, authorization: Authorization, code: Code) -> Grant:
        return await self._grant(
            "authorization_code", code=code.value, redirect_uri=code.redirect_uri, code_verifier=authorization.verifier
        )

    async def refresh(self, refresh_token: str) -> Grant:
        """A refresh token works once. Store the new one before anything else."""
        return await self._grant("refresh_token", refresh_token=refresh_token)

    async def revoke(self, token: str) -> None:
        await self._post("/2/oauth2/revoke", urlencode({"token": token}))

    def transport_for(self, grant: Grant) -> Transport:
        """Lets a sign-in ask X which account it is for, before its grant is stored. The token is not renewed."""
        return Transport(self._http, AppBearer(grant.access_token))

    async def _grant(self, grant_type: str, **fields: Any) -> Grant:
        response = await self._post("/2/oauth2/token", prepare_token_request(grant_type, **fields))
        try:
            tokens = _Tokens.model_validate_json(response.content)
        except ValidationError:
            raise Outage("X's token endpoint gave no token.", maybe_done=False) from None
        return Grant(tokens.access_token, tokens.refresh_token, time.time() + tokens.expires_in, tokens.scope)

    async def _post(self, path: str, form: str) -> httpx.Response:
        client_auth = self._client.client_auth(self._client.token_endpoint_auth_method)
        _, headers, form = client_auth.prepare("POST", path, dict(DEFAULT_HEADERS), form)
        try:
            response = await self._http.post(path, headers=headers, content=form)
        except httpx.RequestError as error:
            raise Outage(f"X's token endpoint did not answer: {type(error).__name__}.", maybe_done=False) from None
        if response.status_code == 401 or (response.status_code == 400 and "_client" in response.text):
            fix = "X rejects X_CLIENT_ID or X_CLIENT_SECRET. Copy both again from X's developer console, and restart."
            raise Halted(SCOPE, HaltCause.BAD_CREDENTIAL, fix)
        # X calls a spent or revoked token `invalid_request`, not `invalid_grant`.
        if response.status_code == 400:
            raise DeadGrant("X did not accept the code, which lasts only 30 seconds. Run `lastword auth login` again.")
        if not response.is_success:
            raise Outage(f"X's token endpoint answered HTTP {response.status_code}.", maybe_done=False)
        return response


class OAuth2(Credential):
    name = "oauth2"
    cause = HaltCause.NEEDS_REAUTH
    fix = "There is no working sign-in to X (needs_reauth). Run `lastword auth login`."

    def __init__(self, access_token: Callable[[str | None], Awaitable[str]]) -> None:
        """`access_token` is given the token that X has just rejected, if there is one."""
        self._access_token = access_token

    async def async_auth_flow(self, request: httpx.Request) -> AsyncGenerator[httpx.Request, httpx.Response]:
        token = await self._access_token(None)
        request.headers["Authorization"] = f"Bearer {token}"
        # A 401 means that X did nothing, so even a post is safe to send once more.
        if (yield request).status_code == 401:
            request.headers["Authorization"] = f"Bearer {await self._access_token(token)}"
            yield request
