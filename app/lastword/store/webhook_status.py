"""What X last said about the webhook, kept so that the overview need not ask at every refresh."""

from dataclasses import asdict, dataclass, field
from datetime import timedelta

from sqlalchemy import func, select, update

from lastword.store.database import Executor
from lastword.store.tables import webhook_status


@dataclass(frozen=True)
class WebhookState:
    url: str | None = None
    valid: bool = False
    missing: list[str] = field(default_factory=list)
    """The types of event that the bot needs and X would not send."""
    error: str | None = None

    @property
    def healthy(self) -> bool:
        return self.valid and not self.missing

    @property
    def summary(self) -> str:
        if self.error:
            return f"Unknown. {self.error}"
        if not self.url:
            return "Not registered. Run `lastword webhook register URL`."
        if not self.valid:
            return f"Invalid, so X sends nothing to {self.url}. Run `lastword webhook register` to mend it."
        if self.missing:
            return f"Valid at {self.url}, but lacks {', '.join(self.missing)}. Run `lastword webhook register`."
        return f"Valid and subscribed, at {self.url}"


async def recent(db: Executor, max_age: timedelta) -> WebhookState | None:
    c = webhook_status.c
    row = (
        await db.execute(select(c.url, c.valid, c.missing, c.error).where(c.checked_at > func.now() - max_age))
    ).first()
    return WebhookState(**row._mapping) if row else None


async def save(db: Executor, state: WebhookState) -> None:
    await db.execute(update(webhook_status).values(**asdict(state), checked_at=func.now()))
