"""How the bot is doing. The API, `lastword status`, banners, metrics and alerts all read it."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from decimal import Decimal

from lastword.core.accounts import SCHEMA_PREFIX
from lastword.core.advice import HALT_SENTENCES, advice_for
from lastword.core.costs import Budget
from lastword.core.failures import ALL_OF_X
from lastword.core.formatting import counted, day_and_time, span
from lastword.core.health import Component
from lastword.core.notices import Notice
from lastword.core.policy import Choices, Policy
from lastword.core.spending import Spending
from lastword.core.states import Mode, Reason
from lastword.operator.component_status import (
    START_A_WORKER,
    ComponentState,
    ComponentStatus,
    component_status,
    count_mentions,
)
from lastword.store import controls, health, ledger, queue, snapshots, suspensions
from lastword.store.database import Database
from lastword.store.suspensions import Side, Suspension

_LONG_WAIT = timedelta(minutes=5)
# The other components need no entry, because the message that they store with a failure already gives advice.
_ADVICE = {
    **dict.fromkeys(
        (Component.POLL, Component.READS, Component.TIMELINE, Component.POSTING),
        "Lastword keeps trying. If it goes on, check X's status page, and the app's access in X's developer console.",
    ),
    **dict.fromkeys(
        (Component.MODEL, Component.CHECKER, Component.RANKING),
        "Lastword keeps trying. If it goes on, check the provider's status page, and run `lastword doctor`.",
    ),
}
_IN_ALERTS = {
    Component.EVENTS: "X sent no event for some mentions, or the stream is down. Run `lastword doctor`.",
    Component.FILES: "An edit could not be loaded, and the last good version is still in use.",
    Component.WORKER: START_A_WORKER,
}


@dataclass(frozen=True, slots=True)
class Problem:
    """One cause of trouble that holds now."""

    component: Component
    state: ComponentState
    lasted: timedelta
    headline: str
    advice: str
    """What happened, what to do and what waits. It may quote X or the model."""
    advice_for_alerts: str
    """The advice without any words from X or the model, because their errors may repeat a post."""
    action: str | None
    """The API's route that checks it again."""

    @property
    def is_long_wait(self) -> bool:
        return self.state is ComponentState.RATE_LIMITED and self.lasted >= _LONG_WAIT


@dataclass(frozen=True, slots=True)
class BotStatus:
    now: datetime
    mode: Mode
    paused: bool
    notices: tuple[Notice, ...]
    components: dict[Component, ComponentStatus]
    suspensions: list[Suspension]
    spending: Spending
    configured: Policy
    choices: Choices
    waiting: int
    first_too_old_at: datetime | None
    """When the oldest waiting mention will be skipped as too old."""
    further_account: str | None
    """The handle, unless this is the first account."""

    @property
    def spent(self) -> dict[Budget, Decimal]:
        return self.spending.today

    @property
    def budget(self) -> Decimal:
        return self.spending.policy.daily_budget

    @property
    def mode_is_chosen(self) -> bool:
        return self.choices.mode is not None and not self.configured.is_braked

    @property
    def mode_source(self) -> str:
        if self.mode_is_chosen:
            return f"chosen by an operator, in place of REPLY_MODE={self.configured.mode}"
        return "from REPLY_MODE"

    @property
    def budget_source(self) -> str:
        if self.choices.daily_budget is not None:
            return f"chosen by an operator, in place of DAILY_BUDGET_USD={self.configured.daily_budget}"
        return "from DAILY_BUDGET_USD"

    @property
    def over_budget(self) -> bool:
        return bool(self.spending.stops)

    @property
    def halted(self) -> bool:
        return any(suspension.halt for suspension in self.suspensions)

    @property
    def problems(self) -> list[Problem]:
        """A component that only reports another's halt, as the stream does, is not listed as a second problem."""
        halts = {each.detail for each in self.suspensions if each.halt}
        return [
            self._problem(each)
            for each in self.components.values()
            if each.needs_attention and (each.suspension or each.said not in halts)
        ]

    def _problem(self, part: ComponentStatus) -> Problem:
        lasted, name = self.now - (part.since or self.now), part.name
        halt = part.suspension and part.suspension.halt
        if part.suspension and part.suspension.scope == ALL_OF_X:
            name = "Every request to X"
        if halt:
            advice, for_alerts = _sentences(part.said), HALT_SENTENCES[halt]
        elif part.state is ComponentState.FAILING:
            advice = _sentences(part.said, _ADVICE.get(part.component))
            for_alerts = (_ADVICE | _IN_ALERTS).get(part.component, "")
        elif lasted < _LONG_WAIT:
            advice = for_alerts = "There is nothing to fix."
        else:
            limited = f"It has been limited for {span(lasted.total_seconds())}."
            advice = for_alerts = f"{limited} If that goes on, check that service's plan, limits and balance."
        waiting = self.describe_waiting(part.waiting) if part.waiting else None
        return Problem(
            component=part.component,
            state=part.state,
            lasted=lasted,
            headline=f"{name}: {part.summary}.",
            advice=advice_for(self.further_account, _sentences(advice, waiting)),
            advice_for_alerts=advice_for(self.further_account, _sentences(for_alerts, waiting)),
            action="/api/check" if halt or part.component is Component.EVENTS else None,
        )

    def describe_waiting(self, count: int) -> str:
        limit = f"A mention is skipped once it is {span(self.configured.max_age.total_seconds())} old"
        first = f", the first on {day_and_time(self.first_too_old_at)}" if self.first_too_old_at else ""
        return f"{counted(count, 'mention is', 'mentions are')} waiting. {limit}{first}."


