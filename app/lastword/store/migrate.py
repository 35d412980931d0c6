"""Brings the schema up to date, safely when several processes start together."""

from functools import cache
from pathlib import Path

import procrastinate
from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, func, inspect, select, text
from sqlalchemy.schema import CreateSchema

from lastword.config.files import shipped
from lastword.core.accounts import SCHEMA_PREFIX
from lastword.core.errors import UserError
from lastword.store.database import Database, Executor, lock


class NewerSchema(UserError):
    pass


_LAST_QUEUE_REVISION = "0002"
"""The revisions up to this one build the job queue, which all accounts share."""


def _config(connection: Connection | None = None) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(shipped("migrations")).replace("%", "%%"))
    return config


@cache
def _revisions() -> list[str]:
    return [script.revision for script in ScriptDirectory.from_config(_config()).walk_revisions()][::-1]


def _pending(connection: Connection, schema: str | None) -> list[str]:
    current = MigrationContext.configure(connection, opts={"version_table_schema": schema}).get_current_revision()
    if current and current not in _revisions():
        raise NewerSchema(f"The database is at revision {current}, from a newer Lastword. Upgrade this one.")
    done = current or (_LAST_QUEUE_REVISION if schema else "")
    return [revision for revision in _revisions() if revision > done]


def _upgrade(connection: Connection, schema: str | None, revision: str) -> None:
    if revision not in _pending(connection, schema):
        return
    if schema:
        # Migrations name no schema. This setting ends with the transaction, so it is safe behind a pooler.
        connection.execute(select(func.set_config("search_path", schema, True)))
        if not inspect(connection).has_table("alembic_version", schema):
            connection.execute(CreateSchema(schema, if_not_exists=True))
            command.stamp(_config(connection), _LAST_QUEUE_REVISION)
    command.upgrade(_config(connection), revision)


async def pending(db: Database) -> list[str]:
    async with db.transaction() as tx:
        return await tx.run_sync(_pending, db.schema)


async def migrate(db: Database, *, up_to: str | None = None) -> list[str]:
    """Returns the revisions that were due.

    In the first account's schema each commits by itself, as a new enum value of the job queue must before use.
    """
    due = [revision for revision in await pending(db) if up_to is None or revision <= up_to]
    for revision in due[-1:] if db.schema else due:
        async with db.transaction() as tx:
            await lock(tx, "migrate")
            await tx.run_sync(_upgrade, db.schema, revision)
    return due


async def stored_schemas(db: Executor) -> list[str]:
    """The schema of every further account, including those whose folder has been taken away."""
    found = text("""
        SELECT schemaname FROM pg_tables
        WHERE tablename = 'engagements' AND starts_with(schemaname, :prefix) AND schemaname <> current_schema()
        ORDER BY schemaname
    """)
    return list((await db.execute(found, {"prefix": SCHEMA_PREFIX})).scalars())


def apply_queue_migrations(connection: Connection, first: str, last: str) -> None:
    """Run Procrastinate's own files between two of its versions. Released ones never change, so neither do ours."""
    folder = Path(procrastinate.__file__).parent / "sql" / "migrations"
    for path in sorted(folder.glob("*.sql")):
        if first <= path.name[:8] <= last:
            connection.exec_driver_sql(path.read_text(encoding="utf-8"), execution_options={"no_parameters": True})
