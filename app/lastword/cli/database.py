"""Loads the settings and opens the database for a command."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from lastword.cli.terminal import err
from lastword.config.load import load_settings
from lastword.config.settings import Need, Settings
from lastword.core.states import Mode
from lastword.store import state
from lastword.store.database import Database
from lastword.store.opening import open_database


@asynccontextmanager
async def database(*needs: Need) -> AsyncIterator[tuple[Settings, Database]]:
    settings = load_settings(Need.DATABASE, *needs)
    async with open_database(settings.database_url, settings.data_dir) as db:
        yield settings, db


async def as_served(settings: Settings, db: Database) -> Settings:
    """Return the settings with the REPLY_MODE that the service last started in.

    The service may get its mode from an environment that this shell cannot see. A mode set in this shell wins,
    unless the service is in a dry run.
    """

    served = Mode(await state.get(db, state.Key.MODE) or settings.reply_mode)
    set_here = "reply_mode" in settings.model_fields_set
    if set_here and served is not settings.reply_mode:
        err.print(
            f"REPLY_MODE is {settings.reply_mode} here, but the service last started in {served}.", style="yellow"
        )
    return settings if set_here and served is not Mode.DRY_RUN else settings.model_copy(update={"reply_mode": served})
