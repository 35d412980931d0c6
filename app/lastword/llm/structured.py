"""Parses a model's answer into a validated object. An answer that does not fit raises an error."""

import json
import re
from typing import Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ValidationError

from lastword.core.errors import UserError
from lastword.core.validation import describe

T = TypeVar("T", bound=BaseModel)

AnyCase = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
"""For a field that holds one of a few words, which may come in any letter case."""

_REASONING = re.compile(r"\A.*</(?:think|thinking|reasoning)>", re.DOTALL | re.IGNORECASE)
_OPEN_REASONING = re.compile(r"\s*<(?:think|thinking|reasoning)>", re.IGNORECASE)


class BadAnswer(UserError):
    """The message names the fault and never quotes the answer."""


class ModelDeclined(BadAnswer):
    """The model or its provider will not answer this request, so asking again would only cost money."""


def without_reasoning(content: str) -> str:
    return _REASONING.sub("", content)


def read_answer(content: str, shape: type[T]) -> T:
    """Reasoning, code fences and a line of chat around the object are removed first."""
    if not content.lstrip().startswith("{"):
        content = without_reasoning(content)
    if _OPEN_REASONING.match(content):
        raise BadAnswer("The model never finished its reasoning.")
    start, end = content.find("{"), content.rfind("}")
    try:
        return shape.model_validate(json.loads(content[start : end + 1], strict=False))
    except ValidationError as error:
        raise BadAnswer(f"The model's answer was not in the required shape ({describe(error)})") from None
    except (ValueError, RecursionError):
        raise BadAnswer("The model's answer was not one JSON object.") from None


def strict_object(**properties: dict[str, Any]) -> dict[str, Any]:
    """Builds an object's schema from only the keywords that every provider's strict mode accepts."""
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}
