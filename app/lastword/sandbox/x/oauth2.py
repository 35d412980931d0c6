"""X's OAuth 2.0 endpoints: consent for an app's only account is instant, and refresh tokens work once."""

import base64
import secrets
from dataclasses import dataclass, field
from urllib.parse import parse_qsl

from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from lastword.sandbox.consent import Codes
from lastword.sandbox.faults import Fault, Handler, Refusal
from lastword.sandbox.x.keys import Keys

TOKEN = "POST /2/oauth2/token"
EVERYTHING = "tweet.read tweet.write users.read bookmark.read list.read block.read mute.read offline.access"
_INVALID = Fault(400, {"error": "invalid_request", "error_description": "Value passed for the token was invalid."})


@dataclass
class OAuth2Server:
    keys: Keys
    confidential: bool = True
    lifetime: int = 7200
    refresh_tokens: dict[str, str] = field(default_factory=dict)
    """The refresh tokens that have not been used yet, with their scopes."""
    spent_presented: int = 0
    """How many requests came with a refresh token that was already used, or unknown."""
    _codes: Codes = field(default_factory=Codes)

    def handlers(self) -> dict[str, Handler]:
        return {"GET /i/oauth2/authorize": self.authorize, TOKEN: self.token, "POST /2/oauth2/revoke": self.revoke}

    def seed(self, scope: str = EVERYTHING, owner: str = "") -> str:
        """A refresh token of the account whose handle is `owner`, or else of the first account."""
        self.refresh_tokens[token := f"refresh-{secrets.token_hex(8)}"] = scope
        self.keys.token_owners[token] = owner
        return token

    async def authorize(self, request: Request) -> Response:
        instant = "offline.access" in request.query_params.get("scope", "") and not self.keys.further_secrets
        return self._codes.authorize(request, self.keys.client_id, None if instant else "X handle")

    async def token(self, request: Request) -> Response:
        form = await self._form(request)
        if form["grant_type"] == "refresh_token":
            scope = self.refresh_tokens.pop(form["refresh_token"], None)
            self.spent_presented += scope is None
            owner = self.keys.token_owners.get(form["refresh_token"], "")
        else:
            asked = self._codes.redeem(form) or {}
            scope, owner = asked.get("scope"), asked.get("account", "").removeprefix("@")
        if scope is None:
            raise Refusal(_INVALID)
        self.keys.user_tokens[access := f"access-{secrets.token_hex(8)}"] = scope
        self.keys.token_owners[access] = owner
        renewal = {"refresh_token": self.seed(scope, owner)} if "offline.access" in scope else {}
        tokens = {"token_type": "bearer", "access_token": access, "expires_in": self.lifetime, "scope": scope}
        return JSONResponse(tokens | renewal)

    async def revoke(self, request: Request) -> Response:
        token = (await self._form(request))["token"]
        self.refresh_tokens.pop(token, None)
        self.keys.user_tokens.pop(token, None)
        return JSONResponse({"revoked": True})

    async def _form(self, request: Request) -> dict[str, str]:
        form = dict(parse_qsl((await request.body()).decode()))
        basic = "Basic " + base64.b64encode(f"{self.keys.client_id}:{self.keys.client_secret}".encode()).decode()
        known = (
            request.headers.get("authorization") == basic
            if self.confidential
            else form.get("client_id") == self.keys.client_id
        )
        if not known:
            raise Refusal(Fault(401, {"error": "unauthorized_client"}))
        return form
