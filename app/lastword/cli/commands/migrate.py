"""`lastword migrate`."""

from lastword.cli.database import database, database_of
from lastword.cli.runner import command
from lastword.cli.terminal import out
from lastword.config.accounts import account_folders, load_account


@command
async def migrate() -> None:
    async with database() as (_, db):
        for handle in account_folders(load_account(None)):
            await database_of(load_account(handle), db)
        out.print("The database is up to date.")
