"""A rehearsal's two paid steps: reading past mentions from X, and putting each through the rules and the drafter."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from decimal import Decimal

from lastword.config.settings import Settings
from lastword.core.costs import post_cost, x_cost
from lastword.core.errors import Declined, UserError
from lastword.core.failures import Refused
from lastword.core.guards import RECENT
from lastword.core.posts import Post, User
from lastword.core.rehearsal import PastPost, Result, Selection, Step
from lastword.core.thread import Thread
from lastword.llm.structured import BadAnswer
from lastword.store import rehearsals
from lastword.store.cancelling import cancel
from lastword.store.database import Database, lock
from lastword.store.rehearsals import LEASE, RehearsalMeter
from lastword.store.vectors import StoredVectors
from lastword.writing.attachments import picture_urls
from lastword.writing.brief import Brief
from lastword.writing.context import passages
from lastword.writing.trying.rehearsal.files import read_mentions
from lastword.writing.trying.rehearsal.history import History, Retries, RetryingReader, thread_of
from lastword.writing.trying.trial import BOT, Trial, TrialBot, first_ruling
from lastword.writing.writer import Draft
from lastword.x.media import MediaHost
from lastword.x.transport import Transport

_POLL_SECONDS = 0.5
_IMAGE_SECONDS = 5


async def _change(db: Database, **state: object) -> None:
    """Changes what is rehearsed or starts a step. Raises if a step is under way in any process."""
    async with db.transaction() as tx:
        await lock(tx, "rehearsal")
        if (await tx.execute(rehearsals.IS_UNDER_WAY)).scalar():
            raise Declined("busy", "A rehearsal is already running. Wait for it, or stop it in the console.")
        await rehearsals.set_state(tx, **{"note": None, "step": None} | state)


async def choose(db: Database, selection: Selection) -> None:
    """The mentions that are already chosen keep their run, so that it can be continued."""
    state = await rehearsals.state(db)
    if selection != state.selection:
        await _change(db, selection=selection, run=state.run + 1)


async def choose_file(db: Database, name: str, content: bytes, limit: int | None = None) -> None:
    found = (await asyncio.to_thread(read_mentions, name, content))[:limit]
    await choose(db, Selection(BOT, [mention.post.id for mention, _ in found]))
    await rehearsals.save_posts(db, [post for pair in found for post in pair if post], from_x=False)


async def ask_to_read(db: Database, days: int, limit: int, allowance: Decimal, *, in_console: bool = False) -> None:
    wanted = Selection(BOT, [], days, limit)
    await _change(db, step=Step.READING, selection=wanted, allowance=allowance, spent=0, in_console=in_console)


async def ask_to_draft(db: Database, allowance: Decimal, *, continuing: bool, in_console: bool = False) -> None:
    run = (await rehearsals.state(db)).run + (0 if continuing else 1)
    await _change(db, step=Step.DRAFTING, run=run, allowance=allowance, spent=0, in_console=in_console)


async def stop(db: Database) -> None:
    if (await rehearsals.state(db)).step:
        await rehearsals.set_state(db, step=None, note="It was stopped.")


async def to_draft(db: Database, *, continuing: bool = True) -> list[str]:
    """The ids of the chosen mentions. A run that is being continued leaves out those that it has done."""
    state = await rehearsals.state(db)
    done = await rehearsals.results(db, state.run) if continuing else {}
    return [id_ for id_ in state.selection.mention_ids if id_ not in done] if state.selection else []


@dataclass(frozen=True)
class Rehearsal:
    db: Database
    settings: Settings
    transport: Transport | None
    """None if there are no keys for X, which a file does not need."""
    backoff: Callable[[int], float]
    bots: Sequence[TrialBot]
    """The bot as it now is, and then the one to compare it with, if there is one."""

    async def run(self) -> None:
        """Does the step that was asked for. If it stops early, what is done is kept and the state's note says why."""
        await LEASE.run(self.db, self._until_stopped, every=0, retry=0)

    async def _until_stopped(self) -> None:
        working = asyncio.create_task(self._do_step())
        try:
            while not (await asyncio.wait([working], timeout=_POLL_SECONDS))[0]:
                if not (await rehearsals.state(self.db)).step:
                    return
            await rehearsals.set_state(self.db, step=None, note=working.result())
        except Exception:
            await rehearsals.set_state(self.db, step=None, note="It failed. The log has the error.")
            raise
        finally:
            await cancel(working)

    async def _do_step(self) -> str | None:
        state = await rehearsals.state(self.db)
        meter, selection = RehearsalMeter(self.db, state.allowance, state.spent), state.selection
        retries = Retries(self.db, self.backoff)
        reader = RetryingReader(self.transport, retries) if self.transport else None
        history = History(self.db, self.settings, reader, meter) if reader else None
        try:
            if state.step is Step.READING and history and selection and selection.days and selection.limit:
                bought = await history.read(selection.days, selection.limit)
                await rehearsals.set_state(self.db, bought=bought, selection=bought, run=state.run + 1)
            elif state.step is Step.DRAFTING and selection:
                # A command must embed the documents first. The running service has a task that does so.
                for bot in self.bots:
                    if not state.in_console and (facts := bot.drafter.resources.facts):
                        await facts.searcher.embed_missing(meter, StoredVectors(self.db))
                drafting = _Drafting(self.db, self.settings, meter, retries, history, selection.bot_id, state.run)
                await drafting.draft_all(self.bots)
        except UserError as error:
            return str(error)
        return None


