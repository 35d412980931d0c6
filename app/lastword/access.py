"""The ways into X that the settings allow, all over one HTTP client."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, aclosing, asynccontextmanager
from dataclasses import dataclass

from lastword.grants import Grants
from lastword.settings import Settings
from lastword.store.database import Database
from lastword.x.auth import AppBearer, OAuth1
from lastword.x.oauth2 import OAuth2, TokenEndpoint
from lastword.x.transport import Transport, connect


@dataclass(frozen=True)
class Access:
    oauth1: Transport | None
    oauth2: Transport | None
    app: Transport | None
    grants: Grants | None

    @property
    def user(self) -> Transport | None:
        """OAuth 1.0a first, as it never expires."""
        return self.oauth1 or self.oauth2


@asynccontextmanager
async def open_access(settings: Settings, db: Database | None) -> AsyncIterator[Access]:
    """OAuth 2.0 needs the database, which holds its tokens."""
    async with AsyncExitStack() as stack:
        http, grants = await stack.enter_async_context(connect(settings.x_api_base_url)), None
        if db and settings.x_client_id and (secret := settings.token_key or settings.x_client_secret):
            endpoint = TokenEndpoint(http, settings.x_client_id, settings.x_client_secret)
            grants = await stack.enter_async_context(aclosing(Grants(db, endpoint, secret, settings.x_refresh_token)))
        yield Access(
            Transport(http, OAuth1(*settings.oauth1)) if settings.oauth1 else None,
            Transport(http, OAuth2(grants)) if grants else None,
            Transport(http, AppBearer(settings.x_bearer_token)) if settings.x_bearer_token else None,
            grants,
        )
