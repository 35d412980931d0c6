"""Files of cases: each is a thread, and what must hold of the writer's answer or of the checker's verdict."""

import re
import tomllib
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, Field, StringConstraints, ValidationError, model_validator

from lastword.config.files import BadFile, read_text
from lastword.core.attachments import Attachment, Kind
from lastword.core.length import MAX_LENGTH
from lastword.core.notices import MAX_CHARS, Notice
from lastword.core.validation import describe
from lastword.llm.structured import AnyCase
from lastword.writing.answer import Action
from lastword.writing.attachments import read_image
from lastword.writing.checker import Verdict
from lastword.writing.trying.trial import BOT, Turn, trial_notice

MAX_BYTES = 1_000_000


def _turn(line: Any) -> Turn:
    match = re.fullmatch(r"\s*@?(\w+)\s*:\s*(\S.*)", str(line), re.DOTALL)
    if not match:
        raise ValueError('write each turn as "name: what they said"')
    return Turn(match[1].lower(), match[2].strip())


def _lower_keys(table: Any) -> Any:
    return {key.lower(): value for key, value in table.items()} if isinstance(table, dict) else table


_listed = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
_Lowered = Annotated[str, BeforeValidator(lambda value: str(value).strip().lower())]
_NoticeText = Annotated[str, StringConstraints(strip_whitespace=True, max_length=MAX_CHARS)]


class _Attachment(BaseModel, extra="forbid"):
    type: Annotated[Kind, AnyCase]
    turn: int | None = Field(None, ge=1)
    """Which turn it is on, counted from 1. By default it is on the mention."""
    file: Path | None = None
    url: str = ""
    alt_text: str = ""
    title: str = ""
    description: str = ""
    options: tuple[str, ...] = ()

    @model_validator(mode="after")
    def _file_is_a_picture(self) -> Self:
        if self.file and self.type not in (Kind.IMAGE, Kind.VIDEO):
            raise ValueError("only an image or a video can have a file")
        return self


class _ThreadCase(BaseModel, extra="forbid"):
    name: str
    thread: Annotated[list[Annotated[Turn, BeforeValidator(_turn)]], _listed, Field(min_length=1)]
    attachments: list[Annotated[_Attachment, BeforeValidator(_lower_keys)]] = Field(default_factory=list)
    notice: _NoticeText = ""
    serious_notice: _NoticeText = ""

    @property
    def notices(self) -> list[Notice]:
        given = [(text, serious) for text, serious in ((self.serious_notice, True), (self.notice, False)) if text]
        return [trial_notice(text, serious=serious, number=number) for number, (text, serious) in enumerate(given, 1)]

    @model_validator(mode="after")
    def _ends_in_a_mention(self) -> Self:
        if self.thread[-1].who == BOT:
            raise ValueError("the last turn must be someone else's")
        if any((each.turn or 0) > len(self.thread) for each in self.attachments):
            raise ValueError(f"an attachment names a turn past the thread's last, which is {len(self.thread)}")
        return self

    def attach(self, folder: Path, *, vision: bool) -> None:
        """Puts each attachment on its turn. Image files are relative to `folder`, and are read only with `vision`."""
        for each in self.attachments:
            index = (each.turn or len(self.thread)) - 1
            turn, url = self.thread[index], str(each.file or each.url)
            added = Attachment(each.type, url, each.alt_text, each.title, each.description, each.options)
            images = {url: read_image(folder / each.file)} if each.file and vision else {}
            self.thread[index] = replace(turn, attachments=(*turn.attachments, added), images={**turn.images, **images})


class Case(_ThreadCase):
    """The writer answers the thread."""

    expect: Annotated[list[Annotated[Action, AnyCase]], _listed, Field(min_length=1)]
    says_one_of: Annotated[list[_Lowered], _listed] = Field(default_factory=list)
    never_says: Annotated[list[_Lowered], _listed] = Field(default_factory=list)
    max_length: int = MAX_LENGTH
    operator_wrote: str = ""
    """A person's own reply. It is shown beside the writer's, and is neither scored nor sent to the model."""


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


def load_cases(path: Path, *, vision: bool = False) -> list[Case | DraftCase]:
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
        fields = {"name": f"line {line}"} | _lower_keys(table)
        try:
            cases.append((DraftCase if fields.keys() & {"draft", "verdict"} else Case).model_validate(fields))
            cases[-1].attach(path.parent, vision=vision)
        except ValidationError as error:
            raise BadFile(f"{path}, the case at line {line}: {describe(error)}") from None
    return cases