@dataclass(frozen=True)
class _Drafting:
    db: Database
    settings: Settings
    meter: RehearsalMeter
    retries: Retries
    history: History | None
    bot_id: str
    run: int

    async def draft_all(self, bots: Sequence[TrialBot]) -> None:
        """Each writer sees its own replies to the mentions before, as the live bot would."""
        replies, recent = await rehearsals.own_replies(self.db, self.bot_id), [list[str]() for _ in bots]
        for mention_id in await to_draft(self.db):
            # Each is read when its turn comes, since it may have been erased after the run began.
            if not (past := (await rehearsals.get_posts(self.db, [mention_id])).get(mention_id)):
                continue
            thread, results = await self._thread(bots[0], past, replies), list[Result]()
            for bot, its_replies in zip(bots, recent, strict=True):
                brief = Brief(User(self.bot_id, bot.handle), thread, its_replies[:RECENT], lessons=bot.lessons)
                brief = replace(brief, now=past.post.created_at or datetime.now(UTC))
                results.append(result := await self._result(bot, brief, addressed=past.addressed))
                if result.reply:
                    its_replies.insert(0, result.reply)
            shown, other = [*thread.chain, *thread.quoted.values()], results[1] if len(results) > 1 else None
            await rehearsals.save_result(self.db, mention_id, self.run, shown, results[0], other)

    async def _thread(self, bot: TrialBot, past: PastPost, replies: Mapping[str, Post]) -> Thread:
        """Nothing is bought for a mention that a rule stops without it."""
        thread = await thread_of(self.db, past.post, self.bot_id, replies)
        if not self.history or first_ruling(bot, thread, addressed=past.addressed):
            return thread
        if thread.chain[0].parent_id or any(post.quoted_id for post in thread.chain[-2:]):
            thread = await thread_of(self.db, past.post, self.bot_id, replies, self.history)
        if not self.settings.llm_vision:
            return thread
        host = MediaHost(self.history.reader.transport.http, self.settings.x_media_base_url, _IMAGE_SECONDS)
        return replace(thread, images=await host.images(picture_urls(thread)))

    async def _result(self, bot: TrialBot, brief: Brief, *, addressed: bool) -> Result:
        mention, event_usd = brief.thread.mention, x_cost("post_event").usd
        author = await rehearsals.author_record(self.db, mention.author.id)
        ruling = first_ruling(bot, brief.thread, author, addressed=addressed)
        if ruling := ruling or await bot.drafter.resources.plugins.admit(mention):
            stopped = Trial(brief, ruling)
            return Result(stopped.action, why=stopped.why_not_posted, live_usd=event_usd)
        spent_before = self.meter.spent
        try:
            trial = await self._draft(bot, brief)
        except (BadAnswer, Refused) as error:
            return Result("failed", why=str(error), live_usd=event_usd + self.meter.spent - spent_before)
        labels = trial.draft and trial.draft.labels
        # The live bot also pays for the author's profile, for its reply, and for X's event about that reply.
        usd = event_usd + x_cost("user_read").usd + self.meter.spent - spent_before
        usd += post_cost(trial.posted, is_reply=True).usd + event_usd if trial.posted else 0
        return Result(
            action=trial.action,
            reply=trial.posted,
            draft=trial.draft.text if trial.draft else None,
            why=trial.why_not_posted,
            verdict=trial.verdict,
            passages=tuple(passage.name for passage in passages.found_for(trial.brief)),
            gap=(labels.topic or "no topic") if labels and labels.missing_fact else None,
            live_usd=usd,
        )

    async def _draft(self, bot: TrialBot, brief: Brief) -> Trial:
        """If only the checker fails, the draft that was paid for is checked again and not written again."""
        written: Draft | None = None

        async def attempt() -> Trial:
            nonlocal written
            draft = await bot.drafter.draft(self.meter, brief, written)
            written = draft.written
            return Trial.of(draft)

        return await self.retries.run(attempt)
