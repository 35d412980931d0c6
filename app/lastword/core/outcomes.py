"""What can be decided about a mention. Deciding stores nothing; `replies/settle.py` stores an outcome."""

from collections.abc import Collection
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import ClassVar, Self

from lastword.core.engagement import Changes, Engagement
from lastword.core.health import Component
from lastword.core.posts import Post
from lastword.core.states import Reason, Status

MAX_TRIES = 3


@dataclass(frozen=True, slots=True)
class Refusal:
    """An answer that may be this mention's fault, and that halts `scope` if several mentions get it in a row."""

    component: Component
    scope: str
    answer: str


@dataclass(frozen=True)
class Outcome:
    status: ClassVar[Status]
    reason: Reason | None = None
    detail: str | None = None
    _: KW_ONLY
    seconds: float = 0
    """For how long no worker takes the mention."""
    changes: Changes = field(default_factory=Changes)
    """What is stored with it, such as a draft."""
    refusal: Refusal | None = None

    def keeping(self, changes: Changes) -> Self:
        """Adds changes from an earlier step. The outcome's own take precedence."""
        return replace(self, changes=changes | self.changes)


@dataclass(frozen=True)
class Ready(Outcome):
    """The draft is finished, and goes to the publisher."""

    status = Status.QUEUED
    bystanders: Collection[str] = field(default=(), kw_only=True)
    """The users whom X must leave out of the reply."""


@dataclass(frozen=True)
class Skip(Outcome):
    status = Status.SKIPPED
    reason: Reason = field()


@dataclass(frozen=True)
class OptOut(Skip):
    """The writer found that the author wants no more replies."""

    account_ids: Collection[str] = field(default=(), kw_only=True)
    """In a deployment with several accounts, all those that the post speaks to. Only one account reads it."""


@dataclass(frozen=True)
class Hold(Outcome):
    status = Status.HELD
    reason: Reason = field()


class Wait(Outcome):
    """The mention goes back in the queue. With no reason, it only waits its turn."""

    status = Status.QUEUED


@dataclass(frozen=True)
class Retry(Outcome):
    """An attempt failed through this mention's own fault. After `MAX_TRIES` it fails for `reason`, or is held."""

    status = Status.FAILED
    reason: Reason = field()
    then_hold: bool = field(default=False, kw_only=True)


class Sending(Outcome):
    """The reply is about to be sent, or may be on X already."""

    status = Status.POSTING


@dataclass(frozen=True)
class Replied(Outcome):
    status = Status.REPLIED
    reply: Post = field(kw_only=True)


Ruling = Skip | Hold


def starting_over(engagement: Engagement, target_id: str, ruling: Ruling | None = None) -> Outcome:
    """Begins an unsent mention again after its author edits it. One that is with a person keeps its hold and draft."""
    changes = Changes(target_id=target_id)
    if target_id != engagement.target_id:
        changes |= Changes(edited_version=engagement.version + 1, translation=None)
    is_gone = ruling is not None and ruling.reason in (Reason.DELETED, Reason.FORGOTTEN)
    awaits_a_person = engagement.urgent and engagement.status is Status.HELD and not is_gone
    if awaits_a_person or not isinstance(ruling, Skip):
        if engagement.approval:
            return Hold(Reason.EDITED, changes=changes)
        if engagement.status is Status.HELD and engagement.reason and (engagement.urgent or engagement.typed):
            return Hold(engagement.reason, changes=changes)
    return (ruling or Wait()).keeping(changes | Changes(draft=None, typed=False, checked=False, approval=None, tries=0))
