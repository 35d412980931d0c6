"""Gives each mention to one of the deployment's accounts, by the rules in `core/own_accounts.py`."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from sqlalchemy.ext.asyncio import AsyncConnection

from lastword.account.token_store import encrypted_grant
from lastword.config.settings import Settings
from lastword.core.own_accounts import addressees, choose_taker, count_delays, is_one_of
from lastword.core.posts import PostEvent, User
from lastword.store import account, assignments, authors, snapshots
from lastword.store.assignments import Assignment
from lastword.store.every_account import visiting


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
    async with visiting(tx, None):
        ids = await account.ids_in(tx, [each.database_schema for each in every])
    accounts = {
        bot if each.x_handle == bot.handle else User(ids[each.database_schema] or "", each.x_handle): each
        for each in every
    }
    policies = {user: settings.policy for user, settings in accounts.items()}
    by_own_account, proposed = set(), {}
    for event in events:
        if is_one_of(accounts, event.post.author):
            by_own_account.add(event.post.first_id)
        elif bot in (candidates := addressees(event, bot, policies)):
            rivals = candidates if len(candidates) > 1 else []
            delays = {each: await _delays(tx, each, accounts, event.post.author) for each in rivals}
            # An opt-out must be heard whatever the settings, so it goes to every addressee.
            everyone = addressees(event, bot, dict.fromkeys(accounts))
            proposed[event.post.first_id] = Assignment(choose_taker(delays, bot), everyone)
    takers = await assignments.save(tx, proposed) if proposed else {}
    return Assigned(by_own_account, {post_id: taker.handle for post_id, taker in takers.items() if taker.id != bot.id})


async def _delays(tx: AsyncConnection, user: User, accounts: Mapping[User, Settings], author: User) -> int | None:
    settings = accounts[user]
    async with visiting(tx, settings.database_schema):
        if not (user.id and (settings.oauth1 or await encrypted_grant(tx) or settings.x_refresh_token)):
            return None
        return count_delays(settings.policy, await snapshots.conditions(tx), await authors.record_of(tx, author.id))
