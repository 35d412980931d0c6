"""Checks each link in the chain from X to the model, and gives the fix for each that fails. It posts nothing."""

from contextlib import AsyncExitStack
from pathlib import Path

import httpx

from lastword.account.credentials import open_credentials
from lastword.config.accounts import account_folders, read_account, require_known
from lastword.config.files import BadFile
from lastword.config.load import BadSettings, load_settings, misspelt_names
from lastword.config.needs import Need
from lastword.config.settings import Settings
from lastword.core.errors import UserError
from lastword.core.formatting import counted
from lastword.core.health import Component
from lastword.knowledge.folder import Folder
from lastword.operator.alerts.destination import NotDelivered, destination_at
from lastword.setup.account_checks import AccountChecks
from lastword.setup.checks import Check, Findings
from lastword.setup.event_checks import EventChecks
from lastword.setup.model_checks import examine_embeddings, examine_models
from lastword.store import account as account_store
from lastword.store import health, migrate
from lastword.store.database import Database
from lastword.store.opening import open_database

RULES = (
    "X must approve AI-written replies before you launch: apply at help.x.com/forms/platform.",
    "Turn on the account's Automated label, linked to an account that a person runs.",
    "Say in the bio that it is a bot, and who runs it.",
)
# If one of these is invalid, the default in its place would be the real X, or a database that is not the owner's.
_UNSAFE_PROBLEMS = ("X_API_BASE_URL", "DATABASE_URL", "LLM_BASE_URL must", "EMBED_BASE_URL")


async def examine(findings: Findings, *, test_alert: bool = False, only: str | None = None) -> None:
    """`only` is the handle of the one account to check."""
    first, folders, problems = _read_first_account()
    if problems:
        findings.add(Check("settings", "fail", "\n".join(problems)))
    if any(problem.startswith(_UNSAFE_PROBLEMS) for problem in problems):
        return
    chosen = _examine_settings(first, folders, problems, only, findings)

    async with AsyncExitStack() as stack:
        try:
            opened = await stack.enter_async_context(open_database(first.database_url, first.data_dir, migrated=False))
            if db := await _if_migrated(opened, findings):
                kind = "Postgres" if first.database_url else "Embedded Postgres"
                findings.add(Check("database", "ok", f"{kind}, migrated."))
        except UserError as error:
            db = None
            findings.add(Check("database", "fail", str(error)))
        accounts = []
        for settings in chosen:
            accounts.append(await _open_account(stack, settings, db, findings.about(settings)))
            await accounts[-1].examine_keys_and_owner()
        app = (await stack.enter_async_context(open_credentials(first, None))).app
        await EventChecks(first, app, db, findings, [each for each in accounts if each.replies]).examine()
        for account in accounts:
            await account.examine_controls()
        if first.alert_webhook_url or test_alert:
            findings.add(await _examine_alerts(first, db, send_test=test_alert))
        if first.embeddings:
            findings.add(await examine_embeddings(first.embeddings))
        if accounts:
            await examine_models(accounts, findings)


def _read_first_account() -> tuple[Settings, dict[str, Path], list[str]]:
    """Returns its valid settings, the further accounts' folders, and what is wrong with either."""
    try:
        first, problems = load_settings(Need.SERVING), []
    except BadSettings as error:
        first, problems = error.rest, error.problems
    try:
        return first, account_folders(first), problems
    except BadSettings as error:
        return first.model_copy(update={"accounts_dir": None}), {}, problems + error.problems


def _examine_settings(
    first: Settings, folders: dict[str, Path], problems: list[str], only: str | None, findings: Findings
) -> list[Settings]:
    """Returns the settings of the accounts that can be checked further."""
    if only:
        require_known(first, only)
    chosen = [first] if only in (None, first.x_handle) else []
    if chosen and not problems:
        findings.about(first).add(Check("settings", "ok", f"REPLY_MODE is {first.reply_mode}."))
    for handle, folder in folders.items():
        if only in (None, handle):
            try:
                chosen.append(read_account(first, handle, folder, Need.SERVING))
                findings.add(Check("settings", "ok", f"REPLY_MODE is {chosen[-1].reply_mode}.", handle))
            except BadSettings as error:
                own = "\n".join(problem for problem in error.problems if problem not in problems)
                findings.add(Check("settings", "fail" if own else "skip", own or "Fix those above first.", handle))
    for settings in chosen:
        try:
            Folder(settings.facts_dir, settings.prompts).list()
        except BadFile as error:
            findings.about(settings).add(Check("facts", "fail", str(error)))
    for file, name, meant in misspelt_names(folders.values()):
        findings.add(Check("settings", "warn", f"{name} in {file} is not a setting. Did you mean {meant}?"))
    return chosen


async def _if_migrated(db: Database, findings: Findings) -> Database | None:
    if due := await migrate.pending(db):
        migrations = counted(len(due), "migration is", "migrations are")
        findings.add(Check("database", "warn", f"{migrations} due. Run `lastword migrate` or `serve`."))
    return None if due else db


async def _open_account(
    stack: AsyncExitStack, settings: Settings, db: Database | None, findings: Findings
) -> AccountChecks:
    if db and settings.database_schema:
        db = await _if_migrated(db.in_schema(settings.database_schema), findings)
    if db and (owner := await account_store.get(db)) and settings.x_handle not in (None, owner.handle):
        # Another account's X_REFRESH_TOKEN would replace the owner's stored sign-in.
        settings = settings.model_copy(update={"x_refresh_token": None})
    return AccountChecks(settings, await stack.enter_async_context(open_credentials(settings, db)), db, findings)


async def _examine_alerts(settings: Settings, db: Database | None, *, send_test: bool) -> Check:
    """A test is sent only on request, because people will see it."""
    if not settings.alert_webhook_url:
        return Check("alerts", "fail", "ALERT_WEBHOOK_URL is not set.")
    try:
        async with httpx.AsyncClient() as http:
            destination = destination_at(settings.alert_webhook_url, http)
            if send_test:
                await destination.send("Lastword", "This is a test from `lastword doctor`.", urgent=False)
    except BadSettings as error:
        return Check("alerts", "fail", "\n".join(error.problems))
    except NotDelivered as error:
        return Check("alerts", "fail", f"{error} Check ALERT_WEBHOOK_URL.")
    if send_test:
        if db:
            await health.mark_worked(db, Component.ALERTS)
        return Check("alerts", "ok", "The test alert was accepted.")
    if db and (record := (await health.read_all(db))[Component.ALERTS]).failing_since:
        return Check("alerts", "fail", f"The last alert failed. {record.said}")
    return Check("alerts", "ok", "The address is well formed. To send a test, run `lastword doctor --test-alert`.")
