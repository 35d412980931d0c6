"""The report's queries. Those by day have a `day` column, and name the others after the fields of `Figures`."""

from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, DateTime, Select, cast, func, select
from sqlalchemy.dialects.postgresql import JSONB, JSONPATH

from lastword.core.labels import Kind
from lastword.core.states import Reason, Status
from lastword.store.account import BOT_ID
from lastword.store.activity import IS_MENTION, WAIT_SECONDS, day_of, sent_since
from lastword.store.sql import as_json, fixed
from lastword.store.tables import WAS_CHECKER_HELD, engagements, posts, reactions

Query = Select[*tuple[Any, ...]]

_LISTED = 5
_e = engagements.c
_was_reviewed = _e.history.contains([{"reason": Reason.REVIEW}])
_auto_would_have_posted = _e.history.contains([{"reason": Reason.REVIEW, "actor": "bot"}])
_REDRAFT = '$[*] ? (@.status == "held" && @.actor == "operator" && !exists(@.restores))'
# The first condition is only for speed: it rules out most rows before the slower second one.
_was_redrafted = _e.history.contains([{"status": Status.HELD, "actor": "operator"}]) & func.jsonb_path_exists(
    _e.history, cast(fixed(_REDRAFT), JSONPATH)
)


def _count(name: str, *conditions: ColumnElement[bool]) -> ColumnElement[int]:
    return (func.count().filter(*conditions) if conditions else func.count()).label(name)


def reception(since: datetime) -> Query:
    """One row with the JSON lists `days`, `best` and `worst`, and `median_wait`, so that replies are read once."""
    # Answers that came to us as mentions are known at once and for free. X's count covers any that did not.
    answers = (
        select(posts.c.parent_id, _count("total"))
        .where(posts.c.parent_author_id == BOT_ID, posts.c.author_id != BOT_ID)
        .where(posts.c.seen_at >= since, posts.c.edit_of.is_(None))
        .group_by(posts.c.parent_id)
        .subquery()
    )
    replies = (
        select(
            _e.seq,
            day_of(_e.sent_at),
            func.coalesce(reactions.c.likes, 0).label("likes"),
            func.greatest(reactions.c.replies, answers.c.total, 0).label("reply_backs"),
            reactions.c.views,
            WAIT_SECONDS.label("wait"),
        )
        .outerjoin_from(engagements, reactions, reactions.c.post_id == _e.reply_id)
        .outerjoin(answers, answers.c.parent_id == _e.reply_id)
        .where(sent_since(since))
        .cte("replies")
    )
    r = replies.c
    days = select(
        r.day,
        _count("replies"),
        func.count(r.views).label("measured"),
        func.sum(r.likes).label("likes"),
        func.sum(r.reply_backs).label("reply_backs"),
    ).group_by(r.day)
    score = r.likes + r.reply_backs

    # Postgres reads these only for the rows that are left after the limit.
    details = (
        select(column).where(_e.seq == r.seq).scalar_subquery().label(name)
        for name, column in {"post_id": _e.post_id, "reply_id": _e.reply_id, "text": _e.draft}.items()
    )
    listed = select(*details, r.likes, r.reply_backs, r.views).limit(_LISTED)
    best = listed.where(score > 0).order_by(score.desc(), r.seq.desc())
    # Most replies get no reaction, so the worst are those that the most people saw and passed over.
    worst = listed.where(r.views.is_not(None)).order_by(score, r.views.desc(), r.seq.desc())
    median = select(func.percentile_cont(0.5).within_group(r.wait)).scalar_subquery()
    return select(
        as_json(days).label("days"),
        as_json(best).label("best"),
        as_json(worst).label("worst"),
        median.label("median_wait"),
    )


def arrivals(since: datetime) -> Query:
    """By day, kind and language. A reply that only says that the bot does not know leaves a question unanswered."""
    day, is_question = day_of(_e.received_at), _e.kind == fixed(Kind.QUESTION)
    is_answered = (_e.status == fixed(Status.REPLIED)) & (_e.typed | ~_e.missing_fact)
    return (
        select(
            day,
            _e.kind,
            _e.language,
            _count("mentions"),
            _count("questions", is_question),
            _count("questions_answered", is_question, is_answered),
            _count("held_for_person", _e.urgent),
        )
        .where(_e.received_at >= since, IS_MENTION)
        .group_by(day, _e.kind, _e.language)
    )


def approvals(since: datetime) -> Query:
    """What a person sent in place of a retracted reply is neither an approval nor an edit."""
    # Sending the draft from the editor as it stood makes it typed, but not edited.
    approved = _e.approval.is_not(None) & (~_e.typed | _was_reviewed)
    sent = (
        select(day_of(_e.sent_at), _e.edited)
        .add_columns(_auto_would_have_posted.label("reviewed"), _was_redrafted.label("redrafted"))
        .where(sent_since(since), _e.retracted_at.is_(None), approved | _e.edited)
        # An offset stops Postgres from merging the two queries, which would search each history once for each count.
        .offset(0)
        .subquery()
        .c
    )
    return select(
        sent.day,
        _count("approved_unchanged", ~sent.edited),
        _count("edited", sent.edited),
        _count("reviewed", sent.reviewed),
        _count("right_first_time", sent.reviewed, ~sent.edited, ~sent.redrafted),
    ).group_by(sent.day)


def rejections(since: datetime) -> Query:
    """Rejecting a mention that had no draft says nothing about the writer. The history outlasts an erased draft."""
    rejected_at = cast(_e.history[-1]["at"].astext, DateTime(timezone=True))
    day, had_draft = day_of(rejected_at), (_e.draft.is_not(None) & ~_e.typed) | _was_reviewed
    return (
        select(day, _count("rejected"), _count("reviewed", _auto_would_have_posted))
        .where(_e.reason == fixed(Reason.REJECTED), _e.changed_at >= since, rejected_at >= since)
        .where(IS_MENTION, had_draft, _e.retracted_at.is_(None))
        .group_by(day)
    )


def checker_holds(since: datetime) -> Query:
    """Each mention counts once, at its first hold, whatever the operator made of it afterwards."""
    path = cast(fixed('$[*] ? (@.reason == "checker_held")'), JSONPATH)
    held_at = cast(func.jsonb_path_query_first(_e.history, path, type_=JSONB)["at"].astext, DateTime(timezone=True))
    holds = select(held_at.label("at")).where(WAS_CHECKER_HELD, _e.changed_at >= since).subquery()
    day = day_of(holds.c.at)
    return select(day, _count("checker_held")).where(holds.c.at >= since).group_by(day)


def retractions(since: datetime) -> Query:
    day = day_of(_e.retracted_at)
    return select(day, _count("retracted")).where(_e.retracted_at >= since, IS_MENTION).group_by(day)
