"""`lastword token`."""

from lastword.cli.database import database
from lastword.cli.runner import command
from lastword.store import controls


@command
async def token() -> None:
    async with database() as (settings, db):
        print(settings.operator_token or await controls.generated_token(db.in_schema(None)))
