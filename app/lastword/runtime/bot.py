"""Builds one account's reply bot from the settings. Each client is built once and passed in."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from lastword.account.credentials import Credentials
from lastword.account.identity import Identity
from lastword.account.subscriptions import Subscriber, subscriber_for
from lastword.config.reloading import Reloadable
from lastword.config.settings import Settings
from lastword.core.phrases import Phrases
from lastword.intake.poll import MentionPoll
from lastword.intake.record import Intake
from lastword.knowledge.facts import Facts
from lastword.knowledge.present import PresentFacts
from lastword.knowledge.stored_prompts import prompts_in_use
from lastword.lessons.proposer import Proposer
from lastword.llm.client import Model
from lastword.operator.actions import Actions
from lastword.operator.redrafting import Redrafter
from lastword.plugins.calling import Plugins
from lastword.plugins.loading import load_plugins
from lastword.replies.drafting import DraftingStep
from lastword.replies.halts.probing import HaltProber
from lastword.replies.pipeline import Pipeline
from lastword.replies.queue.jobs import JobQueue
from lastword.replies.queue.ranking import BacklogRanking
from lastword.replies.queue.worker import Worker
from lastword.replies.send.own_timeline import OwnTimeline
from lastword.replies.send.retraction import Retractor
from lastword.replies.stale_drafts import StaleDraftFinder
from lastword.replies.timing import Timing
from lastword.results.reactions import ReactionReader
from lastword.runtime.file_watching import WatchedFiles
from lastword.runtime.posting import PostingParts
from lastword.store.database import Database
from lastword.store.lessons import accepted_texts
from lastword.writing.context.source import Resources
from lastword.writing.draft import Drafter
from lastword.writing.ranking import Ranker
from lastword.writing.trying.rehearsal.run import Rehearsal
from lastword.writing.trying.trial import TrialBot
from lastword.x.errors import rejected


@dataclass(frozen=True)
class Bot:
    """The parts of the reply bot that routes and recurring tasks use."""

    settings: Settings
    identity: Identity
    intake: Intake
    subscriber: Subscriber | None
    """None without the app's bearer token."""
    poll: MentionPoll
    worker: Worker
    timeline: OwnTimeline
    halt_prober: HaltProber
    ranking: BacklogRanking
    retractor: Retractor
    reactions: ReactionReader
    proposer: Reloadable[Proposer]
    drafter: Reloadable[Drafter]
    actions: Actions
    redrafter: Redrafter
    stale_drafts: StaleDraftFinder
    plugins: Plugins
    facts: Facts
    files: WatchedFiles
    model: Model
    load_rehearsal: Callable[[], Awaitable[Rehearsal]]
    """Gives one with the prompts and the lessons as they now are."""


async def bot_for(
    settings: Settings,
    every_account: Sequence[Settings],
    db: Database,
    credentials: Credentials,
    model: Model | None,
    jobs: JobQueue,
    files: WatchedFiles,
    timing: Timing,
) -> Bot:
    assert model, "checked by missing_settings"
    plugins = replace(load_plugins(settings.plugins), time_limit=timing.plugin)
    await files.read_stored(db)
    facts = await files.facts(db)
    resources = Resources(facts, plugins)
    drafter = files.from_prompts(lambda prompts: Drafter.load(settings, prompts, model, resources))
    present = PresentFacts(facts, lambda: drafter.current.writer.voice.facts, partial(files.prompts_are_up_to_date, db))
    parts, policy = PostingParts(settings, db, credentials, timing, present), settings.policy
    ranker = files.from_prompts(lambda prompts: Ranker.load(model, prompts, settings.check_model))
    phrases = files.from_prompts(lambda prompts: Phrases.parse(prompts.optional("needs-a-person.txt")))
    proposer = files.from_prompts(lambda prompts: Proposer.load(model, prompts))
    identity, timeline, wait_rule = parts.identity, parts.timeline, parts.wait_rule
    drafting = DraftingStep(db, drafter, parts.setbacks)
    pipeline = Pipeline(
        db,
        identity,
        timeline,
        parts.threads,
        plugins,
        drafting,
        parts.publisher,
        parts.setbacks,
        policy,
        wait_rule,
        phrases,
    )
    worker = Worker(db, jobs, pipeline, policy, wait_rule)
    intake = Intake(db, worker, policy, phrases, rejected(parts.credential), every_account)

    async def load_rehearsal() -> Rehearsal:
        bot = TrialBot.load(settings, await prompts_in_use(settings, db), model, resources, await accepted_texts(db))
        return Rehearsal(db, settings, credentials.user, timing.backoff, [bot])

    return Bot(
        settings=settings,
        identity=identity,
        intake=intake,
        subscriber=subscriber_for(app, credentials, quotes=settings.reply_to_quotes)
        if (app := credentials.app)
        else None,
        poll=MentionPoll(
            db,
            identity,
            parts.reader,
            intake,
            settings.catch_up_seconds,
            policy.max_age,
            timing,
            events_are_set_up=bool(settings.base_url or settings.x_stream),
        ),
        worker=worker,
        timeline=timeline,
        halt_prober=HaltProber(
            db, identity, parts.reader, drafter, pipeline, policy, wait_rule, parts.poster.scopes.endpoint
        ),
        ranking=BacklogRanking(db, ranker, policy, wait_rule, timing),
        retractor=parts.retractor,
        reactions=ReactionReader(db, identity, parts.reader, policy),
        proposer=proposer,
        drafter=drafter,
        actions=parts.actions,
        redrafter=Redrafter(db, identity, parts.threads, drafter, policy),
        stale_drafts=StaleDraftFinder(db, present),
        plugins=plugins,
        facts=facts,
        files=files,
        model=model,
        load_rehearsal=load_rehearsal,
    )