async def read_status(db: Database, configured: Policy) -> BotStatus:
    conditions, records, waiting = await snapshots.conditions(db), await health.read_all(db), await queue.waiting(db)
    now, policy = conditions.now, configured.with_choices(conditions.choices)
    # With replies off nothing uses the components or tests a halt, so their old faults would never clear.
    replying = policy.mode is not Mode.OFF
    in_force = await suspensions.in_force(db, Side.REPLIES) if replying else []

    def status_of(component: Component) -> ComponentStatus:
        if component is Component.DATABASE:
            return ComponentStatus(component, ComponentState.OK, now, None)
        record, suspension = records[component], next((each for each in in_force if each.component is component), None)
        checker_off = component is Component.CHECKER and not (policy.check_drafts or suspension)
        if checker_off or not (replying or component is Component.FILES):
            return ComponentStatus(component, ComponentState.UNUSED, record.worked_at, record.said)
        return component_status(component, record, suspension, waiting, now)

    oldest = min((group.oldest_posted_at for group in waiting if group.oldest_posted_at), default=None)
    return BotStatus(
        now=now,
        mode=policy.mode,
        paused=conditions.paused,
        notices=conditions.notices,
        components={component: status_of(component) for component in Component},
        suspensions=in_force,
        spending=Spending(now, policy, await ledger.recent_totals(db)),
        configured=configured,
        choices=conditions.choices,
        waiting=count_mentions(waiting),
        first_too_old_at=oldest and oldest + policy.max_age,
        further_account=db.schema and db.schema.removeprefix(SCHEMA_PREFIX),
    )


async def describe_stoppages(db: Database, policy: Policy) -> str:
    """The status in a few words for the briefing, or nothing if all is well. It never quotes X or the model."""
    waiting = await queue.waiting(db)
    # The assistant may run with replies off beside the process that answers, so its own mode says nothing.
    replying = bool(waiting) or (await controls.served_mode(db)).last is not Mode.OFF
    problems = (await read_status(db, replace(policy, mode=Mode.AUTO if replying else Mode.OFF))).problems
    sentences = []
    if over_budget := count_mentions([group for group in waiting if group.reason is Reason.OVER_BUDGET]):
        sentences.append(f"{counted(over_budget, 'mention is', 'mentions are')} waiting because the budget is spent.")
    for state in ComponentState:
        if names := sorted(each.component for each in problems if each.state is state):
            sentences.append(f"{state.replace('_', '-').capitalize()}: {', '.join(names)}.")
    return " ".join([*sentences, "Run `lastword status` for more."]) if sentences else ""


def _sentences(*parts: str | None) -> str:
    """Joins the parts, and adds a full stop to any that lacks one, as a message from X or the model may."""
    return " ".join(part if part.rstrip('"”').endswith((".", "!", "?")) else f"{part}." for part in parts if part)
