"""Checks each link in the chain from X to the model, and gives the fix for each that fails. It posts nothing."""

import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, aclosing, asynccontextmanager

from lastword.account.credentials import open_credentials
from lastword.config.accounts import account_folders, read_account, require_known
from lastword.config.load import BadSettings, load_settings, misspelt_names
from lastword.config.needs import Need
from lastword.config.settings import Settings
from lastword.core.costs import MemoryMeter
from lastword.core.errors import UserError
from lastword.core.failures import Halted
from lastword.core.formatting import counted, dollars
from lastword.knowledge.stored_prompts import prompts_in_use
from lastword.llm.client import Model
from lastword.setup.account_checks import AccountChecks, name_account
from lastword.setup.alert_check import examine_alerts
from lastword.setup.checks import Check
from lastword.setup.embeddings_check import examine_embeddings
from lastword.setup.event_checks import EventChecks
from lastword.setup.tools_check import examine_tools
from lastword.setup.vision_check import examine_vision
from lastword.store import account as account_store
from lastword.store import migrate
from lastword.store.database import Database
from lastword.store.opening import open_database
from lastword.writing.context.source import Resources
from lastword.writing.draft import Drafter
from lastword.writing.trying.trial import probe_models

RULES = (
    "X must approve AI-written replies before you launch: apply at help.x.com/forms/platform.",
    "Turn on the account's Automated label, linked to an account that a person runs.",
    "Say in the bio that it is a bot, and who runs it.",
)


async def examine(*, test_alert: bool = False, only: str | None = None) -> AsyncIterator[Check]:
    """`only` is the handle of the one account to check. A finding that several accounts share is given once."""
    seen = set()
    async for check in _examine(test_alert, only):
        if check not in seen:
            seen.add(check)
            yield check


async def _examine(test_alert: bool, only: str | None) -> AsyncIterator[Check]:
    try:
        first, problems = load_settings(Need.SERVING), []
    except BadSettings as error:
        first, problems = error.rest, error.problems
    try:
        folders = account_folders(first)
    except BadSettings as error:
        first, folders, problems = first.model_copy(update={"accounts_dir": None}), {}, problems + error.problems
    if problems:
        yield Check("settings", "fail", "\n".join(problems))
    # The default in its place would be the real X, or a database that is not theirs.
    if any(
        each.startswith(("X_API_BASE_URL", "DATABASE_URL", "LLM_BASE_URL must", "EMBED_BASE_URL")) for each in problems
    ):
        return
    if only:
        require_known(first, only)
    chosen = [first] if only in (None, first.x_handle) else []
    if chosen and not problems:
        yield name_account(Check("settings", "ok", f"REPLY_MODE is {first.reply_mode}."), first)
    for handle, folder in folders.items():
        if only in (None, handle):
            try:
                chosen.append(settings := read_account(first, handle, folder, Need.SERVING))
                yield Check("settings", "ok", f"REPLY_MODE is {settings.reply_mode}.", handle)
            except BadSettings as error:
                own = [problem for problem in error.problems if problem not in problems]
                yield Check("settings", "fail" if own else "skip", "\n".join(own) or "Fix those above first.", handle)
    for file, name, meant in misspelt_names(folders.values()):
        yield Check("settings", "warn", f"{name} in {file} is not a setting. Did you mean {meant}?")

    async with AsyncExitStack() as stack:
        opened = None
        try:
            opened = await stack.enter_async_context(open_database(first.database_url, first.data_dir, migrated=False))
            yield (database_check := await _examine_schema(opened, first))
        except UserError as error:
            yield (database_check := Check("database", "fail", str(error)))
        db = opened if database_check.status == "ok" else None
        accounts = []
        for settings in chosen:
            own_db = db and db.in_schema(settings.database_schema)
            if own_db and own_db.schema and (check := await _examine_schema(own_db, settings)).status != "ok":
                yield name_account(check, settings)
                own_db = None
            accounts.append(account := await stack.enter_async_context(_open_account(settings, own_db)))
            async for check in account.keys_and_owner():
                yield check
        app = (await stack.enter_async_context(open_credentials(first, None))).app
        async for check in EventChecks(first, app, db, [each for each in accounts if each.replies]).run():
            yield check
        for account in accounts:
            async for check in account.controls():
                yield check
        if first.alert_webhook_url or test_alert:
            yield await examine_alerts(first, db, send_test=test_alert)
        if first.embeddings:
            yield await examine_embeddings(first.embeddings)
        if accounts:
            async for check in _examine_models(accounts):
                yield check


async def _examine_schema(db: Database, settings: Settings) -> Check:
    if due := await migrate.pending(db):
        migrations = counted(len(due), "migration is", "migrations are")
        return Check("database", "warn", f"{migrations} due. Run `lastword migrate` or `serve`.")
    return Check("database", "ok", f"{'Postgres' if settings.database_url else 'Embedded Postgres'}, migrated.")


@asynccontextmanager
async def _open_account(settings: Settings, db: Database | None) -> AsyncIterator[AccountChecks]:
    if db and (owner := await account_store.get(db)) and settings.x_handle not in (None, owner.handle):
        # Another account's X_REFRESH_TOKEN would replace the owner's stored sign-in.
        settings = settings.model_copy(update={"x_refresh_token": None})
    async with open_credentials(settings, db) as credentials:
        yield AccountChecks(settings, credentials, db)


async def _examine_models(accounts: list[AccountChecks]) -> AsyncIterator[Check]:
    """Every account's prompts are loaded, and the model is paid to answer only the first that load."""
    if not (settings := accounts[0].settings).model:
        yield Check("model", "skip", "None is set.")
        return
    async with aclosing(Model(settings.model)) as model:
        drafters = []
        for account in accounts:
            try:
                prompts = await prompts_in_use(account.settings, account.db)
                drafters.append((account.settings, Drafter.load(account.settings, prompts, model, Resources())))
            except UserError as error:
                yield account.named(Check("model", "fail", str(error)))
        if not drafters:
            return
        yield (model_check := await _examine_model(*drafters[0]))
        if model_check.status != "ok":
            return
        if seeing := [each.settings for each in accounts if each.settings.llm_vision]:
            yield await examine_vision(model)
            if settings.check_model and any(each.check_drafts for each in seeing):
                yield await examine_vision(model.for_checks(settings.check_model))
        yield await examine_tools(model)


async def _examine_model(settings: Settings, drafter: Drafter) -> Check:
    meter, started = MemoryMeter(), time.monotonic()
    try:
        await probe_models(drafter, meter)
    except UserError as error:
        models = "LLM_MODEL, CHECK_MODEL" if settings.check_model else "LLM_MODEL"
        advice = "" if isinstance(error, Halted) else f" Check LLM_BASE_URL, {models} and LLM_JSON_MODE."
        return Check("model", "fail", f"{error}{advice}")
    answers = "A draft and a check" if settings.check_drafts else "A structured answer"
    return Check("model", "ok", f"{answers} in {time.monotonic() - started:.1f} s, for {dollars(meter.usd)}.")
