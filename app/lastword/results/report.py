"""The report that the Results page, `GET /api/report` and `lastword report` all show."""

import asyncio
from collections import Counter, defaultdict
from dataclasses import asdict, dataclass
from datetime import date, datetime
from decimal import Decimal

from lastword.core.costs import Budget
from lastword.core.errors import BadInput
from lastword.core.formatting import Json, counted
from lastword.core.policy import Policy
from lastword.core.states import Mode
from lastword.results import queries
from lastword.results.readiness import Readiness
from lastword.store import topics
from lastword.store.activity import last_days, scan, spent_by_day, start_of
from lastword.store.controls import policy_in_use
from lastword.store.database import Database

DEFAULT_DAYS = 7
MAX_DAYS = 3650
_TOP_TOPICS = 10


@dataclass(frozen=True, slots=True, kw_only=True)
class Figures:
    mentions: int = 0
    questions: int = 0
    questions_answered: int = 0
    held_for_person: int = 0
    replies: int = 0
    measured: int = 0
    """The replies whose likes have been read from X."""
    likes: int = 0
    reply_backs: int = 0
    approved_unchanged: int = 0
    edited: int = 0
    rejected: int = 0
    checker_held: int = 0
    retracted: int = 0
    reviewed: int = 0
    right_first_time: int = 0
    spent: Decimal
    """On everything but the assistant and Scout."""

    @property
    def cost_per_reply(self) -> Decimal | None:
        return self.spent / self.replies if self.replies else None

    @property
    def answered_share(self) -> float | None:
        return self.questions_answered / self.questions if self.questions else None


@dataclass(frozen=True, slots=True, kw_only=True)
class Day(Figures):
    date: date


@dataclass(frozen=True, slots=True)
class Reply:
    post_id: str
    """The mention's id."""
    reply_id: str
    text: str | None
    likes: int
    reply_backs: int
    views: int | None
    """None until the reply has been read from X."""

    @property
    def score(self) -> int:
        return self.likes + self.reply_backs

    @property
    def summary(self) -> str:
        views = "" if self.views is None else f", {counted(self.views, 'view', 'views')}"
        reply_backs = counted(self.reply_backs, "reply-back", "reply-backs")
        return f"{counted(self.likes, 'like', 'likes')}, {reply_backs}{views}"


@dataclass(frozen=True, slots=True)
class Subjects:
    """How many mentions had each label, commonest first."""

    kinds: dict[str, int]
    languages: dict[str, int]
    topics: dict[str, int]


@dataclass(frozen=True, slots=True)
class Report:
    total: Figures
    days: list[Day]
    best: list[Reply]
    worst: list[Reply]
    subjects: Subjects
    median_seconds: float | None
    mode: Mode

    @property
    def readiness(self) -> Readiness:
        return Readiness(self.total.reviewed, self.total.right_first_time, self.total.retracted, self.mode is Mode.AUTO)


def parse_days(typed: str) -> int:
    typed = typed.strip() or str(DEFAULT_DAYS)
    if not (typed.isdecimal() and len(typed) < 10 and 1 <= int(typed) <= MAX_DAYS):
        raise BadInput("bad_request", f"The number of days must be a whole number from 1 to {MAX_DAYS}.")
    return int(typed)


async def read_report(db: Database, day_count: int, configured: Policy) -> Report:
    """Covers that many UTC days, of which today is the last."""
    dates = last_days(day_count)
    since = start_of(dates[0])
    by_day = (queries.arrivals, queries.approvals, queries.rejections, queries.checker_holds, queries.retractions)
    (reception_rows, top_topics, *day_rows), spent = await asyncio.gather(
        asyncio.gather(*(scan(db, query(since)) for query in (queries.reception, _top_topics, *by_day))),
        spent_by_day(db, dates[0], [Budget.REPLIES, Budget.OVERHEAD]),
    )
    reception = reception_rows.one()

    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    kinds, languages = Counter[str](), Counter[str]()
    for row in [*reception.days, *(dict(row) for rows in day_rows for row in rows.mappings())]:
        if kind := row.pop("kind", None):
            kinds[kind] += row["mentions"]
        if language := row.pop("language", None):
            languages[language] += row["mentions"]
        counts[str(row.pop("day"))].update(row)
    by_topic = {row["topic"]: row["count"] for row in top_topics.mappings()}
    subjects = Subjects(dict(kinds.most_common()), dict(languages.most_common()), by_topic)
    days = [Day(date=day, spent=spent.get(day, Decimal()), **counts[str(day)]) for day in dates]
    totals = sum((counts[str(day)] for day in dates), Counter[str]())
    total = Figures(spent=sum((day.spent for day in days), Decimal()), **totals)

    # The best are at or above the average and the worst below it, so that no reply is on both lists.
    average = (total.likes + total.reply_backs) / (total.replies or 1)
    best = [reply for row in reception.best if (reply := Reply(**row)).score >= average]
    worst = [reply for row in reception.worst if (reply := Reply(**row)).score < average or not reply.score]
    return Report(total, days, best, worst, subjects, reception.median_wait, (await policy_in_use(db, configured)).mode)


def _top_topics(since: datetime) -> queries.Query:
    return topics.commonest(since).limit(_TOP_TOPICS)


def report_json(report: Report) -> Json:
    readiness = report.readiness
    return {
        "days": len(report.days),
        **_figures_json(report.total),
        "median_seconds_to_reply": report.median_seconds,
        **asdict(report.subjects),
        "supports_auto": readiness.supports_auto,
        "verdict": f"{readiness.verdict} {readiness.explanation}",
        "best": [asdict(reply) for reply in report.best],
        "worst": [asdict(reply) for reply in report.worst],
        "by_day": [{"date": str(day.date), **_figures_json(day)} for day in report.days],
    }


def _figures_json(figures: Figures) -> Json:
    counts = {name: getattr(figures, name) for name in Figures.__dataclass_fields__ if name != "spent"}
    each = figures.cost_per_reply
    return counts | {
        "answered_share": figures.answered_share,
        "spent_usd": float(figures.spent),
        "cost_per_reply_usd": None if each is None else float(round(each, 6)),
    }
