"""Answers that an operator types. Each is a stored file that is named after its question."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import select

from lastword.core.errors import BadInput, Declined
from lastword.core.posts import storable
from lastword.knowledge.readers.documents import Document
from lastword.knowledge.readers.sections import Section
from lastword.knowledge.readers.splitting import split
from lastword.knowledge.stored_files import Change, Kind
from lastword.store.database import Executor
from lastword.store.tables import stored_files

MAX_QUESTION_CHARS = 200
MAX_ANSWER_CHARS = 5000
_f = stored_files.c


@dataclass(frozen=True, slots=True)
class Answer:
    file: str
    version: int
    """No two answers have the same version."""
    author: str | None
    saved_at: datetime
    question: str
    answer: str


class AnswerChanged(Declined):
    """To overwrite the other person's change, the caller saves again with this error's `version`."""

    def __init__(self, present: Answer | None) -> None:
        message = "Someone has removed this answer, or changed its question, since you loaded it."
        if present:
            message = f"{present.author or 'Someone'} has saved another answer to this question: {present.answer}"
        super().__init__("changed", message)
        self.version = present.version if present else 0


async def list_answers(db: Executor) -> list[Answer]:
    present = select(stored_files).where(_f.kind == Kind.ANSWER, ~_f.replaced).order_by(_f.version.desc())
    return [
        Answer(row.name, row.version, row.author, row.saved_at, *row.content.decode().split("\n", 1))
        for row in await db.execute(present)
    ]


async def save_answer(change: Change, question: str, answer: str, replaces: int | None) -> str:
    """Saves the answer in place of any earlier one to the same question, and returns the name of its file.

    `replaces` is the version that the operator was editing, or 0 for a new answer. With it, no other is overwritten.
    """
    question, answer = " ".join(storable(question).split()), "\n".join(storable(answer).strip().splitlines())
    for what, text, limit in ("question", question, MAX_QUESTION_CHARS), ("answer", answer, MAX_ANSWER_CHARS):
        if not 0 < len(text) <= limit:
            raise BadInput("bad_request", f"Write the {what}, in at most {limit:,} characters.")
    name = f"answer: {question.casefold().rstrip('?？ ')}"
    if replaces is not None:
        answers = await list_answers(change.tx)
        same_question = next((each for each in answers if each.file == name), None)
        edited = next((each for each in answers if each.version == replaces), None)
        if same_question not in (None, edited) or (replaces and not edited):
            raise AnswerChanged(same_question)
        if edited and not same_question:
            await change.remove(Kind.ANSWER, [edited.file])
    await change.save(Kind.ANSWER, name, f"{question}\n{answer}".encode())
    return name


def read_answer(name: str, content: bytes) -> Document:
    """It is plain text, so no character in it is taken for markup."""
    question, _, answer = content.decode().partition("\n")
    return Document(split(name, Section((question,), answer)))
