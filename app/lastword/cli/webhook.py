"""`lastword webhook`."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from lastword.cli.common import AsJson, command, database, out, print_json
from lastword.core.errors import UserError
from lastword.core.escaping import inert

if TYPE_CHECKING:
    from lastword.account.credentials import Credentials
    from lastword.config.settings import Need, Settings
    from lastword.setup.webhook import Registrar
    from lastword.store.database import Database

commands = typer.Typer(help="Register, check or remove X's webhook.", no_args_is_help=True)
Url = Annotated[str | None, typer.Argument(help="The service's public address. Default: PUBLIC_URL.")]


@asynccontextmanager
async def _open(*needs: "Need") -> AsyncIterator[tuple["Settings", "Database", "Credentials", "Registrar"]]:
    from lastword.account.credentials import open_credentials
    from lastword.config.settings import Need
    from lastword.setup.webhook import registrar_for

    async with database(Need.BEARER, *needs) as (settings, db), open_credentials(settings, db) as credentials:
        registrar = registrar_for(settings, credentials, db)
        assert registrar, "checked by Settings.missing"
        yield settings, db, credentials, registrar


@commands.command()
@command
async def register(
    url: Url = None,
    replace: Annotated[bool, typer.Option("--replace", help="Take the webhook over from another URL.")] = False,
) -> None:
    """Make the webhook and its subscriptions. Safe to repeat. The service must be up."""
    from lastword.account.identity import Identity
    from lastword.config.settings import Need
    from lastword.core.costs import MemoryMeter
    from lastword.setup.webhook import webhook_url
    from lastword.x.reader import Reader

    async with _open(Need.REPLYING) as (settings, db, credentials, registrar):
        if not (url := webhook_url(url) if url else registrar.own_url):
            raise UserError("Give the service's public address, or set PUBLIC_URL.")
        # X's docs ask for OAuth 2.0 on private events, though its spec allows OAuth 1.0a as well.
        user = (
            credentials.oauth2
            if credentials.token_store and await credentials.token_store.stored()
            else credentials.user
        )
        assert user and settings.x_handle, "checked by Settings.missing"
        bot = await Identity(db, Reader(user), settings.x_handle, settings.x_user_id).verify(MemoryMeter())
        refused = await registrar.register(url, user, bot.id, replace=replace)
        found = await registrar.status(bot.id, url)
    if refused:
        advice = "X's docs ask for OAuth 2.0 here: run `lastword auth login`, then register again."
        raise UserError("\n".join(["X refused these subscriptions:", *refused, advice]))
    if not found.healthy:
        raise UserError(found.summary)
    out.print(inert(found.summary))


@commands.command()
@command
async def status(as_json: AsJson = False) -> None:
    """Show the webhook and its subscriptions. Exits 1 unless all is well."""
    from lastword.store import state

    async with _open() as (settings, db, _, registrar):
        found = await registrar.status(settings.x_user_id or await state.bot_id(db))
    if as_json:
        print_json(asdict(found))
    else:
        out.print(inert(found.summary))
    raise typer.Exit(0 if found.healthy else 1)


@commands.command()
@command
async def remove(url: Url = None) -> None:
    """Remove the webhook and its subscriptions."""
    from lastword.setup.webhook import webhook_url

    async with _open() as (_, _, _, registrar):
        removed = await registrar.remove(url and webhook_url(url))
    out.print(f"Removed the webhook at {inert(removed)}" if removed else "There was no webhook.")
