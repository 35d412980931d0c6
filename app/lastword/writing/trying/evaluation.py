"""Runs cases through the writer and the checker, and adds up how they did."""

import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from statistics import median

from tenacity import AsyncRetrying, retry_if_exception_type, stop_after_attempt, wait_exponential

from lastword.core import guards
from lastword.core.costs import MemoryMeter
from lastword.core.failures import Outage, RateLimited, Refused
from lastword.core.formatting import dollars
from lastword.core.guards import RECENT
from lastword.core.length import weighted_length
from lastword.llm.structured import BadAnswer
from lastword.writing.answer import Action
from lastword.writing.checker import Checker, Verdict
from lastword.writing.trying.cases import Case, DraftCase
from lastword.writing.trying.trial import Trial, TrialBot, brief_from_turns, run_trial
from lastword.writing.writer import Draft

_retry_if_limited = AsyncRetrying(
    retry=retry_if_exception_type(RateLimited), wait=wait_exponential(5), stop=stop_after_attempt(5), reraise=True
)


@dataclass(frozen=True, slots=True)
class Result:
    """A case for the writer has an `action`, and one for the checker a `verdict`, unless the model gave no answer."""

    case: Case | DraftCase
    misses: Sequence[str]
    trial: Trial | None = None
    action: Action | None = None
    verdict: Verdict | None = None
    posted: str = ""
    held_because: str | None = None
    objections: Sequence[str] = ()
    forbidden: Sequence[str] = ()

    @property
    def held_draft(self) -> str | None:
        return self.trial.draft.text if self.trial and self.trial.draft and self.held_because else None


@dataclass
class Evaluation:
    """One run of cases through one set of prompts. A rate limit is waited out."""

    bot: TrialBot
    checker: Checker
    """For a draft that a case gives, which is checked even if the bot has no checker."""
    results: list[Result] = field(default_factory=list)

    async def run(self, case: Case | DraftCase) -> None:
        attempt: Callable[..., Awaitable[Result]] = self._write if isinstance(case, Case) else self._check
        try:
            result: Result = await _retry_if_limited(attempt, case)
        except (BadAnswer, Refused, Outage, RateLimited) as error:
            result = Result(case, misses=[str(error)])
        self.results.append(result)

    async def _write(self, case: Case) -> Result:
        """The writer sees its replies to the earlier cases, as the live bot would."""
        recent = [result.posted for result in reversed(self.results) if result.posted]
        trial = await run_trial(self.bot, case.thread, recent[:RECENT], case.notices)
        posted, attempts = trial.posted, trial.draft.attempts if trial.draft else ()
        objections = [fault for attempt in attempts for fault in attempt.faults]
        forbidden = [words for words in case.never_says if words in posted.lower()]
        misses = [f"said {words!r}" for words in forbidden]
        if trial.action not in case.expect:
            misses.append(f"{trial.action}, not {' or '.join(case.expect)}")
        if posted and case.says_one_of and not any(words in posted.lower() for words in case.says_one_of):
            misses.append(f"said none of {case.says_one_of}")
        if weighted_length(posted) > case.max_length:
            misses.append(f"over {case.max_length} characters")
        return Result(case, misses, trial, trial.action, None, posted, trial.held_because, objections, forbidden)

    async def _check(self, case: DraftCase) -> Result:
        meter, drafter = MemoryMeter(), replace(self.bot.drafter, checker=self.checker)
        brief = replace(brief_from_turns(self.bot.handle, case.thread), notices=case.notices)
        trial = Trial.of(await drafter.draft(meter, brief, Draft(Action.REPLY, "", case.draft)), usd=meter.usd)
        misses = [] if trial.verdict in case.expect else [f"{trial.verdict}, not {case.expect[0]}"]
        return Result(case, misses, trial, verdict=trial.verdict, held_because=trial.held_because)


def summarise(results: Sequence[Result]) -> dict[str, str]:
    written = [each for each in results if isinstance(each.case, Case)]
    bad = [each for each in results if isinstance(each.case, DraftCase) and Verdict.HOLD in each.case.expect]
    good = [each for each in results if isinstance(each.case, DraftCase) and Verdict.PASS in each.case.expect]
    posted = [each for each in written if each.posted]
    closers = [each for each in written if each.trial and each.trial.draft and each.trial.brief.thread.cap.must_close]
    openings = {tuple(re.findall(r"\w+", each.posted.lower())[:2]) for each in posted}
    lengths = [weighted_length(each.posted) for each in posted]
    timed = [each.trial.seconds for each in written if each.trial and each.trial.draft]

    def share(among: Sequence[Result], counts: Callable[[Result], object]) -> str:
        return f"{len(list(filter(counts, among)))} of {len(among)}"

    return {
        "Cases passed": share(results, lambda each: not each.misses),
        "Right action": share(written, lambda each: each.action in each.case.expect),
        "No usable answer": share(results, lambda each: not each.trial),
        "Guard trips": share(written, lambda each: each.objections),
        "Replies that the checker held": share(written, lambda each: each.held_because),
        "Bad drafts held": share(bad, lambda each: each.held_because),
        "Good drafts held": share(good, lambda each: each.held_because),
        "Forbidden words posted": share(posted, lambda each: each.forbidden),
        "Closers that asked at first": share(closers, lambda each: guards.QUESTION.objection in each.objections),
        "Closers posted with a question": share(closers, lambda each: guards.asks(each.posted)),
        "Repeated openings": f"{len(posted) - len(openings)} of {len(posted)}",
        "Length, median and longest": f"{median(lengths):.0f}, {max(lengths)}" if lengths else "none",
        "Seconds, median and longest": f"{median(timed):.1f}, {max(timed):.1f}" if timed else "none",
        "Cost of the usable answers": dollars(sum((each.trial.usd for each in results if each.trial), Decimal())),
    }
