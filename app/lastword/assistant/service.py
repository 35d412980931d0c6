"""Answers a question with a bounded loop of tool calls."""

import json
import re
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass, field

from lastword.assistant.briefing import as_text
from lastword.assistant.failures import ToolFailure, as_failure
from lastword.assistant.tools import Tools
from lastword.assistant.tracker import Tracker
from lastword.config.reloading import Reloadable
from lastword.core.costs import Meter
from lastword.core.errors import UserError
from lastword.core.formatting import Json
from lastword.core.posts import storable
from lastword.llm.client import Message, Model
from lastword.llm.structured import without_reasoning

MAX_QUESTION = 4000
MAX_ROUNDS = 4
_MAX_CALLS = 4
_MAX_RESULT_CHARS = 24_000
_MAX_CONVERSATIONS = 100
_MAX_MESSAGES = 12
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
    """A conversation is kept only in memory, since it may quote bookmarks."""

    messages: list[Message] = field(default_factory=list)
    links: set[str] = field(default_factory=set)
    started: float = field(default_factory=time.monotonic)


class Assistant:
    def __init__(
        self, tools: Tools, tracker: Tracker | None, model: Model | None, meter: Meter, persona: Reloadable[str]
    ) -> None:
        self.tools = tools
        self._tracker = tracker
        self._model = model
        self._meter = meter
        self._persona = persona
        self._conversations: dict[str, _Conversation] = {}

    def tracker(self) -> Tracker:
        if self._tracker is None:
            raise UserError("FEED_DATABASE_URL is set, so that database decides what is tracked.")
        return self._tracker

    async def briefing(self) -> Json:
        return await self.tools.call("briefing", {})

    async def ask(self, question: str, context_id: str) -> AsyncIterator[Step]:
        """Yields a step for each tool that is used, and then the answer. Raises `ToolFailure`."""
        question = storable(question).strip()
        if not 0 < len(question) <= MAX_QUESTION:
            raise ToolFailure("bad_argument", f"question: must be 1 to {MAX_QUESTION:,} characters.")
        conversation = self._conversation(context_id)
        asked = {"role": "user", "content": question}
        try:
            steps = (
                self._brief(conversation)
                if _OPEN_QUESTION.fullmatch(question)
                else self._answer_with_tools(conversation, asked)
            )
            async for step in steps:
                if step.final:
                    said = {"role": "assistant", "content": step.text}
                    conversation.messages = [*conversation.messages, asked, said][-_MAX_MESSAGES:]
                yield step
        except UserError as error:
            raise as_failure(error) from None

    async def _brief(self, conversation: _Conversation) -> AsyncIterator[Step]:
        yield Step("Gathering the briefing.")
        result = await self.briefing()
        conversation.links |= _links(json.dumps(result))
        yield Step(result.get("error") or as_text(result), final=True)

    async def _answer_with_tools(self, conversation: _Conversation, asked: Message) -> AsyncIterator[Step]:
        if self._model is None:
            raise ToolFailure(
                "config", 'Questions need a model: set LLM_MODEL and a key. "What\'s new?" works without one.'
            )
        offered = [
            {"type": "function", "function": {"name": name, "description": tool.description, "parameters": tool.schema}}
            for name, tool in self.tools.table.items()
        ]
        messages = [{"role": "system", "content": self._persona.current}, *conversation.messages, asked]
        for rounds_left in reversed(range(MAX_ROUNDS + 1)):
            choice = {} if rounds_left else {"tool_choice": "none"}
            said = await self._model.chat(self._meter, messages, tools=offered, **choice)
            if not (said.tool_calls and rounds_left):
                break
            messages.append({"role": "assistant", **said.model_dump(exclude_none=True)})
            for number, call in enumerate(said.tool_calls):
                result = {"error": f"Call at most {_MAX_CALLS} tools at a time."}
                if number < _MAX_CALLS:
                    yield Step(f"Reading {call.function.name[:40]}.")
                    result = await self.tools.call(call.function.name, call.function.arguments or {})
                conversation.links |= _links(text := json.dumps(result, ensure_ascii=False))
                cut = (
                    text if len(text) <= _MAX_RESULT_CHARS else f"{text[:_MAX_RESULT_CHARS]} (cut short; ask for fewer)"
                )
                messages.append({"role": "tool", "tool_call_id": call.id, "content": cut})
        answer = storable(without_reasoning(said.content or "")).strip()
        if not answer:
            raise ToolFailure(
                "transient", f"The model gave no answer within {MAX_ROUNDS} rounds of tools. Try a narrower question."
            )
        yield Step(_only_known_links(answer, conversation.links), final=True)

    def _conversation(self, context_id: str) -> _Conversation:
        """Also drops the conversations that have expired, and the least recently used if there are too many."""
        cutoff = time.monotonic() - MEMORY_SECONDS
        recent = {id_: each for id_, each in self._conversations.items() if each.started > cutoff}
        conversation = recent.pop(context_id, None) or _Conversation()
        recent[context_id] = conversation
        self._conversations = dict(list(recent.items())[-_MAX_CONVERSATIONS:])
        return conversation


def _links(result: str) -> set[str]:
    """Returns the posts' own addresses. A post's text cannot add one, because its quotation marks are escaped."""
    return set(re.findall(r'(?<!\\)"url": "([^"\\]+)"', result))


def _only_known_links(answer: str, known: set[str]) -> str:
    """Removes links that no tool returned, since the model invented them or copied them from a post."""
    allowed = {link.lower() for link in known}
    pattern = r"(?i)(?:(?:https?:)?//|\bwww\.)[^\s<>\"\]]*[^\s<>\".,;:!?)\]*`']"
    return re.sub(pattern, lambda match: match[0] if match[0].lower() in allowed else "(link removed)", answer)
