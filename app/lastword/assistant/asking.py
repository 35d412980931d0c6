"""Answers a question with a bounded loop of tool calls."""

import json
import re
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass, field

from lastword.assistant import briefing
from lastword.assistant.failures import ToolFailure, as_failure
from lastword.assistant.tools import Tools
from lastword.core.costs import Meter
from lastword.core.errors import UserError
from lastword.core.posts import storable
from lastword.llm.client import Message, Model
from lastword.llm.structured import without_reasoning

MAX_QUESTION = 4000
MAX_ROUNDS = 4
_MAX_CALLS = 4
_MAX_RESULT = 24_000
_MAX_CONVERSATIONS, _MAX_MESSAGES = 100, 12
MEMORY_SECONDS = 3600
_OPEN_QUESTION = re.compile(
    r"\W*(?:(?:hey|so|ok)\W+)?"
    r"(?:what(?:['’]?s| is) new|anything new|catch me up|what did i miss|brief me)(?: today)?\W*",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Step:
    text: str
    final: bool = False


@dataclass
class _Conversation:
    """Kept only in memory, since it may quote bookmarks."""

    messages: list[Message] = field(default_factory=list)
    links: set[str] = field(default_factory=set)
    started: float = field(default_factory=time.monotonic)


class Assistant:
    def __init__(self, tools: Tools, model: Model | None, meter: Meter, persona: str) -> None:
        self.tools = tools
        self._model = model
        self._meter = meter
        self._persona = persona
        self._conversations: dict[str, _Conversation] = {}

    async def ask(self, question: str, context_id: str) -> AsyncIterator[Step]:
        """A step for each tool used, then the answer. Raises `Failure`."""
        question = storable(question).strip()
        if not 0 < len(question) <= MAX_QUESTION:
            raise ToolFailure("bad_argument", f"question: must be 1 to {MAX_QUESTION:,} characters.")
        conversation = self._recall(context_id)
        asked = {"role": "user", "content": question}
        try:
            steps = self._brief(conversation) if _OPEN_QUESTION.fullmatch(question) else self._loop(conversation, asked)
            async for step in steps:
                if step.final:
                    said = {"role": "assistant", "content": step.text}
                    conversation.messages = [*conversation.messages, asked, said][-_MAX_MESSAGES:]
                yield step
        except UserError as error:
            raise as_failure(error) from None

    async def _brief(self, conversation: _Conversation) -> AsyncIterator[Step]:
        yield Step("Gathering the briefing.")
        result = await self.tools.call("briefing", {})
        conversation.links |= _links(json.dumps(result))
        yield Step(result.get("error") or briefing.as_text(result), final=True)

    async def _loop(self, conversation: _Conversation, asked: Message) -> AsyncIterator[Step]:
        if self._model is None:
            raise ToolFailure(
                "config", 'Questions need a model: set LLM_MODEL and a key. "What\'s new?" works without one.'
            )
        offered = [
            {"type": "function", "function": {"name": name, "description": tool.description, "parameters": tool.schema}}
            for name, tool in self.tools.table.items()
        ]
        messages = [{"role": "system", "content": self._persona}, *conversation.messages, asked]
        for rounds_left in reversed(range(MAX_ROUNDS + 1)):
            choice = {} if rounds_left else {"tool_choice": "none"}
            said = await self._model.chat(self._meter, messages, tools=offered, **choice)
            if not (said.tool_calls and rounds_left):
                break
            messages.append({"role": "assistant", **said.model_dump(exclude_none=True)})
            for number, call in enumerate(said.tool_calls):
                result = {"error": f"At most {_MAX_CALLS} tools at a time."}
                if number < _MAX_CALLS:
                    yield Step(f"Reading {call.function.name[:40]}.")
                    result = await self.tools.call(call.function.name, call.function.arguments or {})
                conversation.links |= _links(text := json.dumps(result, ensure_ascii=False))
                cut = text if len(text) <= _MAX_RESULT else f"{text[:_MAX_RESULT]} (cut short; ask for fewer)"
                messages.append({"role": "tool", "tool_call_id": call.id, "content": cut})
        answer = storable(without_reasoning(said.content or "")).strip()
        if not answer:
            raise ToolFailure(
                "transient", f"The model gave no answer within {MAX_ROUNDS} rounds of tools. Try a narrower question."
            )
        yield Step(_only_known_links(answer, conversation.links), final=True)

    def _recall(self, context_id: str) -> _Conversation:
        fresh = time.monotonic() - MEMORY_SECONDS
        others = [(id_, each) for id_, each in self._conversations.items() if each.started > fresh]
        conversation = dict(others).get(context_id) or _Conversation()
        kept = [pair for pair in others if pair[0] != context_id][1 - _MAX_CONVERSATIONS :]
        self._conversations = dict([*kept, (context_id, conversation)])
        return conversation


def _links(result: str) -> set[str]:
    """The posts' own addresses. Inside a post's text the quotes would be escaped, so it cannot add one."""
    return set(re.findall(r'(?<!\\)"url": "([^"\\]+)"', result))


def _only_known_links(answer: str, known: set[str]) -> str:
    """A link that no tool returned is invented, or was planted by a post."""
    allowed = {link.lower() for link in known}
    pattern = r"(?i)(?:(?:https?:)?//|\bwww\.)[^\s<>\"\]]*[^\s<>\".,;:!?)\]*`']"
    return re.sub(pattern, lambda match: match[0] if match[0].lower() in allowed else "(link removed)", answer)
