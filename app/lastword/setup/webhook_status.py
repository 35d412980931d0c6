"""What X last said about the webhook and the subscriptions, kept so that the overview need not ask at every refresh."""

from dataclasses import asdict, dataclass, field
from datetime import timedelta

from sqlalchemy import exists, func, select, update

from lastword.core.health import Component
from lastword.store.database import Executor
from lastword.store.tables import health, webhook_status

_MAX_AGE = timedelta(minutes=5)
_MAX_AGE_OF_A_FAULT = timedelta(seconds=10)


@dataclass(frozen=True)
class WebhookState:
    url: str | None = None
    valid: bool = False
    missing: list[str] = field(default_factory=list)
    """The types of event that the bot needs and X would not send."""
    error: str | None = None
    stream: bool = False
    """Events come over the stream, so no webhook is needed."""

    @property
    def healthy(self) -> bool:
        return (self.valid or self.stream) and not (self.missing or self.error)

    @property
    def summary(self) -> str:
        if self.error:
            return f"Unknown. {self.error}"
        if self.stream:
            return self._stream_summary
        if not self.url:
            return "Not registered. Run `lastword webhook register URL`."
        if not self.valid:
            return f"Invalid, so X sends nothing to {self.url}. Run `lastword webhook register` to mend it."
        if self.missing:
            return f"Valid at {self.url}, but lacks {', '.join(self.missing)}. Run `lastword webhook register`."
        return f"Valid and subscribed, at {self.url}"

    @property
    def _stream_summary(self) -> str:
        if self.missing:
            lacking = ", ".join(self.missing)
            return f"Not needed with the stream, but its subscriptions lack {lacking}. Run `lastword webhook register`."
        if not self.url:
            return "Not needed. The account is subscribed to X's stream."
        return f"{'Valid' if self.valid else 'Invalid'} at {self.url}. The account is also subscribed to X's stream."


async def recent(db: Executor, *, stream: bool) -> WebhookState | None:
    """Returns None if the stored state is too old, or is an error and another request to X has worked since."""
    c = webhook_status.c
    x_worked_since = exists().where(
        health.c.link.in_([Component.READS, Component.POSTING]), health.c.worked_at > c.checked_at
    )
    stored = select(c.url, c.valid, c.missing, c.error, (func.now() - c.checked_at).label("age")).where(
        c.checked_at.is_not(None), c.stream == stream, c.error.is_(None) | ~x_worked_since
    )
    if not (row := (await db.execute(stored)).first()):
        return None
    state = WebhookState(row.url, row.valid, row.missing, row.error, stream)
    return state if row.age < (_MAX_AGE if state.healthy else _MAX_AGE_OF_A_FAULT) else None


async def save(db: Executor, state: WebhookState) -> None:
    await db.execute(update(webhook_status).values(**asdict(state), checked_at=func.now()))
