"""The rules for a deployment with several accounts: which posts are our own, and which account takes a post."""

import math
from collections.abc import Collection, Mapping
from dataclasses import replace

from lastword.core.admission import AuthorRecord, speaks_to, typed_position
from lastword.core.policy import Policy
from lastword.core.posts import PostEvent, User
from lastword.core.states import Mode
from lastword.core.waiting import Conditions, NextStep, is_over_budget


def is_one_of(accounts: Collection[User], author: User) -> bool:
    """An account whose id is not known yet has an empty one, and is known by its handle."""
    handle = (author.handle or "").lower()
    return any(account.id == author.id if account.id else account.handle == handle for account in accounts)


def addressees(event: PostEvent, bot: User, policies: Mapping[User, Policy | None]) -> list[User]:
    """The accounts that the post speaks to: those typed, in order, then the one replied to, then the one quoted."""
    # A handle that was cut off is that of the account which received this event.
    for_others = replace(event, handle_cut_off=False)
    addressed = (each for each in policies if speaks_to(event if each == bot else for_others, each, policies[each]))

    def place(account: User) -> tuple[int, bool]:
        position = typed_position(event, account)
        return len(event.typed) if position is None else position, account.id != event.post.parent_author_id

    return sorted(addressed, key=place)


def is_in_mentions_of(account: User, event: PostEvent) -> bool:
    """Whether the account's own poll can find the post. A post that only quotes it is not in its mentions."""
    return typed_position(event, account) is not None or event.post.parent_author_id == account.id


def count_delays(policy: Policy, conditions: Conditions, author: AuthorRecord, *, signed_in: bool) -> float | None:
    """How many things hold up an account's reply to this author. None means that it would not post one at all."""
    policy = policy.with_choices(conditions.choices)
    if policy.mode in (Mode.OFF, Mode.DRY_RUN) or author.opted_out or author.blocked or author.muted:
        return None
    if not signed_in:
        return math.inf
    return conditions.paused + len(conditions.halted_scopes) + is_over_budget(NextStep.DRAFT, conditions, policy)


def choose_taker(delays: Mapping[User, float | None], bot: User) -> User:
    """The first of the addressees that is least held up. A fault of the app delays all alike, so it changes nothing.

    If none of them would reply, the account that is deciding keeps the post, so that a dry run still drafts.
    """
    able = {account: count for account, count in delays.items() if count is not None}
    return min(able, key=able.__getitem__, default=bot)


def should_hand_over(delays: Mapping[User, float | None], old: User, new: User) -> bool:
    """After an edit, whether the post no longer speaks to its old taker, or only the new one would reply.

    `delays` is empty when the post speaks to the new taker alone.
    """
    return old != new and (old not in delays or (delays[old] is None and delays[new] is not None))
