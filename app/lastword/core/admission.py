"""The admission rules, which decide who gets an answer.

The same list runs when a mention arrives, before it is drafted and in the last check before it is sent.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from datetime import timedelta
from decimal import Decimal

from lastword.core.consent import Consent
from lastword.core.outcomes import Hold, Ruling, Skip
from lastword.core.policy import Policy
from lastword.core.posts import Absence, Post, PostEvent, User
from lastword.core.states import Mode, Reason
from lastword.core.thread import Thread

MAX_BACKLOG = 20
"""How many mentions one author may have waiting, counting those held in the last 24 hours."""
EVERYWHERE = "*"
"""Stands for all of an author's conversations in a takeover."""
WASTE_ALLOWANCE = Decimal("0.10")
"""The dollars that an author may waste for each reply of their daily limit, so that nobody can use up the budget."""


@dataclass(frozen=True, slots=True)
class AuthorRecord:
    """What the store holds about an author."""

    opted_out: bool = False
    consent_post_id: Decimal = Decimal()
    """The post in which they last said "stop" or "start"."""
    blocked: bool = False
    priority: bool = False
    taken_over_in: Collection[str] = ()
    """The conversations in which they are with a person."""
    muted: bool = False
    automated: bool = False
    protected: bool = False
    profile_is_due: bool = False
    """X has not shown us their profile lately, so it is looked up before they are answered."""
    replies_today: int = 0
    waiting: int = 0
    wasted: Decimal = Decimal()
    """What was spent in 24 hours on reading their threads, and on drafts for them that were not sent."""


@dataclass(frozen=True, slots=True)
class Mention:
    """What a rule looks at."""

    post: Post
    author: AuthorRecord
    age: timedelta
    approved: bool = False
    """Whether a person has told the bot to send a reply."""
    thread: Thread | None = None
    """None until the thread has been read."""
    urgent: bool = False
    """Whether it has been held because it needs a person."""
    conversation_muted: bool = False
    taken_by: str | None = None
    """The handle of another of the deployment's accounts, if the post is assigned to that one."""
    by_own_account: bool = False

    # These are known only when the mention arrives.
    phrase: str | None = None
    """The phrase from needs-a-person.txt that it contains."""
    addressed: bool = True
    consent: Consent | None = None
    was_opted_out: bool = False
    """Whether the author had opted out before this post."""
    waiting_ahead: int = 0

    @property
    def is_with_person(self) -> bool:
        conversation_id = self.thread.conversation_id if self.thread else self.post.conversation_id
        return EVERYWHERE in self.author.taken_over_in or conversation_id in self.author.taken_over_in


Rule = Callable[[Mention, Policy], Ruling | None]


def post_is_gone(mention: Mention, policy: Policy | None) -> Ruling | None:
    if mention.post.absence is Absence.FORGOTTEN:
        return Skip(Reason.FORGOTTEN)
    return Skip(Reason.DELETED) if mention.post.absence in (Absence.DELETED, Absence.UNAVAILABLE) else None


def own_account(mention: Mention, policy: Policy) -> Ruling | None:
    return Skip(Reason.OWN_ACCOUNT) if mention.by_own_account else None


def needs_a_person(mention: Mention, policy: Policy) -> Ruling | None:
    """It comes before opting out, so that "stop. get me a human" stops the bot and still reaches a person."""
    author = mention.author
    if mention.phrase and mention.addressed and not (author.blocked or author.muted or author.automated):
        return Hold(Reason.NEEDS_PERSON, f"It says “{mention.phrase}”.")
    return None


def says_stop_or_start(mention: Mention, policy: Policy) -> Ruling | None:
    if mention.consent is Consent.STOP:
        return Skip(Reason.OPTED_OUT)
    return Skip(Reason.OPTED_IN) if mention.consent and mention.was_opted_out else None


def not_addressed(mention: Mention, policy: Policy) -> Ruling | None:
    return None if mention.addressed else Skip(Reason.NOT_ADDRESSED)


def opted_out(mention: Mention, policy: Policy | None) -> Ruling | None:
    """A person may answer a post that asks for one, unless the author has said "stop" in a later post."""
    asks_for_a_person = mention.approved and mention.urgent and int(mention.post.id) >= mention.author.consent_post_id
    return Skip(Reason.OPTED_OUT) if mention.author.opted_out and not asks_for_a_person else None


