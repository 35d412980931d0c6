"""Asks X or an OpenID provider who someone is, and finds them in OPERATORS.

A provider's token is used to ask that and is then dropped. Nothing here uses the bot's credentials or can halt it.
"""

from abc import ABC, abstractmethod
from collections.abc import Set
from typing import Any
from urllib.parse import urlsplit

from authlib.integrations.starlette_client import OAuth, StarletteOAuth2App
from sqlalchemy import select
from sqlalchemy.dialects.postgresql import insert

from lastword.config.settings import GOOGLE_ISSUER, Settings
from lastword.core.costs import Budget, read_cost
from lastword.store.database import Database
from lastword.store.meter import StoredMeter
from lastword.store.tables import operator_accounts
from lastword.x.oauth2 import consent_page
from lastword.x.v2 import V2User

_CLIENT_OPTIONS = {"code_challenge_method": "S256", "timeout": 10}


class NotAdmitted(Exception):
    """The message tells the person why."""


class Provider(ABC):
    label: str
    client: StarletteOAuth2App
    _listed: Set[str]
    _db: Database

    @abstractmethod
    async def operator_for(self, token: dict[str, Any], nonce: str) -> str:
        """Returns the entry of OPERATORS that the token belongs to, or raises `NotAdmitted`."""

    async def _admit(self, name: str, account_id: str) -> str:
        """A handle or an address can pass to someone else, so each stays with the account that first used it."""
        if name in self._listed:
            binding = insert(operator_accounts).values(handle=name, user_id=account_id)
            await self._db.execute(binding.on_conflict_do_nothing())
        names = select(operator_accounts.c.handle).where(operator_accounts.c.user_id == account_id)
        if bound := set((await self._db.execute(names)).scalars()) & self._listed:
            return name if name in bound else min(bound)
        if name in self._listed:
            raise NotAdmitted(
                f"{name} is listed in OPERATORS, but a different {self.label} account first signed in with it."
            )
        raise NotAdmitted(f"{name} is not listed in OPERATORS.")


class XProvider(Provider):
    label = "X"

    def __init__(self, settings: Settings, db: Database) -> None:
        self._listed, self._db = settings.operators.handles, db
        self.client = OAuth().register(
            "x",
            client_id=settings.x_client_id,
            client_secret=settings.x_client_secret,
            authorize_url=consent_page(settings.x_api_base_url),
            access_token_url=f"{settings.x_api_base_url}/2/oauth2/token",
            api_base_url=f"{settings.x_api_base_url}/",
            # X needs both scopes to say who someone is. Without `offline.access` it issues no refresh token.
            client_kwargs=_CLIENT_OPTIONS | {"scope": "tweet.read users.read", "encode_client_credentials": False},
        )

    async def operator_for(self, token: dict[str, Any], nonce: str) -> str:
        answer = (await self.client.get("2/users/me", token=token)).raise_for_status()
        user = V2User.model_validate(answer.json().get("data")).user()
        await StoredMeter(self._db, Budget.OVERHEAD).charge([read_cost("user_read", [user.id])], None)
        return await self._admit(f"@{user.handle or ''}".lower(), user.id)


class OpenIdProvider(Provider):
    def __init__(self, settings: Settings, db: Database) -> None:
        self._listed, self._db, self._issuer = settings.operators.emails, db, settings.oidc_issuer
        is_google = settings.oidc_issuer == GOOGLE_ISSUER
        self.label = "Google" if is_google else urlsplit(settings.oidc_issuer).hostname or ""
        # Google's ID tokens may name their issuer without its scheme.
        self._claims: Any = {"iss": {"values": [GOOGLE_ISSUER, "accounts.google.com"]}} if is_google else None
        self.client = OAuth().register(
            "oidc",
            client_id=settings.oidc_client_id,
            client_secret=settings.oidc_client_secret,
            server_metadata_url=f"{settings.oidc_issuer}/.well-known/openid-configuration",
            # Google would otherwise choose the same account again for someone whom we have just refused.
            authorize_params={"prompt": "select_account"} if is_google else None,
            client_kwargs=_CLIENT_OPTIONS | {"scope": "openid email"},
        )

    async def operator_for(self, token: dict[str, Any], nonce: str) -> str:
        claims = await self.client.parse_id_token(token, nonce, self._claims)
        if claims is None:
            raise NotAdmitted(f"{self.label} sent no ID token. Check that OIDC_ISSUER is an OpenID provider.")
        account_id = f"{self._issuer} {claims['sub']}"
        # The standard lets a provider keep these claims out of the ID token.
        if not {"email", "email_verified"} <= claims.keys() and "userinfo_endpoint" in self.client.server_metadata:
            claims = await self.client.userinfo(token=token | {"userinfo": claims})
        if not isinstance(email := claims.get("email"), str):
            raise NotAdmitted(f"{self.label} gave no email address for that account.")
        # Some providers send the flag as a string.
        if claims.get("email_verified") not in (True, "true"):
            raise NotAdmitted(f"{self.label} has not verified {email}. Verify it there, and sign in again.")
        # A few other letters, such as the Kelvin sign, become ASCII ones in lower case.
        return await self._admit(email.lower() if email.isascii() else email, account_id)


def providers_for(settings: Settings, db: Database) -> dict[str, Provider]:
    """The providers with which someone who is listed can sign in, by the name that each has in a URL."""
    providers: dict[str, Provider] = {}
    if settings.operators.handles:
        providers["x"] = XProvider(settings, db)
    if settings.operators.emails:
        providers["oidc"] = OpenIdProvider(settings, db)
    return providers
