"""`lastword doctor`."""

from dataclasses import asdict
from typing import Annotated

import typer
from rich.text import Text

from lastword.cli.arguments import CHOSEN_ACCOUNT, AsJson
from lastword.cli.runner import command
from lastword.cli.terminal import out, print_json
from lastword.core.formatting import inert
from lastword.setup.checks import Check, Findings
from lastword.setup.doctor import RULES, examine

_COLOURS = {"ok": "green", "warn": "yellow", "fail": "red", "skip": "dim"}


@command
async def doctor(
    as_json: AsJson = False,
    test_alert: Annotated[bool, typer.Option("--test-alert", help="Send a test alert.")] = False,
) -> None:
    """Check each link from X to the model, and give the fix for any that fails. Posts nothing."""
    findings = Findings((lambda _: None) if as_json else _print)
    await examine(findings, test_alert=test_alert, only=CHOSEN_ACCOUNT.get())
    healthy = not any(check.status == "fail" for check in findings.checks)
    if as_json:
        print_json({"ok": healthy, "checks": [asdict(check) for check in findings.checks], "rules": RULES})
    else:
        out.print("\nX's rules that no program can check:", *RULES, sep="\n  - ")
    raise typer.Exit(0 if healthy else 1)


def _print(check: Check) -> None:
    detail = inert(f"@{check.account}: {check.detail}" if check.account else check.detail)
    indented = detail.replace("\n", "\n" + " " * 21)
    out.print(Text.assemble((f"{check.status:<6}", _COLOURS[check.status]), f"{check.name:<15}", indented))
