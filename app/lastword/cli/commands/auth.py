"""Sign in to X with OAuth 2.0."""

import asyncio
import os
import sys
import webbrowser
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import UTC, datetime
from typing import Annotated

import typer

from lastword.account.credentials import open_credentials
from lastword.account.token_store import TokenStore
from lastword.cli.arguments import CHOSEN_ACCOUNT, AsJson
from lastword.cli.database import database
from lastword.cli.runner import command
from lastword.cli.terminal import out, print_json
from lastword.config.needs import Need
from lastword.config.settings import Settings
from lastword.core.advice import advice_for
from lastword.core.costs import MemoryMeter
from lastword.core.errors import UserError
from lastword.setup.login import awaiting_code
from lastword.x.oauth2 import LOCALHOST_REDIRECT_URI, READ_SCOPES, WRITE_SCOPE, Authorization, OAuth2, TokenEndpoint
from lastword.x.reader import Reader


@asynccontextmanager
async def _open() -> AsyncIterator[tuple[Settings, TokenEndpoint, TokenStore]]:
    async with database(Need.OAUTH2) as (settings, db), open_credentials(settings, db) as credentials:
        assert credentials.token_endpoint and credentials.token_store, "checked by missing_settings"
        yield settings, credentials.token_endpoint, credentials.token_store


@command
async def login(
    browser: Annotated[bool, typer.Option(help="Open the page in a browser here.")] = True,
    read_only: Annotated[bool, typer.Option("--read-only", help="Do not ask for the right to post.")] = False,
) -> None:
    """Sign in as the bot's account. With no browser here, paste the address that X redirects to."""
    authorization = Authorization()
    async with _open() as (settings, endpoint, token_store), awaiting_code(authorization, out.print) as code:
        if read_only and settings.x_handle and settings.reply_mode != "off" and not settings.oauth1:
            raise UserError("The bot replies with this sign-in, so it must be able to post. Or set REPLY_MODE=off.")
        scopes = READ_SCOPES if read_only else (*READ_SCOPES, WRITE_SCOPE)
        url = endpoint.consent_url(authorization, scopes)
        other_url = endpoint.consent_url(authorization, scopes, LOCALHOST_REDIRECT_URI)
        who = f"@{settings.x_handle}" if settings.x_handle else "the bot"
        out.print(f"Open this while signed in to X as {who}:\n\n{url}\n")
        out.print("If X shows an error because your app's callback is on localhost, open this instead:")
        out.print(f"\n{other_url}\n")
        out.print("If the page that follows does not load, paste its address here within 30 seconds.")
        # With no screen, webbrowser would start a text browser over this prompt.
        if browser and (sys.platform == "darwin" or {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys()):
            webbrowser.open(url)
        try:
            grant = await endpoint.exchange(authorization, await asyncio.wait_for(code, 600))
        except TimeoutError:
            raise UserError("Nobody signed in within ten minutes.") from None
        owner = await Reader(endpoint.transport_for(grant)).me(MemoryMeter())
        if settings.x_handle not in (None, (owner.handle or "").lower()):
            raise UserError(f"That was @{owner.handle}, but this sign-in is for {who}. Nothing was stored.")
        await token_store.replace(grant)
    out.print(f"Signed in as @{owner.handle}.")


@command
async def status(as_json: AsJson = False) -> None:
    """Show the stored sign-in, without asking X. Exits 1 if there is none."""
    async with _open() as (_, _, token_store):
        grant = await token_store.stored()
    expires = datetime.fromtimestamp(grant.expires_at, UTC) if grant and grant.expires_at else None
    if as_json:
        scopes = grant.scope.split() if grant else []
        state = "signed_in" if grant else "needs_reauth"
        print_json({"state": state, "scopes": scopes, "access_expires_at": expires and expires.isoformat()})
    elif grant and expires:
        out.print(f"Signed in, with {grant.scope}. The access token is renewed from {expires:%F %R} UTC.")
    elif grant:
        out.print("Seeded from X_REFRESH_TOKEN, which has not been used yet.")
    else:
        out.print(advice_for(CHOSEN_ACCOUNT.get(), OAuth2.fix))
    raise typer.Exit(0 if grant else 1)


@command
async def logout() -> None:
    """Revoke the sign-in at X, and forget it."""
    async with _open() as (_, endpoint, token_store):
        try:
            grant = await token_store.stored()
            for token in filter(None, (grant.refresh_token, grant.access_token) if grant else ()):
                await endpoint.revoke(token)
        except UserError:
            out.print("X did not confirm the revocation. Remove the app under X's Settings > Connected apps.")
        await token_store.replace(None)
    out.print("Signed out.")
