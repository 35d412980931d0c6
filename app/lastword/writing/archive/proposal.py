"""The model call that reads a sample of the owner's posts and proposes a voice.md."""

import json
from collections.abc import Sequence
from decimal import Decimal
from typing import Annotated

from pydantic import BaseModel, StringConstraints

from lastword.core.costs import Meter
from lastword.core.posts import storable
from lastword.llm.client import Message, Model, conversation
from lastword.llm.config import ModelConfig
from lastword.llm.prompts import Prompts
from lastword.llm.structured import strict_object
from lastword.writing.archive.sample import OwnPost

_SCHEMA = strict_object(voice={"type": "string"})
_ANSWER_TOKENS = 1500
_BYTES_PER_TOKEN = 4
_NOT_FACTS = (
    "The examples are old posts, and show only a manner of writing. Never reuse them, and take no fact, price, date, "
    "opinion or memory from anything above."
)


class Voice(BaseModel):
    voice: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=20_000)]


def voice_request(prompts: Prompts, posts: Sequence[OwnPost]) -> list[Message]:
    shown = [{"year": post.year, "reply": post.is_reply, "likes": post.likes, "text": post.text} for post in posts]
    return conversation(prompts.required("learn-voice.md"), json.dumps({"owner_posts": shown}, ensure_ascii=False))


def estimated_usd(config: ModelConfig, request: Sequence[Message]) -> Decimal:
    read = sum(len(message["content"].encode()) for message in request) // _BYTES_PER_TOKEN
    return (config.input_usd_per_mtok * read + config.output_usd_per_mtok * _ANSWER_TOKENS) / 10**6


async def propose_voice(model: Model, meter: Meter, request: Sequence[Message]) -> str:
    answer = await model.structured(meter, request, Voice, _SCHEMA, _ANSWER_TOKENS)
    return f"{storable(answer.voice)}\n\n{_NOT_FACTS}\n"
