"""The commands that look after the database."""

from typing import Annotated

import typer

from lastword.account.ownership import rename_schema
from lastword.cli.database import database, database_of
from lastword.cli.runner import command
from lastword.cli.terminal import out
from lastword.config.accounts import account_folders, load_account
from lastword.store import controls


@command
async def migrate() -> None:
    """Bring the database up to date."""
    async with database() as (_, db):
        for handle in account_folders(load_account(None)):
            await database_of(load_account(handle), db)
        out.print("The database is up to date.")


_Handle = Annotated[str, typer.Argument(help="A handle, with or without its @.")]


@command
async def rename(old: _Handle, new: _Handle) -> None:
    """Keep a further account's data after its handle changes."""
    async with database() as (_, db):
        await rename_schema(db, old, new)
    out.print("The data is now under the new handle. Give the account's folder that name, and start Lastword.")


@command
async def token() -> None:
    """Show the operator's token, which opens the console and the API."""
    async with database() as (settings, db):
        print(settings.operator_token or await controls.generated_token(db.in_schema(None)))
