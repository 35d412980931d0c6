"""`lastword migrate`."""

from lastword.cli.database import database
from lastword.cli.runner import command
from lastword.cli.terminal import out


@command
async def migrate() -> None:
    async with database():
        out.print("The database is up to date.")
