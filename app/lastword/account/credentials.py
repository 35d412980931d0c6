"""The credentials for X that the settings give. They share one HTTP client."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, aclosing, asynccontextmanager
from dataclasses import dataclass

import httpx

from lastword.account.token_store import TokenStore
from lastword.config.settings import Settings
from lastword.store.database import Database
from lastword.x.auth import AppBearer, OAuth1
from lastword.x.oauth2 import OAuth2, TokenEndpoint
from lastword.x.transport import Transport, connect


@dataclass(frozen=True)
class Credentials:
    oauth1: Transport | None
    oauth2: Transport | None
    app: Transport | None
    token_endpoint: TokenEndpoint | None
    token_store: TokenStore | None

    @property
    def user(self) -> Transport | None:
        """OAuth 1.0a is preferred, because it never expires."""
        return self.oauth1 or self.oauth2


@asynccontextmanager
async def open_credentials(
    settings: Settings, db: Database | None, http: httpx.AsyncClient | None = None
) -> AsyncIterator[Credentials]:
    """OAuth 2.0 needs the database, which holds its tokens."""
    async with AsyncExitStack() as stack:
        http = http or await stack.enter_async_context(connect(settings.x_api_base_url))
        endpoint, token_store = None, None
        if db and settings.x_client_id and (secret := settings.token_key or settings.x_client_secret):
            endpoint = TokenEndpoint(http, settings.x_client_id, settings.x_client_secret)
            token_store = await stack.enter_async_context(
                aclosing(TokenStore(db, endpoint, secret, settings.x_refresh_token))
            )
        yield Credentials(
            Transport(http, OAuth1(*settings.oauth1)) if settings.oauth1 else None,
            Transport(http, OAuth2(token_store.access_token)) if token_store else None,
            Transport(http, AppBearer(settings.x_bearer_token)) if settings.x_bearer_token else None,
            endpoint,
            token_store,
        )
