"""Changes the mode and the daily budget. The latest change wins, whether an operator's or one to the settings."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Annotated

from pydantic import Field, TypeAdapter, ValidationError
from sqlalchemy import RowMapping, func, insert, select, update

from lastword.core.errors import BadInput, Declined
from lastword.core.formatting import dollars
from lastword.core.policy import Choices, Policy
from lastword.core.states import Mode, read_mode
from lastword.store import alerts
from lastword.store.controls import read_choices
from lastword.store.database import Database, Executor
from lastword.store.tables import control_changes, controls

MAX_BUDGET = 100_000
_AMOUNT: TypeAdapter[Decimal] = TypeAdapter(Annotated[Decimal, Field(ge=0, le=MAX_BUDGET)])
_CHANGES_SHOWN = 20


def parse_mode(typed: str) -> Mode:
    mode = read_mode(typed)
    if mode == Mode.OFF:
        raise BadInput("bad_request", "Only REPLY_MODE can turn replies off. To stop the bot now, pause it.")
    if mode not in tuple(Mode):
        raise BadInput("bad_request", "The mode must be auto, review or dry-run.")
    return Mode(mode)


def parse_budget(typed: str | float) -> Decimal:
    try:
        return abs(round(_AMOUNT.validate_python(str(typed).strip().removeprefix("$")), 4))
    except ValidationError:
        fault = f"The daily budget must be a number of dollars from 0 to {MAX_BUDGET}, such as 7.50."
        raise BadInput("bad_request", fault) from None


def require_no_brake(configured: Policy) -> None:
    if configured.is_braked:
        fault = f"REPLY_MODE is {configured.mode} in the account's .env or the environment. Change it there."
        raise Declined("dry_run" if configured.mode is Mode.DRY_RUN else "replies_off", fault)


async def choose(db: Database, configured: Policy, wanted: Choices, who: str) -> None:
    """Mentions that are already held stay held. Those that wait for the budget move when it allows."""
    if wanted.mode:
        require_no_brake(configured)
    async with db.transaction() as tx:
        earlier = read_choices((await tx.execute(select(controls).with_for_update())).mappings().one())
        in_use = configured.with_choices(earlier)
        if wanted.mode not in (None, earlier.mode):
            # No service may have started yet, and the first one must be able to tell that the setting has changed.
            setting = func.coalesce(controls.c.configured_mode, configured.mode)
            await tx.execute(update(controls).values(chosen_mode=wanted.mode, configured_mode=setting))
            await _record(tx, f"{who} set the mode to {wanted.mode}. It was {in_use.mode}.")
        if (budget := wanted.daily_budget) is not None and budget != earlier.daily_budget:
            amount = func.coalesce(controls.c.configured_budget, configured.daily_budget)
            await tx.execute(update(controls).values(chosen_budget=budget, configured_budget=amount))
            was = dollars(in_use.daily_budget)
            await _record(tx, f"{who} set the daily budget to {dollars(budget)}. It was {was}.")


async def adopt_settings(db: Database, configured: Policy) -> None:
    """As a service starts, each setting that the owner has changed ends the operator's choice."""
    async with db.transaction() as tx:
        stored = (await tx.execute(select(controls).with_for_update())).one()
        await tx.execute(update(controls).values(last_mode=configured.mode))
        # A process with replies off may run beside the one that answers mentions, so it ends no choice or dry run.
        if configured.mode is Mode.OFF:
            return
        values: dict[str, object] = {"configured_mode": configured.mode, "configured_budget": configured.daily_budget}
        values["dry_run"] = configured.mode is Mode.DRY_RUN
        # An owner who turns replies back on in another mode must not find the bot in auto.
        was_off = stored.last_mode == Mode.OFF and stored.chosen_mode == Mode.AUTO != configured.mode
        if stored.chosen_mode and (stored.configured_mode != configured.mode or was_off):
            values["chosen_mode"] = None
            new_mode, old_mode = configured.mode, stored.chosen_mode
            await _record(tx, f"REPLY_MODE changed to {new_mode}, which ends the choice of {old_mode}.")
        if stored.chosen_budget is not None and stored.configured_budget != configured.daily_budget:
            values["chosen_budget"] = None
            new, old = dollars(configured.daily_budget), dollars(stored.chosen_budget)
            await _record(tx, f"DAILY_BUDGET_USD changed to {new}, which ends the choice of {old}.")
        await tx.execute(update(controls).values(values))


async def latest_changes(db: Executor) -> Sequence[RowMapping]:
    latest = select(control_changes).order_by(control_changes.c.id.desc()).limit(_CHANGES_SHOWN)
    return (await db.execute(latest)).mappings().all()


async def _record(tx: Executor, sentence: str) -> None:
    added = await tx.execute(insert(control_changes).values(sentence=sentence).returning(control_changes.c.id))
    await alerts.add(tx, f"controls {added.scalar_one()}", sentence)
