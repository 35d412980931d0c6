"""Makes the folders that `lastword init` offers: one of prompts, and one for a further account."""

import os
import shutil
from collections.abc import Collection, Mapping
from pathlib import Path

from lastword.config.accounts import account_folders, refused_names
from lastword.config.files import shipped
from lastword.config.load import ENV_FILE, BadSettings, build_settings, load_settings, read_env_file, unquote
from lastword.core.errors import UserError
from lastword.llm.prompts import OWNERS_FACTS
from lastword.setup import env_file

_ACCOUNT_ENV = """\
# The settings of @{handle}. The folder may be committed or built into an image, so keep secrets out of this file.
# `lastword --account {handle} auth login` keeps the account's tokens in the database.

# These are as in the main .env, unless they are set here.
REPLY_MODE=dry-run
# DAILY_BUDGET_USD=5
# AUTHOR_DAILY_LIMIT=10

# These are never taken from the main .env.
# FACTS_URLS=https://example.com/help
# STATUS_PAGE_URL=https://status.example.com
"""


def copy_prompts(folder: Path, *, leave_out: Collection[str] = ()) -> None:
    """No file that is already there is replaced."""
    folder.mkdir(parents=True, exist_ok=True)
    for source in shipped("prompts").iterdir():
        if source.name.lower() not in leave_out and not (folder / source.name).exists():
            copy = shutil.copytree if source.is_dir() else shutil.copyfile
            copy(source, folder / source.name)


def make_account_folder(handle: str, changes: Mapping[str, str]) -> Path:
    """A folder that is in use gets only the changes, since a new file in it would override an edit in the console."""
    if problems := refused_names(changes):
        raise BadSettings(problems, where="--set")
    # A folder in a setting is relative to the account's, which may not be there yet.
    build_settings({name: value for name, value in changes.items() if not name.endswith("_DIR")})
    given = unquote(os.environ.get("ACCOUNTS_DIR", "")) or unquote(read_env_file(ENV_FILE)[0].get("ACCOUNTS_DIR", ""))
    if given:
        Path(given).expanduser().mkdir(parents=True, exist_ok=True)
    first = load_settings()
    if first.x_handle is None:
        raise UserError("X_HANDLE is not set. Run `lastword init` for the first account before you add another.")
    # The path is relative, so that it also holds in an image.
    accounts_dir = first.accounts_dir or Path("accounts")
    folder = account_folders(first).get(handle, accounts_dir / handle)
    if not (folder.is_dir() and any(folder.iterdir())):
        copy_prompts(folder, leave_out=OWNERS_FACTS)
        (folder / ".env").write_text(_ACCOUNT_ENV.format(handle=handle), encoding="utf-8")
    if changes:
        env_file.update(folder / ".env", changes)
    if not given:
        env_file.update(ENV_FILE, {"ACCOUNTS_DIR": str(accounts_dir)})
    return folder
