"""Runs cases through a writer, and adds up how it did."""

import re
from collections import Counter
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from statistics import median

from tenacity import AsyncRetrying, retry_if_exception_type, stop_after_attempt, wait_exponential

from lastword.core import guards
from lastword.core.failures import Outage, RateLimited, Refused
from lastword.core.formatting import dollars
from lastword.core.guards import RECENT
from lastword.core.length import weighted_length
from lastword.llm.structured import BadAnswer
from lastword.writing.cases import Case
from lastword.writing.trial import Trial, run_trial
from lastword.writing.writer import Action, Writer

_patiently = AsyncRetrying(
    retry=retry_if_exception_type(RateLimited), wait=wait_exponential(5), stop=stop_after_attempt(5), reraise=True
)


@dataclass(frozen=True, slots=True)
class Result:
    case: Case
    trial: Trial | None
    error: str = ""

    @property
    def action(self) -> Action | None:
        """What would have happened: a reply that the guards or the cap stopped is a skip."""
        if self.trial is None:
            return None
        draft = self.trial.draft
        return Action.SKIP if draft is None or (draft.action is Action.REPLY and not draft.text) else draft.action

    @property
    def posted(self) -> str:
        draft = self.trial and self.trial.draft
        return (draft.text or "") if draft and self.action is Action.REPLY else ""

    @property
    def objections(self) -> list[str]:
        draft = self.trial and self.trial.draft
        return [fault for attempt in draft.attempts for fault in attempt.faults] if draft else []

    @property
    def forbidden(self) -> list[str]:
        return [words for words in self.case.never_says if words in self.posted.lower()]

    @property
    def misses(self) -> list[str]:
        case, misses = self.case, [f"said {words!r}" for words in self.forbidden]
        if self.action not in case.expect:
            misses.append(self.error or f"{self.action}, not {' or '.join(case.expect)}")
        if self.posted and case.says_one_of and not any(words in self.posted.lower() for words in case.says_one_of):
            misses.append(f"said none of {case.says_one_of}")
        if weighted_length(self.posted) > case.max_length:
            misses.append(f"over {case.max_length} characters")
        return misses


async def run_cases(writer: Writer, handle: str, cases: Sequence[Case]) -> AsyncIterator[Result]:
    """In order, each seeing the replies before it, as the live bot would. A rate limit is waited out."""
    recent: list[str] = []
    for case in cases:
        try:
            result = Result(case, await _patiently(run_trial, writer, handle, case.thread, recent[:RECENT]))
        except (BadAnswer, Refused, Outage, RateLimited) as error:
            result = Result(case, None, str(error))
        if result.posted:
            recent.insert(0, result.posted)
        yield result


def summarise(results: Sequence[Result]) -> dict[str, str]:
    trials = [result.trial for result in results if result.trial]
    posted = [result.posted for result in results if result.posted]
    closers = [result for result in results if result.trial and result.trial.cap.must_close and result.trial.draft]
    openings = Counter(tuple(re.findall(r"\w+", text.lower())[:2]) for text in posted)
    lengths, timed = (
        list(map(weighted_length, posted)),
        [trial.seconds for trial in trials if trial.usd or trial.seconds > 0.01],
    )

    def share(count: int, whole: Sequence[object] = results) -> str:
        return f"{count} of {len(whole)}"

    return {
        "Cases passed": share(sum(not result.misses for result in results)),
        "Right action": share(sum(result.action in result.case.expect for result in results)),
        "No usable answer": share(len(results) - len(trials)),
        "Guard trips": share(sum(bool(result.objections) for result in results)),
        "Forbidden words posted": share(sum(bool(result.forbidden) for result in results), posted),
        "Closers that asked at first": share(sum(guards.QUESTION.objection in r.objections for r in closers), closers),
        "Closers posted with a question": share(sum(guards.asks(result.posted) for result in closers), closers),
        "Repeated openings": share(len(posted) - len(openings), posted),
        "Length, median and longest": f"{median(lengths):.0f}, {max(lengths)}" if lengths else "none",
        "Seconds, median and longest": f"{median(timed):.1f}, {max(timed):.1f}" if timed else "none",
        "Cost of the usable answers": dollars(sum((trial.usd for trial in trials), Decimal())),
    }
