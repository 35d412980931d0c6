"""The connection to a chat endpoint. This is the only module that imports the `openai` library."""

import json
from typing import Any

import openai

from lastword.core.failures import Outage
from lastword.core.formatting import Json
from lastword.llm.config import ModelConfig
from lastword.llm.errors import classify

_FINISH_REASONS = {"completed": "stop", "max_output_tokens": "length"}


class ChatEndpoint:
    def __init__(self, config: ModelConfig) -> None:
        self._client = openai.AsyncOpenAI(
            base_url=config.base_url,
            api_key=config.api_key or "none",
            max_retries=0,
            timeout=openai.Timeout(None, connect=min(5, config.timeout / 2)),
        )
        self._tools_need_responses = False

    async def post(self, body: Json, config: ModelConfig) -> Any:
        """Returns the chat completion's JSON. Raises ValueError if the answer is something else."""
        use_responses = "tools" in body and self._tools_need_responses
        try:
            if use_responses:
                request = _as_responses_request(body, config.limit_parameter)
                return _as_chat_completion(await self._post_json("/responses", request))
            return await self._post_json("/chat/completions", body)
        except (KeyError, TypeError, AttributeError) as error:
            raise ValueError("The answer is not in the shape that /responses documents.") from error
        except openai.APIStatusError as error:
            retry_after = error.response.headers.get("retry-after", "")
            failure = classify(error.status_code, error.body, retry_after, config, body["messages"])
            # A list of the models that need /responses would soon be out of date, so the provider's refusal decides.
            if "tools" in body and not use_responses and "/responses" in str(failure):
                self._tools_need_responses = True
                return await self.post(body, config)
            raise failure from None
        except openai.APIConnectionError:
            raise Outage("The model's server cannot be reached. Check LLM_BASE_URL and the network.") from None

    async def _post_json(self, path: str, body: Json) -> Any:
        return json.loads(await self._client.post(path, body=body, cast_to=bytes))

    async def aclose(self) -> None:
        await self._client.close()


def _as_responses_request(chat: Json, limit_parameter: str) -> Json:
    """Some of OpenAI's models take tools only at `/responses`."""
    request = dict(chat)
    request["input"] = [item for message in request.pop("messages") for item in _items(message)]
    # Strict mode is the default here, and it refuses a tool with an optional argument.
    request["tools"] = [{"type": "function", "strict": False, **tool["function"]} for tool in chat["tools"]]
    request["max_output_tokens"] = request.pop(limit_parameter)
    if effort := request.pop("reasoning_effort", None):
        request["reasoning"] = {"effort": effort}
    # The provider is asked to keep no copy of the posts, so the model's reasoning travels with each request.
    return request | {"store": False, "include": ["reasoning.encrypted_content"]}


def _items(message: Json) -> list[Any]:
    if message["role"] == "tool":
        return [{"type": "function_call_output", "call_id": message["tool_call_id"], "output": message["content"]}]
    return message.get("response_items") or [message]


def _as_chat_completion(response: Json) -> Json:
    output, usage = response["output"], response.get("usage") or {}
    parts = [part for item in output if item["type"] == "message" for part in item["content"]]
    message = {
        "content": parts,
        "refusal": "".join(part.get("refusal") or "" for part in parts),
        "tool_calls": [{"id": item["call_id"], "function": item} for item in output if item["type"] == "function_call"],
        "response_items": output,
    }
    ending = (response.get("incomplete_details") or {}).get("reason") or response["status"]
    return {
        "choices": [{"message": message, "finish_reason": _FINISH_REASONS.get(ending, ending)}],
        "usage": {"prompt_tokens": usage.get("input_tokens"), "completion_tokens": usage.get("output_tokens")},
        "error": response.get("error"),
    }
