"""Gives each mention to one of the deployment's accounts, by the rules in `core/own_accounts.py`."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from sqlalchemy import func, select, update
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.ext.asyncio import AsyncConnection

from lastword.account.token_store import encrypted_grant
from lastword.config.settings import Settings
from lastword.core.admission import left_to
from lastword.core.consent import Consent, read_consent
from lastword.core.engagement import Engagement
from lastword.core.formatting import Json
from lastword.core.own_accounts import (
    addressees,
    choose_taker,
    count_delays,
    is_in_mentions_of,
    is_one_of,
    should_hand_over,
)
from lastword.core.posts import Post, PostEvent, User
from lastword.core.states import ANSWERED, UNSENT, Mode, Status
from lastword.intake.arrivals import Source
from lastword.replies.settle import opt_out, settle
from lastword.store import authors, engagements, snapshots, tables
from lastword.store.account import FIRST_START
from lastword.store.every_account import visiting
from lastword.store.sql import rows_for, shared
from lastword.store.tables import account, assignments

# The first account to decide stores the taker for all. A later copy of the post locks that row and keeps its taker.
_table = shared(assignments)
_new = insert(_table).from_select(_table.c.keys(), rows_for(assignments, *_table.c.keys()))
_SAVE = _new.on_conflict_do_update(
    index_elements=["post_id"], set_={"addressed_ids": _new.excluded.addressed_ids}
).returning(*_table.c["post_id", "version_id", "taker_id", "taker_handle"])

_KEPT_PAST_MAX_AGE = timedelta(days=30)
"""No account answers a post that is too old, but the owner may raise MAX_MENTION_AGE_HOURS after a long stop."""

_Accounts = Mapping[User, Settings]


@dataclass(frozen=True, slots=True)
class Assigned:
    """What the other accounts mean for a batch of posts. Both go by the id of a post's first version."""

    by_own_account: set[str] = field(default_factory=set)
    taken_by: dict[str, str | None] = field(default_factory=dict)
    """The taker's handle, for each post that another account takes."""


@dataclass(frozen=True, slots=True)
class _Proposal:
    """Who should take a post, as this account sees it."""

    post: Post
    taker: User
    delays: Mapping[User, float | None]
    addressed: Sequence[User]
    """Every account that the post speaks to, whatever its settings, because each must hear an opt-out."""

    def as_row(self, accounts: _Accounts, taker: User, version_id: str) -> Json:
        max_age = max(settings.policy.max_age for settings in accounts.values())
        return {
            "post_id": self.post.first_id,
            "version_id": version_id,
            "taker_id": taker.id,
            "taker_handle": taker.handle,
            "addressed_ids": [each.id for each in self.addressed if each.id],
            "account_ids": [each.id for each in accounts if each.id],
            "handles_without_id": [each.handle for each in accounts if not each.id],
            "keep_until": (datetime.now(UTC) + max_age + _KEPT_PAST_MAX_AGE).isoformat(),
        }


async def assign(
    tx: AsyncConnection, bot: User, every: Sequence[Settings], events: Collection[PostEvent], source: Source
) -> Assigned:
    """A post that speaks to one account is assigned too, because an edit may add another."""
    assigned, proposals = Assigned(), {}
    if len(every) < 2:
        return assigned
    accounts, with_first = await _read_accounts(tx, bot, every, [event.post.first_id for event in events])
    for event in events:
        if is_one_of(accounts, event.post.author):
            assigned.by_own_account.add(event.post.first_id)
        elif proposal := await _propose(tx, bot, accounts, event, source):
            proposals[event.post.first_id] = proposal
            await _pass_on_a_stop(tx, accounts, proposal)
    first, rows = next(iter(accounts)), []
    # The rows are sorted, so that two accounts lock them in the same order.
    for post_id, proposal in sorted(proposals.items()):
        # The first account stores no assignment while it runs alone, but keeps the posts that it took then.
        taker, version_id = (first, post_id) if post_id in with_first else (proposal.taker, proposal.post.id)
        rows.append(proposal.as_row(accounts, taker, version_id))
    for stored in await tx.execute(_SAVE, {"rows": rows}) if rows else ():
        proposal, taker = proposals[stored.post_id], User(stored.taker_id, stored.taker_handle)
        # Only the first sight of an edit can move a post. Each account then learns the taker when it sees that edit.
        if int(proposal.post.id) > int(stored.version_id):
            taker = await _follow_edit(tx, accounts, proposal, taker)
        if taker.id != bot.id:
            assigned.taken_by[stored.post_id] = taker.handle
    return assigned


