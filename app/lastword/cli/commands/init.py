"""`lastword init`."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated

import typer

from lastword.cli.arguments import CHOSEN_ACCOUNT, handle_option
from lastword.cli.runner import command
from lastword.cli.terminal import ask, out
from lastword.config.accounts import load_account
from lastword.config.load import ENV_FILE, BadSettings, build_settings, load_settings, read_env_file
from lastword.config.needs import Need, missing_settings
from lastword.config.settings import SETTING_NAMES, Settings
from lastword.core.errors import UserError
from lastword.setup import env_file
from lastword.setup.new_folders import copy_prompts, make_account_folder
from lastword.setup.questions import questions


@command
async def init(
    no_input: Annotated[bool, typer.Option("--no-input", help="Ask nothing; use --set and the environment.")] = False,
    set_: Annotated[list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="Add or change one.")] = None,
    prompts: Annotated[Path | None, typer.Option(help="Copy the prompts to this folder, for editing.")] = None,
    account: Annotated[str | None, handle_option("Add a further account, or change its settings.")] = None,
) -> None:
    """Set up the keys, a help site, a voice, a rehearsal and review mode. Safe to repeat."""
    changes = {name.strip().upper(): value for name, _, value in (pair.partition("=") for pair in set_ or [])}
    for name, value in changes.items():
        if name not in SETTING_NAMES or not value:
            # Without its "=", the argument may be a pasted secret, so it is not echoed.
            raise UserError(f"--set {name[:40]}: no setting has that name." if value else "--set needs NAME=VALUE.")
    handle = account or CHOSEN_ACCOUNT.get()
    if not handle or handle == _first_handle():
        CHOSEN_ACCOUNT.set(None)
        await _set_up_first_account(changes, prompts, interactive=not no_input)
    elif prompts:
        raise UserError("An account's prompts are in its folder, so leave out --prompts.")
    else:
        _add_account(handle, changes)


async def _set_up_first_account(changes: dict[str, str], prompts: Path | None, *, interactive: bool) -> None:
    existing, problems = read_env_file(ENV_FILE)
    if problems:
        raise BadSettings(problems)
    inherited = {n: v for n in SETTING_NAMES if (v := os.environ.get(n)) and n not in existing | changes}
    if inherited:
        out.print(f"Taken from the environment: {', '.join(inherited)}.")
    if "DATABASE_URL" in inherited:
        out.print("Lastword will make its tables in that DATABASE_URL. Is it meant for Lastword?", style="yellow")
    answers = {"REPLY_MODE": "dry-run"} | inherited | existing | changes
    build_settings(answers)
    interview_finished = False
    if interactive:
        # X shows its keys only once, so what has been pasted is saved whatever happens.
        with suppress(KeyboardInterrupt):
            _interview(answers)
            interview_finished = True

    if "X_CLIENT_ID" in answers and "X_CLIENT_SECRET" not in answers:
        answers.setdefault("TOKEN_KEY", secrets.token_urlsafe(32))
    with _writing():
        if prompts:
            copy_prompts(prompts)
            answers["PROMPTS_DIR"] = str(prompts.resolve())
        env_file.update(ENV_FILE, {name: value for name, value in answers.items() if existing.get(name) != value})

    if interview_finished:
        # The later steps need libraries that take seconds to load, and the first question should not wait for them.
        from lastword.cli.init_steps import offer_steps  # noqa: PLC0415

        await offer_steps(changes | inherited)

    settings = build_settings(read_env_file(ENV_FILE)[0])
    out.print(f"\nWrote {ENV_FILE}, with REPLY_MODE={settings.reply_mode}.", style="bold")
    for name, fault in missing_settings(settings, Need.SERVING):
        out.print(f"Still to do: {name} {fault}.", style="yellow")
    login = ["lastword auth login"] if settings.x_client_id else []
    _print_next(settings, *login, "lastword serve")
    if not (settings.x_stream or settings.base_url):
        out.print("With no public address, set X_STREAM=on and X_BEARER_TOKEN, and skip `webhook register`.")


@contextmanager
def _writing() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UserError(f"Cannot write {error.filename}: {error.strerror}.") from None


def _first_handle() -> str | None:
    try:
        return load_settings().x_handle
    except BadSettings as error:
        return error.rest.x_handle


def _add_account(handle: str, changes: dict[str, str]) -> None:
    with _writing():
        folder = make_account_folder(handle, changes)
    settings = load_account(handle)
    out.print(f"@{handle} is in {folder}, with REPLY_MODE={settings.reply_mode}.", style="bold")
    if settings.x_access_token or settings.x_refresh_token:
        out.print(f"{folder / '.env'} holds a token, so keep it out of Git and of images.", style="yellow")
    for name, fault in () if settings.oauth1 else missing_settings(settings, Need.OAUTH2):
        out.print(f"Still to do, in the main {ENV_FILE}: {name} {fault}.", style="yellow")
    login = [] if settings.oauth1 else [f"lastword --account {handle} auth login"]
    voice = f"Edit {folder / 'voice.md'}. X requires that your accounts differ in purpose and content."
    _print_next(settings, voice, *login, "lastword serve    (or restart it)")


def _print_next(settings: Settings, *first_steps: str) -> None:
    register = f"lastword webhook register{'' if settings.base_url else ' URL'}    (while it serves)"
    out.print("Next:", *first_steps, *([] if settings.x_stream else [register]), "lastword doctor", sep="\n  ")


def _interview(answers: dict[str, str]) -> None:
    for question in questions(answers):
        while question.name not in answers:
            out.print(f"\n{question.where}", style="dim")
            label = f"{question.name} [{question.default}]: " if question.default else f"{question.name}: "
            if not (answer := ask(label, secret=question.secret) or question.default):
                break
            try:
                value = getattr(build_settings({question.name: answer}), question.name.lower())
                answers[question.name] = ("on" if value else "off") if isinstance(value, bool) else str(value)
            except BadSettings as error:
                out.print(*error.problems, style="red")
