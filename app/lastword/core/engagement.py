"""One mention, and what became of it."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from lastword.core.posts import User
from lastword.core.states import Reason, Stance, Status

OPERATOR = User("operator", name="You")
"""The author of a request for a standalone post, which goes through the publisher like any mention."""


class Approval(StrEnum):
    APPROVED = "approved"
    """The operator wants the draft sent, within the cap."""
    OVERRIDE = "override"
    """The operator wants it sent whatever the cap says."""


@dataclass(frozen=True, slots=True)
class Engagement:
    post_id: str
    """The first id of the mention's edit history."""
    target_id: str
    """Its newest version, which is the one to answer."""
    author_id: str
    conversation_id: str | None
    source: str
    posted_at: datetime
    status: Status
    reason: Reason | None
    stance: Stance | None
    draft: str | None
    reply_id: str | None
    approval: Approval | None
    look_from: datetime | None
    """Where to start in the bot's timeline when looking for a reply that may have been posted."""
    tries: int
    """Attempts that failed through something about this mention. Three end it."""
    setbacks: int
    """Attempts that met an outage. They only lengthen the next delay."""
    version: int
    """Raised by every change of state, which is a compare-and-set on it."""
    changed_at: datetime
    due: bool

    @property
    def standalone(self) -> bool:
        return self.author_id == OPERATOR.id


@dataclass(frozen=True, slots=True)
class Attempt:
    """A text that the model wrote, and what the guards objected to."""

    text: str
    faults: tuple[str, ...] = ()
