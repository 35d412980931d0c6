"""Builds one account's reply bot from the settings. Each client is built once and passed in."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial

import httpx

from lastword.account.credentials import Credentials, open_credentials
from lastword.account.subscriptions import subscriber_for
from lastword.config.settings import Settings
from lastword.core.phrases import Phrases
from lastword.intake.poll import MentionPoll
from lastword.intake.record import Intake
from lastword.knowledge.present import PresentFacts
from lastword.knowledge.stored_prompts import prompts_in_use
from lastword.lessons.proposer import Proposer
from lastword.llm.client import Model, open_model
from lastword.operator.redrafting import Redrafter
from lastword.replies.drafting import DraftingStep
from lastword.replies.halts.probing import HaltProber
from lastword.replies.pipeline import Pipeline
from lastword.replies.queue.jobs import JobQueue
from lastword.replies.queue.ranking import BacklogRanking
from lastword.replies.queue.worker import Worker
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
class Shared:
    """What all the accounts of a process have in common."""

    accounts: list[Settings]
    db: Database
    jobs: JobQueue
    x: httpx.AsyncClient
    web: httpx.AsyncClient
    """The client for alerts and status pages."""
    model: Model | None
    timing: Timing
    port: int | None
    """None for a worker."""


class Bot(PostingParts):
    """The parts of the reply bot that routes and recurring tasks use."""

    def __init__(
        self, settings: Settings, db: Database, credentials: Credentials, files: WatchedFiles, shared: Shared
    ) -> None:
        model, timing, policy = shared.model, shared.timing, settings.policy
        assert model, "checked by missing_settings"
        self.settings, self.db, self.files, self.model, self.timing = settings, db, files, model, timing

        # What is made from the owner's files.
        self.facts = files.watch_facts(db)
        self.resources = Resources.load(settings, self.facts, timing.plugin)
        self.drafter = files.from_prompts(lambda prompts: Drafter.load(settings, prompts, model, self.resources))
        self.proposer = files.from_prompts(lambda prompts: Proposer.load(model, prompts))
        ranker = files.from_prompts(lambda prompts: Ranker.load(model, prompts, settings.check_model))
        phrases = files.from_prompts(lambda prompts: Phrases.parse(prompts.optional("needs-a-person.txt")))
        present = PresentFacts(
            self.facts, lambda: self.drafter.current.writer.voice.facts, partial(files.prompts_are_up_to_date, db)
        )

        # The way of a reply, from its sending back to the arrival of its mention.
        super().__init__(settings, db, credentials, timing, present)
        pipeline = Pipeline(
            db,
            self.identity,
            self.timeline,
            self.threads,
            self.resources.plugins,
            DraftingStep(db, self.drafter, self.setbacks),
            self.publisher,
            self.setbacks,
            policy,
            self.wait_rule,
            phrases,
        )
        self.worker = Worker(db, shared.jobs, pipeline, self.wait_rule)
        self.intake = Intake(db, self.worker, policy, phrases, rejected(self.transport.credential), shared.accounts)
        self.poll = MentionPoll(db, self.identity, self.reader, self.intake, settings, timing)
        app = credentials.app
        self.subscriber = subscriber_for(app, credentials, quotes=settings.reply_to_quotes) if app else None

        # The work that goes on beside it.
        self.halt_prober = HaltProber(
            db, self.identity, self.reader, self.drafter, pipeline, self.wait_rule, self.poster.scopes.endpoint
        )
        self.ranking = BacklogRanking(db, ranker, policy, self.wait_rule, timing)
        self.reactions = ReactionReader(db, self.identity, self.reader, policy)
        self.redrafter = Redrafter(db, self.identity, self.threads, self.drafter, policy)
        self.stale_drafts = StaleDraftFinder(db, present)

    async def load_rehearsal(self) -> Rehearsal:
        """Gives one with the prompts and the lessons as they now are."""
        prompts, lessons = await prompts_in_use(self.settings, self.db), await accepted_texts(self.db)
        bot = TrialBot.load(self.settings, prompts, self.model, self.resources, lessons)
        return Rehearsal(self.db, self.settings, self.transport, self.timing.backoff, [bot])


@asynccontextmanager
async def open_redrafter(settings: Settings, db: Database) -> AsyncIterator[Redrafter]:
    """For a command, which needs none of the bot's other parts."""
    async with open_credentials(settings, db) as credentials, open_model(settings.model) as model:
        assert model, "checked by missing_settings"
        files, parts = WatchedFiles(settings), PostingParts(settings, db, credentials, Timing())
        await files.read_stored(db)
        resources = Resources.load(settings, files.watch_facts(db))
        await files.check_facts()
        drafter = files.from_prompts(lambda prompts: Drafter.load(settings, prompts, model, resources))
        yield Redrafter(db, parts.identity, parts.threads, drafter, settings.policy)
