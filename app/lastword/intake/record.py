"""Takes in what X tells us. One transaction stores the posts, the engagements and their jobs."""

from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import structlog
from sqlalchemy.ext.asyncio import AsyncConnection

from lastword.core.admission import MAX_BACKLOG, Policy, Standing, speaks_to, unwelcome
from lastword.core.consent import Consent, read_consent
from lastword.core.costs import Budget, x_cost
from lastword.core.events import Deletion, Event, Restriction, Revocation
from lastword.core.failures import Halted
from lastword.core.posts import PostEvent, User
from lastword.core.states import UNSENT, Reason
from lastword.erasure import places as erasure
from lastword.erasure.mentions import delete_late_edits
from lastword.replies.transitions import start_over
from lastword.store import authors, engagements, ledger, posts, state
from lastword.store.database import Database, lock
from lastword.store.engagements import Arrival
from lastword.store.meter import StoredMeter
from lastword.store.settling import settle
from lastword.store.state import Key

log = structlog.get_logger()

Source = Literal["webhook", "poll"]
Wake = Callable[[AsyncConnection, Collection[str]], Awaitable[None]]
"""Queues a job for each of these authors, in this transaction."""


@dataclass(frozen=True)
class Intake:
    db: Database
    policy: Policy
    wake: Wake
    revoked: Halted
    """The halt to store if X says that the account has withdrawn our access."""

    async def record(self, bot: User, events: Sequence[Event], source: Source) -> list[Arrival]:
        """Returns the mentions that were new. Never calls X or the model."""
        seen = sorted((e for e in events if isinstance(e, PostEvent) and not e.is_repost), key=lambda s: int(s.post.id))
        restrictions = [e for e in events if isinstance(e, Restriction) and e.source_id == bot.id]
        deletions = [e for e in events if isinstance(e, Deletion)]
        every_post = [post for post_event in seen for post in (*post_event.related, post_event.post)]

        async with self.db.transaction() as tx:
            # One intake at a time, so that a post is new to exactly one of them.
            await lock(tx, "intake", idle_seconds=10)
            if source == "webhook":
                await state.put(tx, Key.LAST_EVENT)
            await authors.save(tx, [*posts.people_in(every_post), *(each.target for each in restrictions)])
            for restriction in restrictions:
                await _restrict(tx, restriction)
            for deletion in deletions:
                await erasure.delete_post(tx, deletion.post_id, deletion.author_id)
            deleted = await posts.save(tx, every_post, with_people=False)
            deleted |= await delete_late_edits(tx, every_post)

            batch = _Batch(tx, bot, self.policy, source, deleted)
            await batch.take([post_event for post_event in seen if post_event.post.author.id != bot.id])
            await self.wake(tx, batch.to_wake)

            for post_event in seen:
                if post_event.post.author.id == bot.id and post_event.post.parent_id:
                    await settle(tx, post_event.post, source)
            if Revocation(bot.id) in events:
                await StoredMeter(tx, Budget.OVERHEAD).report(self.revoked)
            if source == "webhook":
                charges = [
                    ledger.Charge(x_cost("post_event"), e.post.first_id) for e in events if isinstance(e, PostEvent)
                ]
                charges.append(ledger.Charge(x_cost("restriction_event", len(restrictions))))
                await ledger.record(tx, Budget.OVERHEAD, charges)

        for arrival in batch.arrivals.values():
            log.info("mention received", post_id=arrival.post.first_id, source=source, skipped=arrival.reason)
        return list(batch.arrivals.values())


async def _restrict(tx: AsyncConnection, event: Restriction) -> None:
    blocking = event.kind == "block"
    await authors.set_flags(tx, event.target.id, {"blocked_on_x" if blocking else "muted_on_x": event.active})
    if event.active:
        reason = Reason.BLOCKED if blocking else Reason.MUTED
        await engagements.cancel(tx, engagements.by_author(event.target.id), reason, "webhook")


@dataclass
class _Batch:
    """Other people's posts, taken in the order they were written."""

    tx: AsyncConnection
    bot: User
    policy: Policy
    source: Source
    deleted: set[str]
    arrivals: dict[str, Arrival] = field(default_factory=dict)
    to_wake: dict[str, None] = field(default_factory=dict)
    """An ordered set, so that those who wrote first are served first."""
    _standing: dict[str, Standing] = field(default_factory=dict)

    async def take(self, seen: Sequence[PostEvent]) -> None:
        if not seen:
            return
        self._standing = await authors.standings(self.tx, {post_event.post.author.id for post_event in seen})
        newest = {post_event.post.first_id: post_event for post_event in seen}
        known = await engagements.get(self.tx, newest)
        # Consent first, so that "stop" also stops what came just before it.
        said = {first_id: await self._heed(post_event) for first_id, post_event in newest.items()}
        for first_id, post_event in newest.items():
            if first_id not in known:
                self.arrivals[first_id] = Arrival(post_event.post, self.source, self._admit(post_event, said[first_id]))
            elif int(post_event.post.id) >= int(known[first_id].target_id):
                await self._seen_again(post_event, said[first_id])
            if post_event.post.edit_of:
                await posts.follow_edit(self.tx, post_event.post)
        if self.arrivals:
            await engagements.create(self.tx, list(self.arrivals.values()))
        if known and self.source == "webhook":
            await engagements.heard_by_webhook(self.tx, known)

    async def _heed(self, post_event: PostEvent) -> Reason | None:
        """Apply what the post says about its author. Returns a reason if it needs no answer."""
        post, author = post_event.post, self._standing[post_event.post.author.id]
        if post_event.author_blocked and not author.blocked:
            await _restrict(self.tx, Restriction("block", True, self.bot.id, post.author))
            author = self._standing[post.author.id] = replace(author, blocked=True)
        consent = read_consent(post.text or "") if speaks_to(post_event, self.bot) else None
        if consent is None:
            return None
        stop = consent is Consent.STOP
        if await authors.set_consent(self.tx, post.author.id, post.id, opted_out=stop):
            self._standing[post.author.id] = replace(author, opted_out=stop)
            if stop:
                await engagements.cancel(self.tx, engagements.by_author(post.author.id), Reason.OPTED_OUT, self.source)
        return Reason.OPTED_OUT if stop else Reason.OPTED_IN if author.opted_out else None

    def _admit(self, post_event: PostEvent, said: Reason | None) -> Reason | None:
        """None puts the mention in its author's queue."""
        author_id = post_event.post.author.id
        author = self._standing[author_id]
        if post_event.post.id in self.deleted:
            return Reason.DELETED
        if not said and not speaks_to(post_event, self.bot, self.policy):
            return Reason.NOT_ADDRESSED
        if reason := said or unwelcome(author, self.policy):
            return reason
        if author.waiting >= MAX_BACKLOG:
            return Reason.AUTHOR_LIMIT
        self._standing[author_id] = replace(author, waiting=author.waiting + 1)
        self.to_wake[author_id] = None
        return None

    async def _seen_again(self, post_event: PostEvent, said: Reason | None) -> None:
        """An edit restarts what is not yet sent. So does news that a post was addressed to the bot after all."""
        post = post_event.post
        engagement = (await engagements.get(self.tx, [post.first_id], locked=True))[post.first_id]
        edited = post.id != engagement.target_id
        overlooked = engagement.reason is Reason.NOT_ADDRESSED and speaks_to(post_event, self.bot, self.policy)
        if overlooked or (edited and engagement.status in UNSENT):
            await start_over(self.tx, engagement, post.id, self._admit(post_event, said), self.source)
        elif edited:
            await engagements.retarget(self.tx, engagement, post.id)
