"""The writer's answer: the schema that the provider is asked to enforce, and how the answer is read."""

from enum import StrEnum
from typing import Annotated, Any, Final, Literal, Self

from pydantic import BaseModel, BeforeValidator, Field, model_validator

from lastword.core.labels import Kind, Labels, base_language
from lastword.core.posts import storable
from lastword.core.states import Stance
from lastword.core.validation import NoneIfInvalid
from lastword.llm.structured import strict_object

_MAX_LINE_CHARS = 200
_MAX_TRANSLATION_CHARS = 2000


class Action(StrEnum):
    REPLY = "reply"
    SKIP = "skip"
    HOLD = "hold"
    OPT_OUT = "opt_out"


LOOK_UP: Final = "look_up"


def _one_line(value: object, limit: int = _MAX_LINE_CHARS) -> str:
    return " ".join(storable(value).split())[:limit] if isinstance(value, str) else ""


_Folded = BeforeValidator(lambda value: (value.strip().lower() or None) if isinstance(value, str) else value)
_Words = Annotated[str, BeforeValidator(lambda v: storable(v) if isinstance(v, str) else "" if v is None else v)]


class Reply(BaseModel):
    action: Annotated[Action | Literal["look_up"], _Folded]
    stance: Annotated[Stance | None, _Folded] = None
    text: _Words = ""
    reason: _Words = ""
    # A reply does not depend on any field from here on, so a value of the wrong kind is read as a missing one.
    query: Annotated[str, BeforeValidator(_one_line)] = ""
    kind: Annotated[Kind | None, _Folded, NoneIfInvalid] = None
    topic: Annotated[str, BeforeValidator(_one_line)] = ""
    language: Annotated[str, BeforeValidator(_one_line)] = ""
    translation: Annotated[str, BeforeValidator(lambda value: _one_line(value, _MAX_TRANSLATION_CHARS))] = ""
    missing_fact: Annotated[bool | None, NoneIfInvalid] = None
    notice: Annotated[Annotated[int, Field(gt=0, lt=2**31)] | None, BeforeValidator(str), NoneIfInvalid] = None
    """It is read as text, so that "7" is notice 7 and `true` is not notice 1."""

    @property
    def labels(self) -> Labels:
        language, translation = base_language(self.language), self.translation or None
        return Labels(self.kind, self.topic or None, language, translation, bool(self.missing_fact), self.notice)

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if self.action is Action.REPLY and not (self.text.strip() and self.stance):
            raise ValueError("a reply needs text and a stance")
        return self


def label_instructions(owner_language: str) -> str:
    """These are not in a prompt file, because an operator's own copy of the prompts may be older than the labels."""
    return (
        "# Labels\n\nWhatever the action, add these to your answer. Label the subject, never the person.\n"
        f"- `kind`: {', '.join(Kind)}.\n"
        f"- `topic`: one to three neutral words in your owner's language ({owner_language}), naming nobody.\n"
        "- `language`: the post's language code.\n"
        '- `translation`: the post in your owner\'s language, in up to 80 words, or "" if it already is.\n'
        "- `missing_fact`: true if a good answer needed a fact about your owner's subject that you lack."
    )


_LABELS: dict[str, dict[str, Any]] = {
    "kind": {"type": "string", "enum": list(Kind)},
    "topic": {"type": "string"},
    "language": {"type": "string"},
    "translation": {"type": "string"},
    "missing_fact": {"type": "boolean"},
    "notice": {"type": ["integer", "null"]},
}


def answer_schema(*, may_look_up: bool = False, labelled: bool = False) -> dict[str, Any]:
    return strict_object(
        action={"type": "string", "enum": [*Action, LOOK_UP] if may_look_up else [*Action]},
        stance={"type": "string", "enum": list(Stance)},
        text={"type": "string"},
        reason={"type": "string"},
        **({"query": {"type": "string"}} if may_look_up else {}),
        **(_LABELS if labelled else {}),
    )
