"""Proposing, accepting and dropping lessons, for the console, the API and `lastword learn`."""

import unicodedata
from collections.abc import Collection
from dataclasses import dataclass

from lastword.core.costs import Budget
from lastword.core.errors import BadInput, Declined, NotFound
from lastword.core.policy import Policy
from lastword.core.posts import storable
from lastword.core.privacy import Strangers
from lastword.core.words import words
from lastword.lessons import evidence
from lastword.lessons.evidence import Correction
from lastword.lessons.proposer import MAX_CHARS, MAX_PROPOSALS, Proposer
from lastword.store import ledger, lessons
from lastword.store.database import Database, Executor, lock
from lastword.store.lessons import Lesson, State
from lastword.store.meter import StoredMeter
from lastword.store.strangers import strangers_in

MAX_ACCEPTED = 20
_DROPPED_SHOWN = 30
_LOCK = "lessons"
_JOINERS = "\u200c\u200d"


@dataclass(frozen=True, slots=True)
class Explained:
    id: int
    text: str
    corrections: list[Correction]
    """The corrections that led to the lesson, as far as their text is still kept."""


@dataclass(frozen=True, slots=True)
class Listing:
    proposed: list[Explained]
    accepted: list[Explained]


async def listing(db: Database) -> Listing:
    current = [lesson for lesson in await lessons.every(db) if lesson.state is not State.DROPPED]
    corrections = await evidence.of_mentions(db, {post_id for lesson in current for post_id in lesson.post_ids})

    def those(state: State) -> list[Explained]:
        return [
            Explained(lesson.id, lesson.text, [each for each in corrections if each.post_id in lesson.post_ids])
            for lesson in current
            if lesson.state is state
        ]

    return Listing(those(State.PROPOSED), those(State.ACCEPTED))


async def propose(db: Database, proposer: Proposer, policy: Policy) -> None:
    """Makes one model call. Its proposals take the place of any that were still undecided."""
    corrections = await evidence.recent(db)
    if not corrections:
        raise Declined(
            "no_corrections", "There is nothing to learn from yet. Edit, redraft or reject some drafts first."
        )
    await ledger.require_budget(db, policy)
    # These are read before the call, so that a post that is erased during it is still kept out of the lessons.
    strangers = await strangers_in(db, {each.post_id for each in corrections})
    stored = await lessons.every(db)
    accepted, dropped = _texts(stored, State.ACCEPTED), _texts(stored, State.DROPPED)[-_DROPPED_SHOWN:]
    proposals = await proposer.propose(StoredMeter(db, Budget.REPLIES), corrections, accepted, dropped)

    async with db.transaction() as tx:
        await lock(tx, _LOCK)
        await lessons.clear_proposals(tx)
        known, added = [lesson.text for lesson in await lessons.every(tx)], 0
        for proposal in proposals:
            text = _one_line(proposal.text)
            if added < MAX_PROPOSALS and not _fault(text, strangers, known):
                await lessons.add(tx, State.PROPOSED, text, proposal.post_ids)
                known.append(text)
                added += 1
        await lessons.erase_unaccepted(tx)


async def accept(db: Database, lesson_id: int, rewritten: str | None = None) -> None:
    async with db.transaction() as tx:
        await lock(tx, _LOCK)
        lesson = await _find(tx, lesson_id, State.PROPOSED)
        accepted = await lessons.accepted_texts(tx)
        if len(accepted) >= MAX_ACCEPTED:
            raise Declined("too_many_lessons", f"The writer already has {MAX_ACCEPTED} lessons. Remove one first.")
        text = lesson.text if rewritten is None else _one_line(rewritten)
        post_ids = {*lesson.post_ids, *(each.post_id for each in await evidence.recent(tx))}
        if fault := _fault(text, await strangers_in(tx, post_ids), accepted):
            raise BadInput("bad_lesson", fault)
        await lessons.decide(tx, lesson_id, State.ACCEPTED, text)
        if words(text) != words(lesson.text):
            # The operator turned the model's wording down, so it is not offered again.
            await lessons.add(tx, State.DROPPED, lesson.text, lesson.post_ids)


async def drop(db: Database, lesson_id: int) -> None:
    await _discard(db, lesson_id, State.PROPOSED)


async def remove(db: Database, lesson_id: int) -> None:
    await _discard(db, lesson_id, State.ACCEPTED)


async def _discard(db: Database, lesson_id: int, expected: State) -> None:
    async with db.transaction() as tx:
        await lock(tx, _LOCK)
        await lessons.decide(tx, lesson_id, State.DROPPED, (await _find(tx, lesson_id, expected)).text)


async def _find(db: Executor, lesson_id: int, expected: State) -> Lesson:
    lesson = next((each for each in await lessons.every(db) if each.id == lesson_id), None)
    if lesson is None:
        raise NotFound("lesson", str(lesson_id), "A proposal goes when newer ones come, or when its posts are erased.")
    if lesson.state is not expected:
        raise Declined("wrong_status", f"That cannot be done to a lesson that is {lesson.state}.")
    return lesson


def _texts(stored: Collection[Lesson], state: State) -> list[str]:
    return [lesson.text for lesson in stored if lesson.state is state]


def _one_line(text: str) -> str:
    """Removes invisible characters, which the writer could read but the operator cannot. Some scripts need joiners."""
    visible = (char for char in storable(text) if char in _JOINERS or unicodedata.category(char) != "Cf")
    return " ".join("".join(visible).split())


def _fault(text: str, strangers: Strangers, known: Collection[str]) -> str | None:
    if len(text) > MAX_CHARS:
        return f"That is {len(text)} characters; a lesson may have {MAX_CHARS}."
    if not words(text):
        return "The lesson is empty."
    if words(text) in map(words, known):
        return "The writer already has that lesson."
    return strangers.objection(text)
