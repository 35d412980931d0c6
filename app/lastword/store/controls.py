"""The operator's switches, which every process shares."""

import secrets
from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from sqlalchemy import func, select, update

from lastword.core.policy import Choices, Policy
from lastword.core.states import Mode
from lastword.store.database import Executor
from lastword.store.tables import controls

IS_PAUSED = select(controls.c.paused_at.is_not(None)).scalar_subquery()
CHOICES = [select(each).scalar_subquery().label(each.name) for each in controls.c["chosen_mode", "chosen_budget"]]


@dataclass(frozen=True, slots=True)
class ServedMode:
    last: Mode | None
    """The REPLY_MODE that a service last started in."""
    dry_run: bool
    """Whether the last service that answers mentions started in a dry run."""
    daily_budget: Decimal | None
    """The DAILY_BUDGET_USD that it started with."""


def read_choices(row: Mapping[Any, Any]) -> Choices:
    return Choices(row["chosen_mode"] and Mode(row["chosen_mode"]), row["chosen_budget"])


async def policy_in_use(db: Executor, configured: Policy) -> Policy:
    """For code that has no `Conditions` at hand, which hold the same choices."""
    return configured.with_choices(read_choices((await db.execute(select(*CHOICES))).mappings().one()))


async def served_mode(db: Executor) -> ServedMode:
    row = (await db.execute(select(controls.c.last_mode, controls.c.dry_run, controls.c.configured_budget))).one()
    return ServedMode(row.last_mode and Mode(row.last_mode), row.dry_run, row.configured_budget)


async def generated_token(db: Executor) -> str:
    """The operator's token when OPERATOR_TOKEN is not set. The first call makes it."""
    token = func.coalesce(controls.c.operator_token, secrets.token_urlsafe(32))
    stored = await db.execute(update(controls).values(operator_token=token).returning(controls.c.operator_token))
    return str(stored.scalar_one())
