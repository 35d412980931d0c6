"""Commands for setting up: init and doctor."""

import os
import secrets
import shutil
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from lastword.cli.common import AsJson, ask, command, out, print_json
from lastword.core.errors import UserError
from lastword.core.text import inert

commands = typer.Typer()
PANEL = "Go live"


@commands.command(rich_help_panel=PANEL)
@command
async def init(
    no_input: Annotated[bool, typer.Option("--no-input", help="Ask nothing; use --set and the environment.")] = False,
    set_: Annotated[list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="Add or change one.")] = None,
    prompts: Annotated[Path | None, typer.Option(help="Copy the prompts to this folder, for editing.")] = None,
) -> None:
    """Ask for what is needed and write .env. What the file already holds is kept."""
    from lastword.configuration import ENV_FILE, BadSettings, build_settings, read_env_file
    from lastword.settings import SETTING_NAMES, Need
    from lastword.setup import env_file
    from lastword.setup.questions import questions
    from lastword.shipped import shipped

    existing, problems = read_env_file(ENV_FILE)
    if problems:
        raise BadSettings(problems)
    changes = {name.strip().upper(): value for name, _, value in (pair.partition("=") for pair in set_ or [])}
    if not all(name in SETTING_NAMES and value for name, value in changes.items()):
        raise UserError("Each --set must be NAME=VALUE, with the name of a setting.")
    inherited = {name: value for name in SETTING_NAMES if (value := os.environ.get(name))}
    answers = {"REPLY_MODE": "dry-run"} | inherited | existing | changes
    build_settings(answers)

    for question in () if no_input else questions(answers):
        while question.name not in answers:
            out.print(f"\n{question.where}", style="dim")
            if not (answer := ask(f"{question.name}: ", secret=question.secret)):
                break
            try:
                checked = getattr(build_settings({question.name: answer}), question.name.lower())
                answers[question.name] = str(checked)
            except BadSettings as error:
                out.print(*error.problems, style="red")

    if "X_CLIENT_ID" in answers and "X_CLIENT_SECRET" not in answers:
        answers.setdefault("TOKEN_KEY", secrets.token_urlsafe(32))
    try:
        if prompts:
            prompts.mkdir(parents=True, exist_ok=True)
            for source in shipped("prompts").iterdir():
                if not (prompts / source.name).exists():
                    shutil.copyfile(source, prompts / source.name)
            answers["PROMPTS_DIR"] = str(prompts.resolve())
        env_file.update(ENV_FILE, {name: value for name, value in answers.items() if existing.get(name) != value})
    except OSError as error:
        raise UserError(f"Cannot write {error.filename}: {error.strerror}.") from None

    settings = build_settings(answers)
    out.print(f"\nWrote {ENV_FILE}, with REPLY_MODE={settings.reply_mode}.", style="bold")
    for name, fault in settings.missing(Need.SERVING):
        out.print(f"Still to do: {name} {fault}.", style="yellow")
    login = ["lastword auth login"] if settings.x_client_id else []
    steps = [*login, "lastword serve", "lastword webhook register URL    (while it serves)", "lastword doctor"]
    out.print("Next:", *steps, sep="\n  ")


@commands.command(rich_help_panel=PANEL)
@command
async def doctor(as_json: AsJson = False) -> None:
    """Check each link from X to the model, and give the fix for any that fails. Posts nothing."""
    from rich.text import Text

    from lastword.setup.doctor import RULES, examine

    checks, colours = [], {"ok": "green", "warn": "yellow", "fail": "red", "skip": "dim"}
    async for check in examine():
        checks.append(check)
        if not as_json:
            detail = inert(check.detail).replace("\n", "\n" + " " * 21)
            out.print(Text.assemble((f"{check.status:<6}", colours[check.status]), f"{check.name:<15}", detail))
    healthy = not any(check.status == "fail" for check in checks)
    if as_json:
        print_json({"ok": healthy, "checks": [asdict(check) for check in checks], "rules": RULES})
    else:
        out.print("\nX's rules that no program can check:", *RULES, sep="\n  - ")
    raise typer.Exit(0 if healthy else 1)
