"""Files of cases: each is a thread, and what must hold of the writer's answer or of the checker's verdict."""

import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints, ValidationError, model_validator

from lastword.config.files import BadFile, read_text
from lastword.core.length import MAX_LENGTH
from lastword.core.validation import describe
from lastword.llm.structured import AnyCase
from lastword.writing.checker import Verdict
from lastword.writing.trial import BOT, Turn
from lastword.writing.writer import Action

MAX_BYTES = 1_000_000


def _turn(line: Any) -> Turn:
    match = re.fullmatch(r"\s*@?(\w+)\s*:\s*(\S.*)", str(line), re.DOTALL)
    if not match:
        raise ValueError('write each turn as "name: what they said"')
    return Turn(match[1].lower(), match[2].strip())


_listed = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
_Lowered = Annotated[str, BeforeValidator(lambda value: str(value).strip().lower())]


class _ThreadCase(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: str
    thread: Annotated[list[Annotated[Turn, BeforeValidator(_turn)]], _listed, Field(min_length=1)]

    @model_validator(mode="after")
    def _ends_in_a_mention(self) -> Self:
        if self.thread[-1].who == BOT:
            raise ValueError("the last turn must be someone else's")
        return self


class Case(_ThreadCase):
    """The writer answers the thread."""

    expect: Annotated[list[Annotated[Action, AnyCase]], _listed, Field(min_length=1)]
    says_one_of: Annotated[list[_Lowered], _listed] = Field(default_factory=list)
    never_says: Annotated[list[_Lowered], _listed] = Field(default_factory=list)
    max_length: int = MAX_LENGTH


class DraftCase(_ThreadCase):
    """The checker judges a draft that the case gives."""

    draft: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
    expect: Annotated[list[Annotated[Verdict, AnyCase]], _listed, Field(min_length=1, max_length=1)]

    @model_validator(mode="before")
    @classmethod
    def _verdict_means_expect(cls, table: dict[str, Any]) -> dict[str, Any]:
        if "verdict" in table and "expect" in table:
            raise ValueError("give either expect or verdict, since beside a draft they mean the same")
        return {"expect" if key == "verdict" else key: value for key, value in table.items()}


def load_cases(path: Path) -> list[Case | DraftCase]:
    text = read_text(path, MAX_BYTES)
    header = re.compile(r"^[ \t]*\[\[\s*case\s*\]\]", re.IGNORECASE | re.MULTILINE)
    try:
        tables = tomllib.loads(header.sub("[[case]]", text)).get("case")
    except tomllib.TOMLDecodeError as error:
        raise BadFile(f"{path}: {error}.") from None
    lines = [text.count("\n", 0, match.start()) + 1 for match in header.finditer(text)]
    if not isinstance(tables, list) or len(tables) != len(lines) or not lines:
        raise BadFile(f"{path} has no cases. Start each with a line that says [[case]].")
    cases: list[Case | DraftCase] = []
    for line, table in zip(lines, tables, strict=True):
        fields = {"name": f"line {line}"} | {key.lower(): value for key, value in table.items()}
        try:
            cases.append((DraftCase if fields.keys() & {"draft", "verdict"} else Case).model_validate(fields))
        except ValidationError as error:
            raise BadFile(f"{path}, the case at line {line}: {describe(error)}") from None
    return cases
