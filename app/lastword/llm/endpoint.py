"""The connection to a chat endpoint. This is the only module that imports the `openai` library."""

from typing import Any

import openai

from lastword.core.failures import Outage
from lastword.llm.config import ModelConfig
from lastword.llm.errors import classify


class ChatEndpoint:
    def __init__(self, config: ModelConfig) -> None:
        self._client = openai.AsyncOpenAI(
            base_url=config.base_url,
            api_key=config.api_key or "none",
            max_retries=0,
            timeout=openai.Timeout(None, connect=min(5, config.timeout / 2)),
        )

    async def post(self, body: dict[str, Any], config: ModelConfig) -> bytes:
        """`config` is that of the model being asked, since an error names the setting that chose it."""
        try:
            return await self._client.post("/chat/completions", body=body, cast_to=bytes)
        except openai.APIStatusError as error:
            retry_after = error.response.headers.get("retry-after", "")
            raise classify(error.status_code, error.body, retry_after, config.api_key, config.model_setting) from None
        except openai.APIConnectionError:
            raise Outage("The model's server cannot be reached. Check LLM_BASE_URL and the network.") from None

    async def aclose(self) -> None:
        await self._client.close()
