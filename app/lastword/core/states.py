"""Where an engagement stands, which changes of status are legal, and the reasons that the operator reads."""

import re
from enum import StrEnum
from typing import Self


class Status(StrEnum):
    QUEUED = "queued"
    DRAFTING = "drafting"
    HELD = "held"
    POSTING = "posting"
    REPLIED = "replied"
    SKIPPED = "skipped"
    FAILED = "failed"


UNDER_WAY = (Status.QUEUED, Status.DRAFTING, Status.POSTING)
UNSENT = (Status.QUEUED, Status.DRAFTING, Status.HELD)
ANSWERED = (Status.POSTING, Status.REPLIED)

_OVERRULED = {Status.QUEUED, Status.HELD, Status.POSTING, Status.SKIPPED, Status.REPLIED}
LEGAL_CHANGES: dict[Status, set[Status]] = {
    # A worker may take a waiting mention anywhere, also when it takes over from one that died while drafting.
    Status.QUEUED: set(Status),
    Status.DRAFTING: set(Status),
    # A person or an event can reopen these, but only the queue leads to drafting.
    Status.HELD: _OVERRULED,
    Status.FAILED: _OVERRULED,
    # Undoing the rejection of a failure makes it a failure again.
    Status.SKIPPED: _OVERRULED | {Status.FAILED},
    # A reply that may be on X is never drafted again or handed to a person until that is known.
    Status.POSTING: {Status.POSTING, Status.REPLIED, Status.QUEUED, Status.SKIPPED},
    Status.REPLIED: set(),
}
AFTER_DELETION = {Status.SKIPPED, Status.QUEUED}
"""A replied mention changes only once its reply is deleted on X. It then ends, or is queued with a replacement."""


class Mode(StrEnum):
    AUTO = "auto"
    REVIEW = "review"
    DRY_RUN = "dry-run"
    OFF = "off"

    @property
    def effect(self) -> str:
        return {
            Mode.AUTO: "Drafts that pass every check are posted.",
            Mode.REVIEW: "Every draft waits for you.",
            Mode.DRY_RUN: "Nothing is posted.",
            Mode.OFF: "Nothing is drafted or posted.",
        }[self]


def read_mode(typed: str) -> str:
    """Spells what was typed as `Mode` would. The caller must still check that it is a mode."""
    return re.sub("dry.?run", "dry-run", typed.strip().lower())


class Stance(StrEnum):
    CLOSE = "close"
    PROBE = "probe"


class Rank(StrEnum):
    """How much a waiting mention deserves an answer, best first."""

    URGENT = "urgent"
    HIGH = "high"
    NORMAL = "normal"
    LOW = "low"


class Reason(StrEnum):
    """A stable code, with the sentence that the operator reads."""

    sentence: str

    def __new__(cls, code: str, sentence: str = "") -> Self:
        member = str.__new__(cls, code)
        member._value_ = code
        member.sentence = sentence
        return member

    # Skipped
    THREAD_CAP = "thread_cap", "The bot has already replied three times in this one-to-one thread."
    WRITER_DECLINED = "writer_declined", "The writer chose not to answer."
    UNSAFE_DRAFT = "unsafe_draft", "The draft failed a safety check, and so did its rewrite."
    NOT_ADDRESSED = "not_addressed", "The author did not type the bot's handle."
    AUTHOR_LIMIT = "author_limit", "This author has had the day's share of replies or costs, or too many are waiting."
    AUTOMATED_AUTHOR = "automated_author", "X labels this author as an automated account."
    OWN_ACCOUNT = "own_account", "Another of your accounts wrote this, and they never answer each other."
    OTHER_ACCOUNT = "other_account", "This post speaks to several of your accounts, and only one answers it."
    OPTED_OUT = "opted_out", "This author asked the bot to stop replying."
    OPTED_IN = "opted_in", "This author asked for replies again; their next mention gets one."
    BLOCKED = "blocked", "This author is blocked."
    MUTED = "muted", "This author or conversation is muted."
    TOO_OLD = "too_old", "The mention was too old by the time it could be answered."
    DELETED = "deleted", "The post was deleted or is no longer visible."
    FORGOTTEN = "forgotten", "The author's text was erased on request."
    DRY_RUN = "dry_run", "Dry run is on, so nothing is posted."
    REJECTED = "rejected", "The operator rejected it."
    X_REFUSED = "x_refused", "X refused the reply."
    LOW_PRIORITY = "low_priority", "Too many mentions were waiting, and this one was ranked low."
    RETRACTED = "retracted", "The reply was deleted."
    PLUGIN_SKIPPED = "plugin_skipped", "A plugin skipped it."
    COVERED_BY_NOTICE = "covered_by_notice", "The notice has been passed on to as many people as its limit allows."
    NOTICE_CHANGED = "notice_changed", "The notice that this post announced has changed or ended."
    # Held
    REVIEW = "review", "The draft is waiting for approval."
    WRITER_HELD = "writer_held", "The writer thinks that a person should look at this one."
    CHECKER_HELD = "checker_held", "The checker thinks that this draft should not be posted."
    NEEDS_PERSON = "needs_person", "This one needs a person."
    WITH_PERSON = "with_person", "This author is with a person, so the bot does not answer them by itself."
    PROTECTED_AUTHOR = (
        "protected_author",
        "Only this author's followers can read their post, and a public reply could give away what it says.",
    )
    CAP_CHANGED = "cap_changed", "Other replies went out first, so this draft would now break the cap."
    CAP_UNKNOWN = "cap_unknown", "X did not say which conversation this is in, so earlier replies cannot be counted."
    EDITED = "edited", "The author edited the post before your reply went out."
    STALE_DRAFT = "stale_draft", "The draft became stale before it could be sent."
    DUPLICATE = "duplicate", "X refused it as a duplicate of an earlier post. Change the wording and send it again."
    PLUGIN_HELD = "plugin_held", "A plugin held it, or failed while looking at it."
    STILL_LOOKING = "still_looking", "The writer asked for a search that it was not offered, and gave no answer."
    LATE = "late", "The post could not go out within an hour of its time."
    SERIOUS_NOTICE = "serious_notice", "The post fell due during a serious notice that came after it was confirmed."
    # Failed
    WRITER_FAILED = "writer_failed", "The model gave no usable answer in three tries."
    INTERNAL_ERROR = "internal_error", "An unexpected error stopped this mention three times."
    # Waiting
    SCHEDULED = "scheduled", "The post is waiting for its time."
    PAUSED = "paused", "Replies are paused."
    HALTED = "halted", "Replies are halted until a fault with X or the model is fixed."
    OVER_BUDGET = "over_budget", "The day's or the month's budget for this is spent."
    RATE_LIMITED = "rate_limited", "Waiting for a rate limit to end."
    RETRYING = "retrying", "X or the model did not answer properly; it will be tried again."
    UNCONFIRMED = "unconfirmed", "X did not confirm the reply; the bot will look for it before resending."


URGENT_REASONS = (Reason.NEEDS_PERSON, Reason.WRITER_HELD)
"""A hold for one of these puts its author with a person."""
