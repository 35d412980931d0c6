"""Loads the settings and opens the database for a command, as those of the account that `--account` names."""

import asyncio
from collections.abc import AsyncIterator, Coroutine
from contextlib import asynccontextmanager

from sqlalchemy.exc import ProgrammingError

from lastword.account.ownership import check_database_owner
from lastword.cli.arguments import CHOSEN_ACCOUNT
from lastword.cli.terminal import err, warn
from lastword.config.accounts import is_one_of_several, load_account
from lastword.config.needs import Need
from lastword.config.settings import Settings
from lastword.core.costs import MemoryMeter
from lastword.core.errors import UserError
from lastword.core.states import Mode
from lastword.knowledge.facts import Facts, read_facts
from lastword.knowledge.stored_prompts import prompts_in_use
from lastword.llm.prompts import Prompts
from lastword.operator.actions import Actions
from lastword.runtime.companion_places import register_companion_places
from lastword.runtime.posting import open_actions
from lastword.store import controls, lessons
from lastword.store.database import Database
from lastword.store.embedded import EmbeddedPostgres
from lastword.store.migrate import stored_schemas
from lastword.store.opening import open_account, open_database
from lastword.store.vectors import CachedVectors


def chosen_settings(*needs: Need) -> Settings:
    return load_account(CHOSEN_ACCOUNT.get(), *needs)


@asynccontextmanager
async def database(*needs: Need) -> AsyncIterator[tuple[Settings, Database]]:
    settings = chosen_settings(Need.DATABASE, *needs)
    register_companion_places()
    async with open_database(settings.database_url, settings.data_dir) as db:
        yield settings, await database_of(settings, db, *needs)


async def database_of(settings: Settings, any_accounts: Database, *needs: Need) -> Database:
    db = await open_account(any_accounts, settings.database_schema)
    if {Need.REPLYING, Need.OAUTH2} & set(needs):
        await check_database_owner(settings, db)
    return db


@asynccontextmanager
async def posting() -> AsyncIterator[tuple[Settings, Database, Actions]]:
    """For a command that posts. With several accounts, it first says as which."""
    async with database(Need.REPLYING) as (settings, db), open_actions(await as_served(settings, db), db) as actions:
        if is_one_of_several(settings):
            err.print(f"As @{settings.x_handle}.", style="bold")
        yield settings, db, actions


async def prompts_facts_and_lessons(settings: Settings) -> tuple[Prompts, Facts, list[str]]:
    """For commands that work without a database, and so neither create nor migrate one."""
    facts = await read_facts(settings)
    if settings.database_url or EmbeddedPostgres(settings.data_dir).data.exists():
        try:
            async with open_database(settings.database_url, settings.data_dir, migrated=False) as first:
                if settings.database_schema in (None, *await stored_schemas(first)):
                    await facts.read_stored(db := first.in_schema(settings.database_schema))
                    await _embed(facts, facts.embed_missing(db))
                    return await prompts_in_use(settings, db), facts, await lessons.accepted_texts(db)
        except (UserError, ProgrammingError) as error:
            cause = error if isinstance(error, UserError) else "The database needs `lastword migrate`."
            lacking = "the accepted lessons, stored answers and site pages, or the console's prompts"
            warn(f"Going on without {lacking}. {cause}")
            return settings.prompts, facts, []
    cache = CachedVectors(settings.data_dir / "vectors.sqlite")
    await _embed(facts, facts.searcher.embed_missing(MemoryMeter(), cache))
    return settings.prompts, facts, []


async def _embed(facts: Facts, embedding: Coroutine[None, None, None]) -> None:
    """Shows the progress of a long run, and says so if words alone will be used."""
    running = asyncio.create_task(embedding)
    while not (await asyncio.wait([running], timeout=5))[0]:
        if progress := facts.searcher.progress:
            err.print(str(progress), style="dim")
    await running
    if (progress := facts.searcher.progress) and (progress.problem or not progress.ready):
        warn(progress.problem or f"{progress} Another process is embedding the rest.")


async def as_served(settings: Settings, db: Database) -> Settings:
    """Return the settings with the REPLY_MODE and DAILY_BUDGET_USD that the service last started with.

    The service may get them from an environment that this shell cannot see. A value set in this shell wins,
    except that it cannot end the service's dry run.
    """
    stored = await controls.served_mode(db)
    if stored.daily_budget is not None and "daily_budget_usd" not in settings.model_fields_set:
        settings = settings.model_copy(update={"daily_budget_usd": stored.daily_budget})
    served = Mode.DRY_RUN if stored.dry_run else stored.last or settings.reply_mode
    set_here = "reply_mode" in settings.model_fields_set
    if set_here and settings.reply_mode not in (served, stored.last):
        warn(f"REPLY_MODE is {settings.reply_mode} here, but the service last started in {served}.")
    if set_here and (settings.reply_mode is Mode.OFF or not stored.dry_run):
        return settings
    return settings.model_copy(update={"reply_mode": served})
