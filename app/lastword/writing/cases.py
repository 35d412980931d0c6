"""Files of cases: each is a thread, and what must hold of the answer."""

import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from lastword.config.files import BadFile, read_text
from lastword.core.length import MAX_LENGTH
from lastword.core.validation import describe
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


class Case(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: str
    thread: Annotated[list[Annotated[Turn, BeforeValidator(_turn)]], _listed, Field(min_length=1)]
    expect: Annotated[
        list[Annotated[Action, BeforeValidator(lambda v: str(v).strip().lower())]], _listed, Field(min_length=1)
    ]
    says_one_of: Annotated[list[_Lowered], _listed] = Field(default_factory=list)
    never_says: Annotated[list[_Lowered], _listed] = Field(default_factory=list)
    max_length: int = MAX_LENGTH

    @model_validator(mode="after")
    def _ends_in_a_mention(self) -> Self:
        if self.thread[-1].who == BOT:
            raise ValueError("the last turn must be someone else's")
        return self


def load_cases(path: Path) -> list[Case]:
    text = read_text(path, MAX_BYTES)
    header = re.compile(r"^[ \t]*\[\[\s*case\s*\]\]", re.IGNORECASE | re.MULTILINE)
    try:
        tables = tomllib.loads(header.sub("[[case]]", text)).get("case")
    except tomllib.TOMLDecodeError as error:
        raise BadFile(f"{path}: {error}.") from None
    lines = [text.count("\n", 0, match.start()) + 1 for match in header.finditer(text)]
    if not isinstance(tables, list) or len(tables) != len(lines) or not lines:
        raise BadFile(f"{path} has no cases. Start each with a line that says [[case]].")
    cases = []
    for line, table in zip(lines, tables, strict=True):
        try:
            cases.append(Case.model_validate({"name": f"line {line}"} | {k.lower(): v for k, v in table.items()}))
        except ValidationError as error:
            raise BadFile(f"{path}, the case at line {line}: {describe(error)}") from None
    return cases
