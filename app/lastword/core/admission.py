"""Who gets an answer, and whether now is the time."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal

from lastword.core.cap import Cap
from lastword.core.engagement import Approval, Engagement
from lastword.core.guards import asks
from lastword.core.posts import PostEvent, User
from lastword.core.states import Mode, Reason, Status

MAX_BACKLOG = 20
"""Mentions that one author may have waiting, those held in the last 24 hours included."""
WASTE_ALLOWANCE = Decimal("0.10")
"""For each reply of the author limit. Without it, one person could spend the day's budget and get no reply."""


@dataclass(frozen=True, slots=True)
class Policy:
    mode: Mode
    reply_to_quotes: bool
    reply_to_untagged: bool
    author_daily_limit: int
    daily_budget: Decimal
    max_age: timedelta


@dataclass(frozen=True, slots=True)
class Standing:
    """What we hold about an author."""

    opted_out: bool = False
    blocked: bool = False
    muted: bool = False
    automated: bool = False
    replies_today: int = 0
    waiting: int = 0
    wasted: Decimal = Decimal()
    """Spent in 24 hours on reading their threads, and on drafts for them that were not sent."""


@dataclass(frozen=True, slots=True)
class Gate:
    """What may stop all replies at once."""

    now: datetime
    paused: bool
    halted: bool
    rate_limited: bool
    spent: Decimal


GATE_REASONS = (Reason.PAUSED, Reason.HALTED, Reason.OVER_BUDGET, Reason.RATE_LIMITED)


def speaks_to(seen: PostEvent, bot: User, policy: Policy | None = None) -> bool:
    """Whether the post is addressed to the bot. A handle that X merely carried over is not.

    Without a `policy`, every way of addressing it counts: "stop" must be heard whatever the settings.
    """
    post = seen.post
    handles = {bot.handle} | {user.handle for user in post.tagged if user.id == bot.id}
    if seen.summons or any(handle and handle.lower() in seen.typed for handle in handles):
        return True
    if post.parent_author_id == bot.id and (policy is None or policy.reply_to_untagged):
        return True
    return seen.quoted_author_id == bot.id and (policy is None or policy.reply_to_quotes)


def forbidden(author: Standing) -> Reason | None:
    """Why nobody, the operator included, may answer this author."""
    if author.opted_out:
        return Reason.OPTED_OUT
    return Reason.BLOCKED if author.blocked else None


def unwelcome(author: Standing, policy: Policy) -> Reason | None:
    """Why the bot would not answer this author by itself."""
    if reason := forbidden(author):
        return reason
    if author.muted:
        return Reason.MUTED
    if author.automated:
        return Reason.AUTOMATED_AUTHOR
    limit = policy.author_daily_limit
    return Reason.AUTHOR_LIMIT if author.replies_today >= limit or author.wasted >= limit * WASTE_ALLOWANCE else None


def refusal(engagement: Engagement, author: Standing, now: datetime, policy: Policy) -> Reason | None:
    """Why this mention ends here. Asked before drafting, and again before every send."""
    if engagement.approval:
        return forbidden(author)
    too_old = now - engagement.posted_at > policy.max_age
    return unwelcome(author, policy) or (Reason.TOO_OLD if too_old else None)


def delay(gate: Gate, policy: Policy) -> Reason | None:
    """Why every mention must wait."""
    if gate.paused:
        return Reason.PAUSED
    if gate.halted:
        return Reason.HALTED
    if gate.spent >= policy.daily_budget:
        return Reason.OVER_BUDGET
    return Reason.RATE_LIMITED if gate.rate_limited else None


def clearance(
    engagement: Engagement, author: Standing, cap: Cap, muted: bool, gate: Gate, policy: Policy
) -> tuple[Status, Reason | None]:
    """The last check, made on the finished draft in the transaction that would claim its send."""
    approval = engagement.approval
    if reason := refusal(engagement, author, gate.now, policy):
        return Status.SKIPPED, reason
    if muted and not approval:
        return Status.SKIPPED, Reason.MUTED
    if policy.mode is Mode.DRY_RUN:
        return Status.SKIPPED, Reason.DRY_RUN
    if cap.skip and not approval:
        return Status.SKIPPED, Reason.THREAD_CAP
    breaks_cap = cap.skip or (cap.must_close and asks(engagement.draft or ""))
    if breaks_cap and approval is not Approval.OVERRIDE:
        return Status.HELD, Reason.CAP_CHANGED
    if policy.mode is not Mode.AUTO and not approval:
        return Status.HELD, Reason.REVIEW
    if reason := delay(gate, policy):
        return Status.QUEUED, reason
    return Status.POSTING, None
