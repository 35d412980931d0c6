"""Scout's two uses of the model: planning searches, and scoring what they find."""

import json
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, Field, StrictFloat, StrictInt, ValidationError

from lastword.core.costs import Meter
from lastword.core.failures import Failure
from lastword.core.posts import storable
from lastword.llm.client import Message, Model, conversation
from lastword.llm.structured import AnyCase, BadAnswer, strict_object
from lastword.scout.rules import Assessment, Candidate

_STRING = {"type": "string"}
_STRINGS = {"type": "array", "items": _STRING}
_ITEM_SCHEMA = strict_object(
    id=_STRING,
    summary=_STRING,
    baitScore={"type": "integer"},
    flags=_STRINGS,
    intent=_STRING,
    reason=_STRING,
    engage={"type": "string", "enum": ["skip", "consider", "priority"]},
)
_Line = Annotated[str, BeforeValidator(lambda value: storable(str(value or ""))[:400])]
_Flags = Annotated[list[_Line], BeforeValidator(lambda value: value[:8] if isinstance(value, list) else [])]


class Plan(BaseModel):
    queries: list[_Line]


class Triage(BaseModel):
    """The items are checked one at a time later, so that a bad item loses only its own card."""

    items: list[Any]


class _Item(BaseModel):
    summary: _Line = ""
    bait: StrictInt | StrictFloat = Field(ge=0, le=100, alias="baitScore")
    flags: _Flags = []
    intent: _Line = ""
    reason: _Line = ""
    engage: Annotated[Literal["skip", "consider", "priority"], AnyCase]


@dataclass
class ModelCalls:
    model: Model
    meter: Meter
    plan_prompt: str
    triage_prompt: str
    count: int = 0

    async def plan(self, agenda: str, tried: Sequence[str] = ()) -> list[str]:
        """Returns up to four searches that have not been tried."""
        self.count += 1
        messages = _messages(self.plan_prompt, {"agenda": agenda, "already_tried": list(tried)})
        plan = await self.model.structured(self.meter, messages, Plan, strict_object(queries=_STRINGS))
        queries = dict.fromkeys(" ".join(query.split()) for query in plan.queries)
        return [query for query in queries if query and query not in tried][:4]

    async def triage(
        self, agenda: str, read_posts: Callable[[], Awaitable[list[Candidate]]], parents: Mapping[str, str]
    ) -> dict[str, Assessment]:
        """Makes one call, and a second for any posts that it left out. A post with no usable score is not returned.

        The posts are read before each call, because one may have been erased in the meantime.
        """
        answered: dict[str, Any] = {}
        for repairing in (False, True):
            wanted = {post.id: post for post in await read_posts() if post.id not in answered}
            if not wanted:
                break
            try:
                items = await self._score(agenda, list(wanted.values()), parents)
            except (BadAnswer, Failure) as error:
                # The first call's scores are paid for, so they are kept if the second call fails.
                if not answered and (repairing or isinstance(error, Failure)):
                    raise
                continue
            by_id = {str(item.get("id")): item for item in items if isinstance(item, dict)}
            answered |= {id_: item for id_, item in by_id.items() if id_ in wanted}
        return {id_: verdict for id_, item in answered.items() if (verdict := _verdict(item))}

    async def _score(self, agenda: str, posts: Sequence[Candidate], parents: Mapping[str, str]) -> list[Any]:
        self.count += 1
        shown = []
        for post in posts:
            fields = {"id": post.id, "author": f"@{post.handle}", "text": post.text}
            if parent := parents.get(post.parent_id or ""):
                fields["replying_to"] = parent[:1000]
            shown.append(fields)
        messages = _messages(self.triage_prompt, {"agenda": agenda, "posts": shown})
        schema = strict_object(items={"type": "array", "items": _ITEM_SCHEMA})
        return (await self.model.structured(self.meter, messages, Triage, schema, extra_tokens=150 * len(posts))).items


def _messages(prompt: str, data: dict[str, Any]) -> list[Message]:
    return conversation(prompt, f"{json.dumps(data, ensure_ascii=False)}\n\nAnswer as JSON.")


def _verdict(item: Any) -> Assessment | None:
    try:
        return Assessment(**_Item.model_validate(item).model_dump())
    except ValidationError:
        return None