async def _read_accounts(
    tx: AsyncConnection, bot: User, every: Sequence[Settings], post_ids: list[str]
) -> tuple[_Accounts, list[str]]:
    """Also returns which of the posts the first account has already stored and has not skipped."""
    stored_ids = (select(shared(account, each.database_schema).c.user_id).scalar_subquery() for each in every)
    mention = tables.engagements.c
    with_first = select(mention.post_id).where(mention.post_id.in_(post_ids), mention.status != Status.SKIPPED)
    async with visiting(tx, None):
        *ids, taken = (await tx.execute(select(*stored_ids, func.array(with_first.scalar_subquery())))).one()
    accounts = {
        bot if each.x_handle == bot.handle else User(user_id or "", each.x_handle): each
        for each, user_id in zip(every, ids, strict=True)
    }
    return accounts, taken


async def _propose(
    tx: AsyncConnection, bot: User, accounts: _Accounts, event: PostEvent, source: Source
) -> _Proposal | None:
    """Returns None if the post does not speak to this account."""
    candidates = addressees(event, bot, {user: settings.policy for user, settings in accounts.items()})
    if bot not in candidates:
        return None
    delays = {}
    for each in candidates if len(candidates) > 1 else ():
        async with visiting(tx, accounts[each].database_schema):
            can_take = each == bot or await _will_receive(tx, each, event, source)
            delays[each] = await _delays(tx, accounts[each], event.post.author) if can_take else None
    return _Proposal(event.post, choose_taker(delays, bot), delays, addressees(event, bot, dict.fromkeys(accounts)))


async def _will_receive(tx: AsyncConnection, user: User, event: PostEvent, source: Source) -> bool:
    """An account answers only from its own copy of a post. If we had to poll for ours, so must the other account."""
    if source is Source.POLL and user.id:
        has_started = await tx.scalar(select(event.post.created_at >= FIRST_START))
        return bool(has_started) and is_in_mentions_of(user, event)
    return bool(user.id)


async def _delays(tx: AsyncConnection, settings: Settings, author: User) -> float | None:
    signed_in = bool(settings.oauth1 or await encrypted_grant(tx) or settings.x_refresh_token)
    conditions, record = await snapshots.conditions(tx), await authors.record_of(tx, author.id)
    return count_delays(settings.policy, conditions, record, signed_in=signed_in)


async def _pass_on_a_stop(tx: AsyncConnection, accounts: _Accounts, proposal: _Proposal) -> None:
    """An account that is off gets no events, and must still know of an opt-out when it is turned on."""
    post = proposal.post
    for settings in (accounts[each] for each in proposal.addressed):
        if settings.reply_mode is Mode.OFF and read_consent(post.text or "") is Consent.STOP:
            async with visiting(tx, settings.database_schema):
                await opt_out(tx, {post.author.id: post.id}, "bot")


async def _follow_edit(tx: AsyncConnection, accounts: _Accounts, proposal: _Proposal, taker: User) -> User:
    """Stores and returns the taker of the edited post."""
    post_id, new = proposal.post.first_id, proposal.taker
    old = next((each for each in accounts if each.id == taker.id), None)
    if old and should_hand_over(proposal.delays, old, new) and await _take_away(tx, accounts[old], post_id, new):
        taker = new
    row = proposal.as_row(accounts, taker, proposal.post.id)
    await tx.execute(update(_table).where(_table.c.post_id == post_id).values(row))
    return taker


async def _take_away(tx: AsyncConnection, old: Settings, post_id: str, new: User) -> bool:
    """Stops the old taker's work on the post. Returns False if its reply is approved or may be out already."""
    async with visiting(tx, old.database_schema):
        theirs = await engagements.get(tx, post_id, locked=True)
        if theirs and (theirs.status in ANSWERED or theirs.may_be_on_x or theirs.approval):
            return False
        if isinstance(theirs, Engagement) and theirs.status in UNSENT and not theirs.urgent:
            await settle(tx, theirs, left_to(new.handle))
    return True
