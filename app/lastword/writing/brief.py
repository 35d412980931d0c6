"""What is known about the mention that the writer is asked to answer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from lastword.core.formatting import span
from lastword.core.notices import Notice
from lastword.core.posts import User
from lastword.core.thread import Exchange, Thread


@dataclass(frozen=True, slots=True)
class Brief:
    bot: User
    thread: Thread
    recent_replies: Sequence[str] = ()
    exchanges: Sequence[Exchange] = ()
    """The author's other recent mentions that are not in this thread, oldest first."""
    lessons: Sequence[str] = ()
    hint: str = ""
    """What the operator asked of this draft."""
    duplicate: str | None = None
    """An earlier draft for this mention, which X refused as a duplicate."""
    notices: Sequence[Notice] = ()
    notices_at_limit: Sequence[int] = ()
    """The ids of the open notices that this reply may no longer pass on."""
    recent_topics: Sequence[str] = ()
    query: str | None = None
    """What the writer has looked up. It is None until then, and empty if the writer gave no usable query."""
    can_wait: bool = False
    """Whether to wait out a rate limit or an outage, rather than go on without the images."""
    now: datetime = field(default_factory=lambda: datetime.now(UTC))
    loaded: Mapping[str, Any] = field(default_factory=dict)
    """What each context source has loaded, by the source's name."""

    def age_of(self, written_at: datetime) -> str:
        seconds = (self.now - written_at).total_seconds()
        return "under a minute" if seconds < 60 else span(seconds)
