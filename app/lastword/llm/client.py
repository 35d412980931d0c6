"""The one client for any OpenAI-compatible chat endpoint."""

import asyncio
import copy
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import aclosing, asynccontextmanager, nullcontext
from dataclasses import replace
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, Field
from tenacity import (
    AsyncRetrying,
    retry_if_exception_type,
    stop_after_attempt,
    stop_after_delay,
    wait_random_exponential,
)

from lastword.core.costs import Cost, Meter
from lastword.core.failures import MODEL, Failure, Outage
from lastword.core.health import Component
from lastword.core.posts import storable
from lastword.llm.config import JsonMode, ModelConfig
from lastword.llm.errors import classify
from lastword.llm.structured import BadAnswer, ModelDeclined, T, read_answer

if TYPE_CHECKING:
    from lastword.llm.endpoint import ChatEndpoint

Message = dict[str, Any]
Images = Mapping[str, str]
"""A `data:` URL for each attachment's address whose image the model is sent."""
_FILTERED = ("content_filter", "safety", "refusal", "prohibited_content")
_FINISHED = ("", "stop", "tool_calls", "function_call", "end_turn", "stop_sequence", "tool_use", "eos", "eos_token")
"""How providers say that an answer is whole. Some small servers give no reason at all."""
_TOKENS_PER_IMAGE = 1000


def user_message(text: str, images: Images) -> Message:
    """Without images the content stays a string, because some servers accept nothing else."""
    parts = [{"type": "image_url", "image_url": {"url": image}} for image in images.values()]
    return {"role": "user", "content": [{"type": "text", "text": text}, *parts] if parts else text}


def conversation(system: str, request: str, images: Images | None = None) -> list[Message]:
    return [{"role": "system", "content": system}, user_message(request, images or {})]


class _Function(BaseModel):
    name: str
    arguments: str | dict[str, Any] = ""


# Gemini signs its tool calls, in a field that must be sent back in the next request.
class ToolCall(BaseModel, extra="allow"):
    id: str = ""
    function: _Function

    def result(self, content: str) -> Message:
        return {"role": "tool", "tool_call_id": self.id, "content": content}


def tool_offer(name: str, description: str, schema: dict[str, Any]) -> dict[str, Any]:
    return {"type": "function", "function": {"name": name, "description": description, "parameters": schema}}


def _text_parts(content: Any) -> Any:
    """Some providers send a list of parts, with the model's thinking among them. Only the text is the answer."""
    if isinstance(content, dict):
        content = [content]
    if not isinstance(content, list):
        return content
    parts = (part if isinstance(part, dict) else {"text": part} for part in content)
    return "".join(str(part.get("text") or "") for part in parts if part.get("type", "text") in ("text", "output_text"))


class Said(BaseModel):
    """The message that the model answered with."""

    content: Annotated[str | None, BeforeValidator(_text_parts)] = None
    refusal: str | None = None
    tool_calls: list[ToolCall] | None = None
    # DeepSeek, OpenRouter and OpenAI's `/responses` each need the model's reasoning sent back with a tool's result.
    reasoning_content: str | None = None
    reasoning_details: Any = None
    response_items: Any = None

    def as_message(self) -> Message:
        return {"role": "assistant", **self.model_dump(exclude_none=True)}


class _Choice(BaseModel):
    message: Said = Field(default_factory=Said)
    finish_reason: str | None = None
    error: Any = None


class _Completion(BaseModel):
    choices: list[_Choice] | None = None
    usage: Any = None
    error: Any = None

    def tokens(self, name: str) -> int:
        """Zero if the count is missing or makes no sense, since that is no reason to waste a good answer."""
        count = self.usage.get(name) if isinstance(self.usage, dict) else None
        return int(count) if isinstance(count, int | float) and 0 < count < 10**8 else 0


