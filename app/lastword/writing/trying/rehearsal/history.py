"""Buys past mentions and their threads from X, and keeps them so that each post is bought once."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from functools import partial
from math import ceil
from typing import TypeVar

from lastword.config.settings import Settings
from lastword.core.admission import speaks_to
from lastword.core.costs import Meter, x_cost
from lastword.core.errors import Declined
from lastword.core.failures import Outage, RateLimited
from lastword.core.formatting import dollars
from lastword.core.posts import Absence, Post, PostEvent, User
from lastword.core.rehearsal import PastPost, Selection
from lastword.core.thread import MAX_SHOWN, Thread
from lastword.store import account, rehearsals
from lastword.store.database import Database
from lastword.x.reader import Answer, Reader

DEFAULT_DAYS = 30
MAX_DAYS = 3650
REACH = 800
"""How many mentions X's timeline reaches."""
READING_PRICE = f"Reading past mentions and your own posts from X costs {dollars(x_cost('owned_read').usd)} a post."
_OWN_REACH = 3200
_PAGE = 100
_RETRIES = 12
T = TypeVar("T")


def most_that_reading_costs(limit: int) -> Decimal:
    """Counts whole pages of mentions, as many of the account's own posts as X returns, and one read of the account."""
    pages = ceil(min(limit, REACH) / _PAGE)
    return x_cost("owned_read", pages * _PAGE + _OWN_REACH).usd + x_cost("user_read").usd


async def already_bought(db: Database, days: int, limit: int) -> Selection | None:
    """The mentions that were last read from X, if they cover the request and have not expired."""
    bought = (await rehearsals.state(db)).bought
    if not (bought and bought.read_at and bought.days and bought.limit) or days > bought.days:
        return None
    ids, kept = bought.mention_ids, await rehearsals.get_posts(db, bought.mention_ids)
    if not ids or len(kept) < len(ids) or len(ids) == bought.limit < limit:
        return None
    since = bought.read_at - timedelta(days=days)
    within = [id_ for id_ in ids if (kept[id_].post.created_at or since) >= since]
    return replace(bought, mention_ids=within[:limit], days=days, limit=limit)


@dataclass(frozen=True)
class Retries:
    """Waits out rate limits and outages, since a long rehearsal is likely to meet one. Its note says why it waits."""

    db: Database
    backoff: Callable[[int], float]

    async def run(self, request: Callable[[], Awaitable[T]]) -> T:
        for tried in range(_RETRIES):
            try:
                return await request()
            except (RateLimited, Outage) as failure:
                limited = (failure.until - datetime.now(UTC)).total_seconds() if isinstance(failure, RateLimited) else 0
                await rehearsals.set_state(self.db, note=f"Waiting to try again. {failure}")
                await asyncio.sleep(max(limited, self.backoff(tried)))
                await rehearsals.set_state(self.db, note=None)
        return await request()


@dataclass(frozen=True)
class RetryingReader(Reader):
    """Each request is retried by itself, so that the pages before a failure are not bought again."""

    retries: Retries

    async def ask(self, meter: Meter, route: str, *ids: str, params: dict[str, str] | None = None) -> Answer:
        return await self.retries.run(partial(super().ask, meter, route, *ids, params=params))


@dataclass(frozen=True)
class History:
    db: Database
    settings: Settings
    reader: Reader
    meter: Meter

    async def read(self, days: int, limit: int) -> Selection:
        """Reads the mentions, and the account's own posts since the oldest of them."""
        bot, now, mentions = await self._bot(), datetime.now(UTC), list[Post]()
        async for page in self.reader.mentions(self.meter, bot.id, now - timedelta(days=days)):
            await self._keep(bot, page)
            mentions += [event.post for event in page if event.post.author.id != bot.id and not event.is_repost]
            if len(mentions) >= limit:
                break
        mentions = mentions[:limit]
        if oldest := min((post.created_at for post in mentions if post.created_at), default=None):
            async for page in self.reader.own_posts(self.meter, bot.id, oldest):
                await self._keep(bot, page)
        return Selection(bot.id, list(dict.fromkeys(post.id for post in mentions)), days, limit, now)

    async def buy(self, post_id: str, author_id: str | None) -> Post:
        """Reads and stores a post. If it is gone, a placeholder keeps `author_id`, because the cap needs the author."""
        event = await self.reader.post(self.meter, post_id)
        post = event.post if event else Post(post_id, User(author_id or "0"), None, absence=Absence.UNAVAILABLE)
        await rehearsals.save_posts(self.db, [PastPost(post, x_id=post.first_id)])
        return post

    async def _keep(self, bot: User, page: Sequence[PostEvent]) -> None:
        found = [PastPost(each.post, speaks_to(each, bot, self.settings.policy), each.post.first_id) for each in page]
        await rehearsals.save_posts(self.db, found)

    async def _bot(self) -> User:
        handle = self.settings.x_handle
        if known := self.settings.x_user_id or await account.bot_id(self.db):
            return User(known, handle)
        owner = await self.reader.me(self.meter)
        if (owner.handle or "").lower() != handle:
            raise Declined("wrong_account", f"The X keys belong to @{owner.handle}, but X_HANDLE is @{handle}.")
        return User(owner.id, handle)


async def thread_of(
    db: Database, mention: Post, bot_id: str, replies: Mapping[str, Post], history: History | None = None
) -> Thread:
    """The thread as it was when the mention came. Without `history`, it holds only the posts that are kept."""

    async def find(post_id: str, author_id: str | None = None) -> Post | None:
        if kept := (await rehearsals.get_posts(db, [post_id])).get(post_id):
            return kept.post
        return await history.buy(post_id, author_id) if history else None

    chain = [mention]
    while (oldest := chain[0]).parent_id and len(chain) < MAX_SHOWN:
        if not (parent := await find(oldest.parent_id, oldest.parent_author_id)):
            break
        chain.insert(0, parent)
    quoted = {post.quoted_id: found for post in chain[-2:] if post.quoted_id and (found := await find(post.quoted_id))}
    answered = {
        post_id: reply.id
        for post_id, reply in replies.items()
        if (reply.conversation_id, reply.parent_author_id) == (mention.conversation_id, mention.author.id)
        and int(reply.id) < int(mention.id)
    }
    thread = Thread(bot_id, chain, mention.conversation_id, answered, retracted=(), muted=False, quoted=quoted)
    return thread.without_private_posts()
