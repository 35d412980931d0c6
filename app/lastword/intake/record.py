"""Stores what X tells us. One transaction saves the posts, the engagements and their jobs."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from decimal import Decimal

import structlog
from sqlalchemy.ext.asyncio import AsyncConnection

from lastword.config.reloading import Reloadable
from lastword.config.settings import Settings
from lastword.core.admission import EVERYWHERE, AuthorRecord, Mention, admit, admit_for_drafting, speaks_to
from lastword.core.consent import Consent, read_consent
from lastword.core.costs import Budget, x_cost
from lastword.core.engagement import Engagement
from lastword.core.events import Deletion, Event, Restriction, Revocation
from lastword.core.failures import Halted
from lastword.core.health import Component
from lastword.core.outcomes import Hold, Ruling, starting_over
from lastword.core.phrases import Phrases
from lastword.core.policy import Policy
from lastword.core.posts import Absence, PostEvent, User
from lastword.core.states import ANSWERED, UNSENT, URGENT_REASONS, Reason
from lastword.erasure import places as erasure
from lastword.erasure.mentions import delete_late_edits
from lastword.intake import arrivals
from lastword.intake.arrivals import Arrival, Source
from lastword.intake.assigning import Assigned, assign
from lastword.replies.queue.worker import Worker
from lastword.replies.settle import opt_out, settle, settle_new_holds
from lastword.store import authors, decisions, engagements, posts, replies
from lastword.store.controls import policy_in_use
from lastword.store.database import Database
from lastword.store.ledger import Charge
from lastword.store.meter import StoredMeter

log = structlog.get_logger()


@dataclass(frozen=True)
class Intake:
    db: Database
    worker: Worker
    policy: Policy
    person_phrases: Reloadable[Phrases]
    halt_if_revoked: Halted
    every_account: Sequence[Settings]

    async def record(self, bot: User, events: Sequence[Event], source: Source) -> list[Arrival]:
        """Returns the mentions that were new. It never calls X or the model."""
        seen = [event for event in events if isinstance(event, PostEvent) and not event.is_repost]
        seen.sort(key=lambda event: int(event.post.id))
        own = [event.post for event in seen if event.post.author.id == bot.id]
        mentions = [event for event in seen if event.post.author.id != bot.id]
        restrictions = [event for event in events if isinstance(event, Restriction) and event.source_id == bot.id]
        deletions = [event for event in events if isinstance(event, Deletion)]
        every_post = [post for event in seen for post in (*event.related, event.post)]

        # X echoes every post of ours. An echo adds no mention, so it needs no lock and only one statement.
        if source is not Source.POLL and len(own) == len(events) == len(every_post) and not any(p.edit_of for p in own):
            await replies.record(self.db, own, source, event_charges=_charges(events))
            return []

        async with self.db.transaction() as tx:
            people = [*posts.people_in(every_post), *(restriction.target for restriction in restrictions)]
            deleted = await posts.save(tx, [post for post in every_post if post not in own], people, lock_intake=True)
            if own:
                await replies.record(tx, own, source)
            for restriction in restrictions:
                await _restrict(tx, restriction, source)
            for deletion in deletions:
                await erasure.delete_post(tx, deletion.post_id, deletion.author_id)
                deleted.add(deletion.post_id)
            deleted |= await delete_late_edits(tx, every_post)

            phrases = self.person_phrases.last_good or Phrases()
            admissions = _Admissions(tx, bot, self.policy, phrases, source, deleted)
            new = await admissions.admit_all(mentions, self.every_account) if mentions else []
            charges = [] if source is Source.POLL else _charges(events)
            await arrivals.save(tx, new, charges, source, self.worker.job_queue_size)
            held = [(each.post, each.ruling) for each in new if isinstance(each.ruling, Hold)]
            await settle_new_holds(tx, held, source)
            if Revocation(bot.id) in events:
                await StoredMeter(tx, Budget.OVERHEAD).report(Component.READS, self.halt_if_revoked)

        for arrival in new:
            reason = arrival.ruling and arrival.ruling.reason
            log.info("mention received", post_id=arrival.post.first_id, source=source, reason=reason)
        return new


def _charges(events: Sequence[Event]) -> list[Charge]:
    """X charges for every event that it delivers, whether or not we have a use for it."""
    charges = [Charge(x_cost("post_event"), event.post.first_id) for event in events if isinstance(event, PostEvent)]
    return [*charges, Charge(x_cost("restriction_event", sum(isinstance(event, Restriction) for event in events)))]


async def _restrict(tx: AsyncConnection, event: Restriction, source: Source) -> None:
    blocking = event.kind == "block"
    await authors.set_flags(tx, event.target.id, {"blocked_on_x" if blocking else "muted_on_x": event.active})
    theirs = engagements.by_author(event.target.id)
    if not event.active:
        await decisions.restore_holds(tx, theirs, source)
    elif blocking:
        await engagements.cancel(tx, engagements.not_urgent_by(event.target.id), Reason.BLOCKED, source)
    else:
        await engagements.cancel(tx, engagements.stopped_by_mute(theirs), Reason.MUTED, source)


@dataclass
class _Admissions:
    """Runs the admission rules over other people's posts, in the order that they were written."""

    tx: AsyncConnection
    bot: User
    policy: Policy
    person_phrases: Phrases
    source: Source
    deleted: set[str]
    _authors: dict[str, AuthorRecord] = field(default_factory=dict)
    _consents: dict[str, tuple[Consent | None, bool]] = field(default_factory=dict)
    """What each post says about consent, and whether its author had opted out before it."""
    _assigned: Assigned = field(init=False)

    async def admit_all(self, events: Sequence[PostEvent], every_account: Sequence[Settings]) -> list[Arrival]:
        newest = {event.post.first_id: event for event in events}
        self._authors, known_ids = await arrivals.known(self.tx, [event.post for event in events])
        await self._apply_blocks(newest.values())
        # Consent is applied first, so that "stop" also stops what came just before it.
        await self._apply_consents(newest.values())
        self._assigned = await assign(self.tx, self.bot, every_account, newest.values(), self.source)
        new = []
        for first_id, event in newest.items():
            if first_id in known_ids:
                await self._seen_again(event)
            else:
                author = self._authors[event.post.author.id]
                new.append(Arrival(event.post, await self._admit(event), author))
            if event.post.edit_of:
                await posts.follow_edit(self.tx, event.post)
        if known_ids and self.source is not Source.POLL:
            await arrivals.mark_heard(self.tx, known_ids, self.source)
        return new

    async def _apply_blocks(self, events: Iterable[PostEvent]) -> None:
        for event in events:
            user = event.post.author
            if event.author_blocked and not self._authors[user.id].blocked:
                await _restrict(self.tx, Restriction("block", True, self.bot.id, user), self.source)
                self._authors[user.id] = replace(self._authors[user.id], blocked=True)

    async def _apply_consents(self, events: Iterable[PostEvent]) -> None:
        """The authors are locked, so the changes are worked out here and then stored for all of them together."""
        stops: dict[str, str] = {}
        starts: dict[str, str] = {}
        for event in events:
            post, author = event.post, self._authors[event.post.author.id]
            consent = read_consent(post.text or "") if speaks_to(event, self.bot) else None
            self._consents[post.id] = consent, author.opted_out
            if consent and author.consent_post_id <= int(post.id):
                opted_out = consent is Consent.STOP
                self._authors[post.author.id] = replace(author, opted_out=opted_out, consent_post_id=Decimal(post.id))
                (stops if opted_out else starts)[post.author.id] = post.id
        # Stops are stored first, so that one still cancels what was waiting even if a "start" follows it.
        if stops:
            await opt_out(self.tx, stops, self.source)
        if starts:
            await authors.save_consents(self.tx, starts, opted_out=False)

    async def _admit(self, event: PostEvent) -> Ruling | None:
        post, now = event.post, datetime.now(UTC)
        author, (consent, was_opted_out) = self._authors[post.author.id], self._consents[post.id]
        mention = Mention(
            post=replace(post, text=None, absence=Absence.DELETED) if post.id in self.deleted else post,
            author=author,
            age=now - (post.created_at or now),
            addressed=speaks_to(event, self.bot, self.policy),
            consent=consent,
            was_opted_out=was_opted_out,
            phrase=self.person_phrases.find(post.text or ""),
            waiting_ahead=author.waiting,
            by_own_account=post.first_id in self._assigned.by_own_account,
            taken_by=self._assigned.taken_by.get(post.first_id),
        )
        ruling = admit(mention, self.policy)
        # The mode bears only on a hold, and the pipeline looks for a mute in every mention that is queued.
        # So only a hold needs these statements.
        if isinstance(ruling, Hold):
            mention = replace(mention, conversation_muted=await arrivals.is_muted(self.tx, post.id))
            ruling = admit_for_drafting(mention, await policy_in_use(self.tx, self.policy))
        if ruling is None:
            self._authors[post.author.id] = replace(author, waiting=author.waiting + 1)
        elif ruling.reason in URGENT_REASONS:
            self._authors[post.author.id] = replace(author, taken_over_in=[EVERYWHERE])
        return ruling

    async def _seen_again(self, event: PostEvent) -> None:
        """An edit restarts a mention that is not yet sent. So does news that it is the bot's to answer after all."""
        post = event.post
        engagement = await engagements.get(self.tx, post.first_id, locked=True)
        if not isinstance(engagement, Engagement) or int(post.id) < int(engagement.target_id):
            return
        edited = post.id != engagement.target_id
        handed_over = engagement.reason is Reason.OTHER_ACCOUNT and post.first_id not in self._assigned.taken_by
        overlooked = (engagement.reason is Reason.NOT_ADDRESSED or handed_over) and speaks_to(
            event, self.bot, self.policy
        )
        if overlooked or (edited and engagement.status in UNSENT):
            await settle(self.tx, engagement, starting_over(engagement, post.id, await self._admit(event)), self.source)
        elif edited and engagement.status not in ANSWERED:
            # A mention that had ended is reopened only by words that call for a person for the first time.
            now_asks_for_a_person = not engagement.urgent and self.person_phrases.find(post.text or "")
            if now_asks_for_a_person and isinstance(ruling := await self._admit(event), Hold):
                await settle(self.tx, engagement, starting_over(engagement, post.id, ruling), self.source)
            else:
                await engagements.retarget(self.tx, engagement, post.id)
