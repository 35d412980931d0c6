"""Reads the settings of the further accounts. Each has a folder in ACCOUNTS_DIR, which is named for its handle."""

import re
from collections.abc import Iterable
from pathlib import Path

from lastword.config.load import BadSettings, build_settings, load_settings, read_env_file, unquote
from lastword.config.needs import Need, missing_settings
from lastword.config.settings import (
    DeploymentSettings,
    FurtherAccountSettings,
    Settings,
    UninheritedSettings,
    field_names,
)
from lastword.core.errors import UserError
from lastword.core.posts import HANDLE

_FOLDER_SETTINGS = ("PROMPTS_DIR", "FACTS_DIR", "KNOWLEDGE_DIR")
_INHERITED_TOGETHER = ({"timezone", "tz"}, {"x_operator_username", "x_operator_user_id"})
"""Each pair says one thing in two ways, so an account that sets either inherits neither."""
_WORKING_FOLDERS = (".", "__MACOSX", "__pycache__", "lost+found")


def _folders(settings: Settings) -> list[Path]:
    """Files, hidden folders and those that programs leave behind are passed over."""
    entries = sorted(settings.accounts_dir.iterdir()) if settings.accounts_dir else []
    return [entry for entry in entries if entry.is_dir() and not entry.name.startswith(_WORKING_FOLDERS)]


def is_one_of_several(settings: Settings) -> bool:
    return bool(_folders(settings))


def account_folders(first: Settings) -> dict[str, Path]:
    """The folders by handle."""
    folders: dict[str, Path] = {}
    for folder in _folders(first):
        handle = folder.name.removeprefix("@").lower()
        if not re.fullmatch(HANDLE, handle):
            raise BadSettings([f"{folder} is in ACCOUNTS_DIR, so its name must be an X handle. Rename or move it."])
        if handle == first.x_handle:
            raise BadSettings([f"{folder} is for the account in X_HANDLE, which needs no folder. Move it away."])
        if folders.setdefault(handle, folder) != folder:
            raise BadSettings([f"{folders[handle]} and {folder} are for the same account. Keep one."])
    return folders


def account_handles(first: Settings) -> list[str]:
    """The handle of every account, beginning with the first account's if it is set."""
    return [handle for handle in (first.x_handle, *account_folders(first)) if handle]


def further_accounts(first: Settings, *needs: Need) -> list[Settings]:
    return [read_account(first, handle, folder, *needs) for handle, folder in account_folders(first).items()]


def load_account(handle: str | None, *needs: Need) -> Settings:
    """None is the first account. No other account's `.env` is read, so a mistake in one does not stop this one."""
    if handle and handle != (first := load_settings()).x_handle:
        require_known(first, handle)
        return read_account(first, handle, account_folders(first)[handle], *needs)
    return load_settings(*needs)


def require_known(first: Settings, handle: str) -> None:
    if handle not in (handles := account_handles(first)):
        known = ", ".join(f"@{each}" for each in handles) or "none"
        raise UserError(f"There is no account @{handle} here. Accounts: {known}. `lastword init --account` adds one.")


def refused_names(names: Iterable[str]) -> list[str]:
    return [
        f"{name} belongs to the whole deployment. Set it in the environment or the main .env instead."
        for name in names
        if name.lower() in field_names(DeploymentSettings)
    ]


def read_account(first: Settings, handle: str, folder: Path, *needs: Need) -> Settings:
    """The environment belongs to the first account, so only the folder's `.env` can override what is inherited."""
    env_file = folder / ".env"
    values, problems = read_env_file(env_file)
    problems += refused_names(values)
    for name in _FOLDER_SETTINGS:
        if path := unquote(values.pop(name, "")):
            values[name] = str(folder / Path(path).expanduser())
    implied = {"X_HANDLE": handle, "PROMPTS_DIR": str(folder), "ACCOUNTS_DIR": str(first.accounts_dir or "")}
    try:
        own = build_settings(implied | values)
    except BadSettings as error:
        own, problems = error.rest, problems + error.problems
    if own.x_handle not in (None, handle):
        problems.append("X_HANDLE differs from the folder's name. Remove it, since the name gives the handle.")
    overridden = (pair for pair in _INHERITED_TOGETHER if pair & own.model_fields_set)
    names = first.model_fields_set.difference(field_names(UninheritedSettings), *overridden)
    inherited = {name: getattr(first, name) for name in names}
    settings = FurtherAccountSettings.model_construct(
        **inherited | {name: getattr(own, name) for name in own.model_fields_set}
    )
    if problems := problems or [f"{name} {advice}." for name, advice in missing_settings(settings, *needs)]:
        raise BadSettings(problems, settings, where=f"{env_file}, for @{handle}")
    return settings