def blocked(mention: Mention, policy: Policy | None) -> Ruling | None:
    return Skip(Reason.BLOCKED) if mention.author.blocked else None


def muted(mention: Mention, policy: Policy) -> Ruling | None:
    return Skip(Reason.MUTED) if mention.author.muted or mention.conversation_muted else None


def automated_author(mention: Mention, policy: Policy) -> Ruling | None:
    return Skip(Reason.AUTOMATED_AUTHOR) if mention.author.automated else None


def retracted(mention: Mention, policy: Policy) -> Ruling | None:
    return Skip(Reason.RETRACTED) if mention.thread and mention.thread.was_retracted else None


def with_a_person(mention: Mention, policy: Policy) -> Ruling | None:
    return Hold(Reason.WITH_PERSON) if mention.is_with_person else None


def other_account(mention: Mention, policy: Policy) -> Ruling | None:
    """It comes after the rules that call a person or hear "stop", which each account applies for itself."""
    return left_to(mention.taken_by) if mention.taken_by else None


def left_to(handle: str | None) -> Skip:
    return Skip(Reason.OTHER_ACCOUNT, f"@{handle} takes it.")


def author_limit(mention: Mention, policy: Policy) -> Ruling | None:
    author, limit = mention.author, policy.author_daily_limit
    if author.replies_today >= limit or author.wasted >= limit * WASTE_ALLOWANCE:
        return Skip(Reason.AUTHOR_LIMIT)
    return Skip(Reason.AUTHOR_LIMIT) if mention.waiting_ahead >= MAX_BACKLOG else None


def too_old(mention: Mention, policy: Policy) -> Ruling | None:
    return Skip(Reason.TOO_OLD) if mention.age > policy.max_age else None


def depth_cap(mention: Mention, policy: Policy) -> Ruling | None:
    """A fourth reply ends here, before the model is called."""
    if mention.thread is None:
        return None
    if mention.thread.cap.skip:
        return Skip(Reason.THREAD_CAP)
    return None if mention.thread.conversation_id else Hold(Reason.CAP_UNKNOWN)


def protected_author(mention: Mention, policy: Policy) -> Ruling | None:
    return Hold(Reason.PROTECTED_AUTHOR) if mention.author.protected else None


RULES: list[Rule] = [
    post_is_gone,
    own_account,
    needs_a_person,
    says_stop_or_start,
    not_addressed,
    opted_out,
    blocked,
    muted,
    automated_author,
    retracted,
    with_a_person,
    other_account,
    author_limit,
    too_old,
    depth_cap,
    protected_author,
]


def bars_the_operator(mention: Mention) -> Ruling | None:
    """The only rules that apply once a person has approved a reply. No setting changes them."""
    return opted_out(mention, None) or blocked(mention, None) or post_is_gone(mention, None)


def admit(mention: Mention, policy: Policy) -> Ruling | None:
    """Returns the ruling of the first rule that has one. None lets the mention go on."""
    if mention.approved:
        return bars_the_operator(mention)
    return next((ruling for rule in RULES if (ruling := rule(mention, policy))), None)


def admit_for_drafting(mention: Mention, policy: Policy) -> Ruling | None:
    """Like `admit`, except that in review mode a draft is still offered for an author who is with a person."""
    ruling = admit(mention, policy)
    if policy.mode is Mode.REVIEW and ruling == Hold(Reason.WITH_PERSON):
        not_taken_over = replace(mention, author=replace(mention.author, taken_over_in=()))
        return ruling if admit(not_taken_over, policy) else None
    return ruling


def typed_position(event: PostEvent, bot: User) -> int | None:
    """Where the bot stands among the handles that the author typed, or None if they did not type it."""
    handles = {user.handle.lower() for user in (bot, *event.post.tagged) if user.id == bot.id and user.handle}
    return next((position for position, handle in enumerate(event.typed) if handle in handles), None)


def speaks_to(event: PostEvent, bot: User, policy: Policy | None = None) -> bool:
    """Whether the post is addressed to the bot. A handle that X only carried over from the parent does not count.

    Without a `policy`, every way of addressing the bot counts, because "stop" must be heard whatever the settings.
    """
    post = event.post
    if event.handle_cut_off or typed_position(event, bot) is not None:
        return True
    if post.parent_author_id == bot.id and (policy is None or policy.reply_to_untagged):
        return True
    return event.quoted_author_id == bot.id and (policy is None or policy.reply_to_quotes)
