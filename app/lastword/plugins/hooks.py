"""What a plugin is given and may return. Each hook may be sync or async. docs/write-a-plugin.md has examples."""

from dataclasses import dataclass, field

import pluggy

PROJECT = "lastword"
"""The name of the hooks' marker, and of the entry point group."""

hookimpl = pluggy.HookimplMarker(PROJECT)
_hookspec = pluggy.HookspecMarker(PROJECT)


@dataclass(frozen=True, slots=True)
class Mention:
    id: str
    text: str
    author: str
    """A handle, without the @."""
    account: str | None = field(default=None, compare=False)
    """The handle of our account that was mentioned, without the @."""


@dataclass(frozen=True, slots=True)
class Event:
    post_id: str
    status: str
    """One of replied, held, skipped and failed."""
    reason: str | None
    kind: str | None = None
    """The writer's label, such as bug. None if the writer gave none."""
    topic: str | None = None
    """A few words that derive from a stranger's post, so treat them as untrusted text."""
    account: str | None = field(default=None, compare=False)
    """The handle of our account that has this outcome, without the @."""


@dataclass(frozen=True, slots=True)
class Skip:
    """Leaves the mention unanswered. The operator is shown the reason."""

    reason: str


@dataclass(frozen=True, slots=True)
class Hold:
    """Leaves the mention for a person. The operator is shown the reason."""

    reason: str


class Hooks:
    @_hookspec
    def admit(self, mention: Mention) -> Skip | Hold | None:
        """Called once the built-in rules have let a mention through, before the model is paid."""

    @_hookspec
    def context(self, mention: Mention) -> str | None:
        """Returns text that the writer and the checker are shown."""

    @_hookspec
    def check_draft(self, draft: str, mention: Mention) -> str | None:
        """Returns an objection. The writer gets one chance to meet it."""

    @_hookspec
    def on_event(self, event: Event) -> None:
        """Called after an outcome has been committed."""