def _estimated_tokens(message: Message) -> int:
    if not isinstance(parts := message.get("content"), list):
        return len(str(message)) // 4
    return sum(_TOKENS_PER_IMAGE if part["type"] == "image_url" else len(str(part)) // 4 for part in parts)


class Model:
    def __init__(self, config: ModelConfig) -> None:
        self.config = config
        self.component = Component.MODEL
        """Whose health its calls count towards."""
        # The library takes seconds to load, and many commands that import this module never open a model.
        self._endpoint: ChatEndpoint = resolve_name("lastword.llm.endpoint:ChatEndpoint")(config)

    def for_checks(self, name: str | None, component: Component = Component.CHECKER) -> Self:
        """The model that CHECK_MODEL names, if any. It shares this one's connections, so it needs no closing."""
        other = copy.copy(self)
        other.component = component
        if name:
            other.config = replace(self.config, model=name, model_setting="CHECK_MODEL")
        return other

    async def aclose(self) -> None:
        await self._endpoint.aclose()

    async def structured(
        self, meter: Meter, messages: Sequence[Message], shape: type[T], schema: dict[str, Any], extra_tokens: int = 0
    ) -> T:
        """`schema` is what the provider is asked to enforce; `shape` is what we enforce ourselves."""
        request: dict[str, Any] = {self.config.limit_parameter: self.config.max_tokens + extra_tokens}
        if self.config.json_mode is JsonMode.SCHEMA:
            named = {"name": shape.__name__.lower(), "strict": True, "schema": schema}
            request["response_format"] = {"type": "json_schema", "json_schema": named}
        elif self.config.json_mode is JsonMode.OBJECT:
            request["response_format"] = {"type": "json_object"}
        said = await self.chat(meter, messages, **request)
        if not (said.content or "").strip():
            raise BadAnswer("The model's answer was empty.")
        return read_answer(said.content or "", shape)

    async def chat(self, meter: Meter, messages: Sequence[Message], **request: Any) -> Said:
        retrying = AsyncRetrying(
            retry=retry_if_exception_type(Outage),
            stop=stop_after_attempt(3) | stop_after_delay(10),
            wait=wait_random_exponential(multiplier=0.2, max=2),
            reraise=True,
        )
        await meter.permit([MODEL])
        try:
            completion: _Completion = await retrying(self._complete, meter, messages, request)
        except Failure as failure:
            failure.from_model = True
            failure.with_images = any(isinstance(message.get("content"), list) for message in messages)
            # A stranger's image must not halt the bot. If the fault is the provider's, a request without it shows that.
            if not failure.with_images:
                await meter.report(self.component, failure)
            raise
        await meter.charge(self._costs(messages, completion), self.component)
        if not completion.choices:
            raise BadAnswer("The model gave no answer.")
        choice = completion.choices[0]
        if choice.message.refusal:
            raise ModelDeclined(f"The model refused to answer: {storable(choice.message.refusal)[:300]}")
        ending = (choice.finish_reason or "").lower()
        if ending.startswith(_FILTERED):
            raise ModelDeclined("The provider's content filter stopped the model's answer.")
        if ending == "length":
            raise BadAnswer("The model's answer was cut off at the token limit. Raise LLM_MAX_TOKENS.")
        if ending not in _FINISHED:
            raise BadAnswer(f"The model did not finish its answer. The provider's reason is {ending[:40]!r}.")
        return choice.message

    async def _complete(self, meter: Meter, messages: Sequence[Message], request: dict[str, Any]) -> _Completion:
        config = self.config
        body = {"model": config.model, "messages": list(messages), config.limit_parameter: config.max_tokens}
        try:
            # The SDK's read timeout would never expire while a server keeps sending keep-alive bytes.
            async with asyncio.timeout(config.timeout):
                answer = await self._endpoint.post(body | request | config.extra_body, config)
            completion = _Completion.model_validate(answer)
        except TimeoutError:
            await self._charge_unanswered(meter, messages)
            detail = f"The model did not answer within {config.timeout:g} s, which is LLM_TIMEOUT_SECONDS."
            raise Outage(detail, waited=config.timeout) from None
        except asyncio.CancelledError:
            await self._charge_unanswered(meter, messages)
            raise
        except ValueError:
            raise Outage("The model's server did not answer with a chat completion.") from None
        # OpenRouter can send an error with status 200.
        if failure := completion.error or next((choice.error for choice in completion.choices or []), None):
            code = failure.get("code") if isinstance(failure, dict) else None
            raise classify(code if isinstance(code, int) else 502, failure, "", config, messages)
        return completion

    async def _charge_unanswered(self, meter: Meter, messages: Sequence[Message]) -> None:
        """The provider may finish an answer that we have stopped waiting for, and bill it."""
        prompt, _ = self._costs(messages, _Completion())
        await meter.charge([Cost("model_timeout", 1, prompt.usd)])

    def _costs(self, messages: Sequence[Message], completion: _Completion) -> list[Cost]:
        """A count that the server does not report is estimated: a token every four characters, a flat sum an image."""
        read = completion.tokens("prompt_tokens") or sum(map(_estimated_tokens, messages))
        written = completion.tokens("completion_tokens") or len(str(completion.choices)) // 4
        # Some providers count reasoning only in the total.
        written = max(written, completion.tokens("total_tokens") - read)
        return [
            Cost("model_input", read, self.config.input_usd_per_mtok * read / 10**6),
            Cost("model_output", written, self.config.output_usd_per_mtok * written / 10**6),
        ]


@asynccontextmanager
async def open_model(config: ModelConfig | None) -> AsyncIterator[Model | None]:
    async with aclosing(Model(config)) if config else nullcontext() as model:
        yield model


def open_required_model(config: ModelConfig | None) -> "aclosing[Model]":
    """For a command whose settings were loaded with `Need.MODEL`."""
    assert config, "checked by missing_settings"
    return aclosing(Model(config))
