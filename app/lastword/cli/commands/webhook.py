"""Register, check or remove X's webhook."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import asdict
from typing import Annotated, NoReturn

import typer

from lastword.account.credentials import Credentials, open_credentials
from lastword.account.identity import Identity
from lastword.cli.arguments import CHOSEN_ACCOUNT, AsJson
from lastword.cli.database import database, database_of
from lastword.cli.runner import command
from lastword.cli.terminal import agrees, out, print_json, warn
from lastword.config.accounts import account_folders, is_one_of_several, load_account
from lastword.config.needs import Need
from lastword.config.settings import Settings
from lastword.core.advice import advice_for
from lastword.core.costs import MemoryMeter
from lastword.core.errors import UserError
from lastword.core.formatting import counted, inert
from lastword.core.states import Mode
from lastword.setup.webhook import (
    Registrar,
    WebhookRefused,
    leftover_subscriptions,
    no_folder,
    registrar_for,
    webhook_url,
)
from lastword.setup.webhook_status import WebhookState
from lastword.store import account
from lastword.store.database import Database
from lastword.store.migrate import stored_schemas
from lastword.x.reader import Reader

Url = Annotated[str | None, typer.Argument(help="Public address. Default: PUBLIC_URL, unless X_STREAM is on.")]


_Work = Callable[[Settings, Database, Credentials, Registrar], Awaitable[WebhookState]]


@asynccontextmanager
async def _open() -> AsyncIterator[tuple[Settings, Database, Registrar]]:
    async with database(Need.BEARER) as (settings, db), open_credentials(settings, None) as credentials:
        registrar = registrar_for(settings, credentials, db)
        assert registrar, "checked by missing_settings"
        yield settings, db, registrar


async def _in_each_account(only: str | None, work: _Work, *needs: Need) -> dict[str, WebhookState]:
    """Returns the states by handle. Among several accounts, one that is off is skipped and an error is a state."""
    states = {}
    async with database(Need.BEARER) as (_, any_db):
        handles = [only] if only else [None, *account_folders(load_account(None))]
        for handle in handles:
            name = handle or load_account(None).x_handle or ""
            try:
                if len(handles) > 1 and load_account(handle).reply_mode is Mode.OFF:
                    continue
                db = await database_of(settings := load_account(handle, *needs), any_db, *needs)
                async with open_credentials(settings, db) as credentials:
                    registrar = registrar_for(settings, credentials, db)
                    assert registrar, "checked by missing_settings"
                    states[name] = await work(settings, db, credentials, registrar)
            except UserError as error:
                if len(handles) == 1 or isinstance(error, WebhookRefused):
                    raise
                states[name] = WebhookState(error=advice_for(handle, str(error)))
    if not states:
        raise UserError("REPLY_MODE is off in every account, so none needs events.")
    return states


def _report(states: dict[str, WebhookState], *, as_json: bool = False) -> NoReturn:
    if as_json:
        by_handle = {handle: asdict(state) for handle, state in states.items()}
        print_json(next(iter(by_handle.values())) | ({"accounts": by_handle} if len(states) > 1 else {}))
    else:
        for handle, state in states.items():
            out.print(inert((f"@{handle}: " if len(states) > 1 else "") + (state.error or state.summary)))
    raise typer.Exit(0 if all(state.healthy for state in states.values()) else 1)


@command
async def register(
    url: Url = None,
    replace: Annotated[bool, typer.Option("--replace", help="Take the webhook over from another URL.")] = False,
) -> None:
    """Make the webhook and its subscriptions. Safe to repeat. The service must be up."""

    async def subscribe(
        settings: Settings, db: Database, credentials: Credentials, registrar: Registrar
    ) -> WebhookState:
        address, user = webhook_url(url) if url else registrar.own_url, credentials.user
        if not (address or settings.x_stream):
            raise WebhookRefused(
                "Give the service's public address, or set PUBLIC_URL. If it has none, set X_STREAM=on."
            )
        assert user and settings.x_handle, "checked by missing_settings"
        identity = Identity(db, Reader(user), user.credential, settings.x_handle, settings.x_user_id)
        bot = await identity.verify(MemoryMeter())
        outcomes = await registrar.register(address, bot.id, replace=replace)
        found = await registrar.status(bot.id, address)
        for outcome in outcomes:
            out.print(inert(f"@{bot.handle} {outcome}" if is_one_of_several(settings) else str(outcome)))
        if refused := ", ".join(outcome.event_type for outcome in outcomes if not outcome.subscribed):
            raise UserError(" ".join([f"X refused these subscriptions: {refused}.", *registrar.subscriber.advice]))
        if not found.healthy:
            raise UserError(found.summary)
        return found

    # Every account has to move to a webhook that replaces another.
    states = await _in_each_account(None if replace else CHOSEN_ACCOUNT.get(), subscribe, Need.REPLYING)
    _report(states)


@command
async def status(as_json: AsJson = False) -> None:
    """Show the webhook and its subscriptions. Exits 1 unless all is well."""

    async def read(settings: Settings, db: Database, _: Credentials, registrar: Registrar) -> WebhookState:
        return await registrar.status(settings.x_user_id or await account.bot_id(db))

    states = await _in_each_account(CHOSEN_ACCOUNT.get(), read)
    _report(states, as_json=as_json)


@command
async def remove(url: Url = None) -> None:
    """Remove the webhook and its subscriptions."""
    async with _open() as (settings, db, registrar):
        if settings.x_stream and not url:
            further = [await account.bot_id(db.in_schema(schema)) for schema in await stored_schemas(db)]
            count = await registrar.leave_stream(settings.x_user_id or await account.bot_id(db), *further)
            subscriptions = counted(count, "subscription", "subscriptions")
            out.print(f"Removed {subscriptions}. `serve` makes them again for as long as X_STREAM is on.")
            out.print("To remove a webhook, name its URL.")
            return
        removed = await registrar.remove(url and webhook_url(url))
    out.print(f"Removed the webhook at {inert(removed)}" if removed else "There was no webhook.")


@command
async def prune(yes: Annotated[bool, typer.Option("--yes", help="Remove them without asking.")] = False) -> None:
    """Unsubscribe the accounts whose folders are gone. Names them, and asks first."""
    async with _open() as (settings, db, registrar):
        if not (leftover := await leftover_subscriptions(load_account(None), db, registrar.api)):
            out.print("No former account has a subscription.")
            return
        for handle, subscriptions in leftover.items():
            count = counted(len(subscriptions), "subscription", "subscriptions")
            warn(f"{no_folder(handle, settings)}, and has {count}.")
        if not (yes or agrees("Remove them, so that X sends no more of their events?")):
            raise UserError("Nothing was removed. To remove them without being asked, add --yes.")
        for handle, subscriptions in leftover.items():
            for subscription in subscriptions:
                await registrar.api.unsubscribe(subscription)
            out.print(f"Removed {counted(len(subscriptions), 'subscription', 'subscriptions')} of @{handle}.")
