"""Conversations with the assistant. They are kept only in memory, since they may quote bookmarks."""

import time
from dataclasses import dataclass, field

from lastword.llm.client import Message

MEMORY_SECONDS = 3600
_MAX_CONVERSATIONS = 100
_EXCHANGES_KEPT = 50
_EXCHANGES_FOR_THE_MODEL = 6


@dataclass(frozen=True, slots=True)
class Exchange:
    question: str
    answer: str
    by_model: bool
    """The model writes Markdown. A briefing is plain text that quotes posts as they are."""


@dataclass
class Conversation:
    exchanges: list[Exchange] = field(default_factory=list)
    links: set[str] = field(default_factory=set)
    """The posts' addresses that an answer may use."""
    started: float = field(default_factory=time.monotonic)

    def add(self, exchange: Exchange) -> None:
        self.exchanges = [*self.exchanges, exchange][-_EXCHANGES_KEPT:]

    def messages(self) -> list[Message]:
        return [
            {"role": role, "content": content}
            for each in self.exchanges[-_EXCHANGES_FOR_THE_MODEL:]
            for role, content in (("user", each.question), ("assistant", each.answer))
        ]


class Conversations:
    def __init__(self) -> None:
        self._by_id: dict[str, Conversation] = {}

    def exchanges(self, context_id: str) -> list[Exchange]:
        self._drop_expired()
        return self._by_id.get(context_id, Conversation()).exchanges

    def resume_or_start(self, context_id: str) -> Conversation:
        """If there are too many, the least recently used is dropped."""
        self._drop_expired()
        conversation = self._by_id[context_id] = self._by_id.pop(context_id, Conversation())
        self._by_id = dict(list(self._by_id.items())[-_MAX_CONVERSATIONS:])
        return conversation

    def _drop_expired(self) -> None:
        cutoff = time.monotonic() - MEMORY_SECONDS
        self._by_id = {id_: each for id_, each in self._by_id.items() if each.started > cutoff}
