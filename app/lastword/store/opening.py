"""Opens the database that the settings name: theirs, or the embedded one."""

from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager, nullcontext
from pathlib import Path

import psycopg
from psycopg.conninfo import conninfo_to_dict
from sqlalchemy import exc, select

from lastword.core.errors import UserError
from lastword.store.database import Database
from lastword.store.embedded import EmbeddedPostgres
from lastword.store.migrate import migrate, stored_schemas


class Unreachable(UserError):
    pass


@asynccontextmanager
async def open_database(url: str | None, data_dir: Path, *, migrated: bool = True) -> AsyncIterator[Database]:
    with nullcontext(url) if url else EmbeddedPostgres(data_dir).attach() as address:
        try:
            password = str(conninfo_to_dict(address).get("password", ""))
        except psycopg.ProgrammingError:
            raise Unreachable("DATABASE_URL cannot be read. Percent-encode any punctuation in its password.") from None
        async with aclosing(Database(address)) as db:
            try:
                await (_migrate_every_account(db) if migrated else db.execute(select(1)))
            except exc.DBAPIError as error:
                cause = str(error.orig).partition("\n")[0]
                # An unescaped @ turns the rest of a password into the host's name.
                if address.count("@") > 1 or (len(password) > 8 and password in cause):
                    cause = "its password may hold punctuation that must be percent-encoded"
                raise Unreachable(f"Postgres cannot be used: {cause}. Check DATABASE_URL.") from None
            yield db


async def open_account(db: Database, schema: str | None) -> Database:
    """`db` may be any account's. A further account's schema is made if it is new."""
    if schema is None:
        return db.in_schema(None)
    try:
        await migrate(own := db.in_schema(schema))
    except exc.ProgrammingError as error:
        cause = str(error.orig).partition("\n")[0]
        raise Unreachable(f"Postgres refused to make the schema {schema}: {cause}. Its user needs CREATE.") from None
    return own


async def _migrate_every_account(db: Database) -> None:
    for schema in (None, *await stored_schemas(db)):
        await migrate(db.in_schema(schema))
