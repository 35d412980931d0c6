"""Brings the schema up to date, safely when several processes start together."""

from pathlib import Path

import procrastinate
from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection

from lastword.config.files import shipped
from lastword.core.errors import UserError
from lastword.store.database import Database, lock


class NewerSchema(UserError):
    pass


def _config() -> Config:
    config = Config()
    config.set_main_option("script_location", str(shipped("migrations")).replace("%", "%%"))
    return config


def _pending(connection: Connection) -> list[str]:
    revisions = [script.revision for script in ScriptDirectory.from_config(_config()).walk_revisions()][::-1]
    current = MigrationContext.configure(connection).get_current_revision()
    if current and current not in revisions:
        raise NewerSchema(f"The database is at revision {current}, from a newer Lastword. Upgrade this one.")
    return revisions[revisions.index(current) + 1 :] if current else revisions


def _upgrade(connection: Connection, revision: str) -> None:
    config = _config()
    config.attributes["connection"] = connection
    command.upgrade(config, revision)


async def pending(db: Database) -> list[str]:
    async with db.transaction() as tx:
        return await tx.run_sync(_pending)


async def migrate(db: Database, *, up_to: str | None = None) -> list[str]:
    """Returns the revisions that were due. Each commits by itself, as a new enum value must before use."""
    due = [revision for revision in await pending(db) if up_to is None or revision <= up_to]
    for revision in due:
        async with db.transaction() as tx:
            await lock(tx, "migrate")
            if revision in await tx.run_sync(_pending):
                await tx.run_sync(_upgrade, revision)
    return due


def apply_queue_migrations(connection: Connection, first: str, last: str) -> None:
    """Run Procrastinate's own files between two of its versions. Released ones never change, so neither do ours."""
    folder = Path(procrastinate.__file__).parent / "sql" / "migrations"
    for path in sorted(folder.glob("*.sql")):
        if first <= path.name[:8] <= last:
            connection.exec_driver_sql(path.read_text(encoding="utf-8"), execution_options={"no_parameters": True})
