"""`lastword doctor`."""

from dataclasses import asdict
from typing import Annotated

import typer
from rich.text import Text

from lastword.cli.arguments import CHOSEN_ACCOUNT, AsJson
from lastword.cli.runner import command
from lastword.cli.terminal import out, print_json
from lastword.core.escaping import inert
from lastword.setup.doctor import RULES, examine


@command
async def doctor(
    as_json: AsJson = False,
    test_alert: Annotated[bool, typer.Option("--test-alert", help="Send a test alert.")] = False,
) -> None:
    """Check each link from X to the model, and give the fix for any that fails. Posts nothing."""
    checks, colours = [], {"ok": "green", "warn": "yellow", "fail": "red", "skip": "dim"}
    async for check in examine(test_alert=test_alert, only=CHOSEN_ACCOUNT.get()):
        checks.append(check)
        if not as_json:
            detail = inert(f"@{check.account}: {check.detail}" if check.account else check.detail).replace(
                "\n", "\n" + " " * 21
            )
            out.print(Text.assemble((f"{check.status:<6}", colours[check.status]), f"{check.name:<15}", detail))
    healthy = not any(check.status == "fail" for check in checks)
    if as_json:
        print_json({"ok": healthy, "checks": [asdict(check) for check in checks], "rules": RULES})
    else:
        out.print("\nX's rules that no program can check:", *RULES, sep="\n  - ")
    raise typer.Exit(0 if healthy else 1)
