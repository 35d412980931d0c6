"""Gives each mention to one of the deployment's accounts, by the rules in `core/own_accounts.py`."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from sqlalchemy import select, update
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.ext.asyncio import AsyncConnection

from lastword.account.token_store import encrypted_grant
from lastword.config.settings import Settings
from lastword.core.outcomes import Skip
from lastword.core.own_accounts import addressees, choose_taker, count_delays, is_one_of
from lastword.core.posts import PostEvent, User
from lastword.core.states import ANSWERED, UNDER_WAY, Reason
from lastword.replies.settle import settle
from lastword.store import authors, engagements, snapshots
from lastword.store.every_account import visiting
from lastword.store.sql import rows_for, shared
from lastword.store.tables import account, assignments

# The first account to decide stores the taker for all. A later copy of the post locks that row and leaves it as it is.
_table = shared(assignments)
_new = insert(_table).from_select(_table.c.keys(), rows_for(assignments, *_table.c.keys()))
_SAVE = _new.on_conflict_do_update(
    index_elements=["post_id"], set_={"addressed_ids": _new.excluded.addressed_ids}
).returning(_table.c.post_id, _table.c.taker_id, _table.c.taker_handle)


@dataclass(frozen=True, slots=True)
class Assigned:
    """What the other accounts mean for a batch of posts. Both go by the id of a post's first version."""

    by_own_account: set[str]
    taken_by: dict[str, str | None]
    """The taker's handle, for each post that another account takes."""


async def assign(tx: AsyncConnection, bot: User, every: Sequence[Settings], events: Iterable[PostEvent]) -> Assigned:
    """A post that speaks to one account is assigned too, because an edit may add another."""
    if len(every) < 2:
        return Assigned(set(), {})
    stored_ids = select(*(select(shared(account, each.database_schema).c.user_id).scalar_subquery() for each in every))
    async with visiting(tx, None):
        ids = (await tx.execute(stored_ids)).one()
    accounts = {
        bot if each.x_handle == bot.handle else User(user_id or "", each.x_handle): each
        for each, user_id in zip(every, ids, strict=True)
    }
    policies = {user: settings.policy for user, settings in accounts.items()}
    by_own_account, proposed, left_out_by_edit = set(), {}, {}
    for event in events:
        if is_one_of(accounts, event.post.author):
            by_own_account.add(event.post.first_id)
        elif bot in (candidates := addressees(event, bot, policies)):
            rivals = candidates if len(candidates) > 1 else []
            delays = {each: await _delays(tx, each, accounts, event.post.author) for each in rivals}
            taker = choose_taker(delays, bot)
            # An opt-out must be heard whatever the settings, so it goes to every addressee.
            everyone = [each.id for each in addressees(event, bot, dict.fromkeys(accounts)) if each.id]
            row = {"taker_id": taker.id, "taker_handle": taker.handle, "addressed_ids": everyone}
            proposed[event.post.first_id] = row
            if event.post.edit_of:
                left_out_by_edit[event.post.first_id] = {
                    each.id: accounts[each] for each in accounts.keys() - candidates
                }
    # The rows are sorted, so that two accounts lock them in the same order.
    rows = [{"post_id": post_id, **proposed[post_id]} for post_id in sorted(proposed)]
    saved = await tx.execute(_SAVE, {"rows": rows}) if rows else ()
    taken_by: dict[str, str | None] = {}
    for post_id, taker_id, taker_handle in saved:
        left_out = left_out_by_edit.get(post_id, {}).get(taker_id)
        if left_out and await _take_away(tx, left_out, post_id):
            await tx.execute(update(_table).where(_table.c.post_id == post_id).values(proposed[post_id]))
            taker_id, taker_handle = proposed[post_id]["taker_id"], proposed[post_id]["taker_handle"]
        if taker_id != bot.id:
            taken_by[post_id] = taker_handle
    return Assigned(by_own_account, taken_by)


async def _take_away(tx: AsyncConnection, taker: Settings, post_id: str) -> bool:
    """Stops the work of an account whose tag an edit has removed. Returns False if its reply may be out already."""
    async with visiting(tx, taker.database_schema):
        theirs = await engagements.get(tx, post_id, locked=True)
        if theirs and (theirs.status in ANSWERED or theirs.may_be_on_x or theirs.approval):
            return False
        if theirs and theirs.status in UNDER_WAY:
            await settle(tx, theirs, Skip(Reason.NOT_ADDRESSED))
    return True


async def _delays(tx: AsyncConnection, user: User, accounts: Mapping[User, Settings], author: User) -> int | None:
    settings = accounts[user]
    async with visiting(tx, settings.database_schema):
        if not (user.id and (settings.oauth1 or await encrypted_grant(tx) or settings.x_refresh_token)):
            return None
        return count_delays(settings.policy, await snapshots.conditions(tx), await authors.record_of(tx, author.id))
