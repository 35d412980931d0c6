"""Puts a made-up thread through the rules that read its words, the cap, the writer and the checker."""

import re
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Self

from lastword.config.settings import Settings
from lastword.core.admission import AuthorRecord, Mention, admit
from lastword.core.attachments import Attachment, Kind
from lastword.core.consent import read_consent
from lastword.core.costs import MemoryMeter, Meter
from lastword.core.notices import DEFAULT_HOURS, Notice, duration, notice_text
from lastword.core.outcomes import Hold, Ruling
from lastword.core.phrases import Phrases
from lastword.core.policy import Policy
from lastword.core.posts import Post, User
from lastword.core.states import Reason
from lastword.core.thread import Thread
from lastword.llm.client import Images, Model
from lastword.llm.prompts import Prompts
from lastword.llm.structured import BadAnswer
from lastword.writing.answer import Action
from lastword.writing.attachments import picture_urls
from lastword.writing.brief import Brief
from lastword.writing.checker import Verdict
from lastword.writing.context.source import Resources
from lastword.writing.draft import CheckedDraft, Drafter
from lastword.writing.writer import Draft

BOT = "bot"
"""The name of the bot's own turns in a made-up thread."""
_OWN_MEDIA = re.compile(r"/status/\d+/(?:photo|video)/\d$")


@dataclass(frozen=True, slots=True)
class Turn:
    who: str
    text: str
    attachments: tuple[Attachment, ...] = ()
    images: Images = field(default_factory=dict, repr=False)

    def with_links(self) -> tuple[Attachment, ...]:
        """X attaches every link in a post's text. A turn that lists a link of its own is taken to list them all."""
        if any(each.kind is Kind.LINK for each in self.attachments):
            return self.attachments
        links = [url for url in re.findall(r"https?://\S+", self.text) if not _OWN_MEDIA.search(url)]
        return (*self.attachments, *(Attachment(Kind.LINK, url) for url in links))


@dataclass(frozen=True)
class TrialBot:
    """The parts of the bot that work without X or a database."""

    drafter: Drafter
    handle: str
    policy: Policy
    person_phrases: Phrases
    lessons: Sequence[str]

    @classmethod
    def load(
        cls, settings: Settings, prompts: Prompts, model: Model, resources: Resources, lessons: Sequence[str] = ()
    ) -> Self:
        drafter = Drafter.load(settings, prompts, model, resources)
        phrases = Phrases.parse(prompts.optional("needs-a-person.txt"))
        return cls(drafter, settings.x_handle or "lastword", settings.policy, phrases, lessons)


@dataclass(frozen=True, slots=True)
class Trial:
    brief: Brief
    ruling: Ruling | None
    """Why nothing would have been posted."""
    draft: Draft | None = None
    """None if a rule stopped the mention before the writer."""
    verdict: Verdict | None = None
    """None if the checker was not asked."""
    seconds: float = 0
    usd: Decimal = Decimal()

    @classmethod
    def of(cls, checked: CheckedDraft, *, seconds: float = 0, usd: Decimal = Decimal()) -> Self:
        """Raises the checker's error, if it failed to give a verdict."""
        verdict = Verdict.HOLD if checked.with_verdict().objection else Verdict.PASS if checked.passed else None
        return cls(checked.brief, checked.ruling, checked.written, verdict, seconds, usd)

    @property
    def posted(self) -> str:
        return (self.draft.text or "") if self.draft and not self.ruling else ""

    @property
    def action(self) -> Action:
        if self.ruling is None:
            return Action.REPLY
        if self.ruling.reason is Reason.OPTED_OUT:
            return Action.OPT_OUT
        return Action.HOLD if isinstance(self.ruling, Hold) else Action.SKIP

    @property
    def why_not_posted(self) -> str | None:
        if not (ruling := self.ruling):
            return None
        return ruling.detail if ruling.detail and ruling.reason is not Reason.UNSAFE_DRAFT else ruling.reason.sentence

    @property
    def held_because(self) -> str | None:
        """The checker's reason, if it held the draft."""
        return self.ruling.detail if self.ruling and self.ruling.reason is Reason.CHECKER_HELD else None


def trial_notice(text: str, *, serious: bool, number: int = 1) -> Notice:
    return Notice(number, notice_text(text), serious, datetime.now(UTC) + duration(DEFAULT_HOURS))


def brief_from_turns(handle: str, turns: Sequence[Turn], recent: Sequence[str] = ()) -> Brief:
    bot, chain = User(BOT, handle), list[Post]()
    for number, turn in enumerate(turns):
        author = bot if turn.who == BOT else User(turn.who, turn.who)
        parent = (chain[-1].id, chain[-1].author.id) if chain else (None, None)
        post = Post(str(number), author, turn.text, datetime.now(UTC), "0", *parent)
        chain.append(replace(post, attachments=turn.with_links()))
    thread = Thread(BOT, chain, conversation_id="0", answered={}, retracted=(), muted=False)
    given = {url: image for turn in turns for url, image in turn.images.items()}
    return Brief(bot, replace(thread, images={url: given[url] for url in picture_urls(thread) if url in given}), recent)


def first_ruling(
    bot: TrialBot, thread: Thread, author: AuthorRecord | None = None, *, addressed: bool = True
) -> Ruling | None:
    """What the admission rules, with the cap, would say if the mention had just arrived."""
    text = thread.mention.text or ""
    mention = Mention(thread.mention, author or AuthorRecord(), timedelta(), thread=thread, addressed=addressed)
    consent = read_consent(text) if addressed else None
    return admit(replace(mention, phrase=bot.person_phrases.find(text), consent=consent), bot.policy)


async def run_trial(
    bot: TrialBot,
    turns: Sequence[Turn],
    recent: Sequence[str] = (),
    notices: Sequence[Notice] = (),
    meter: MemoryMeter | None = None,
) -> Trial:
    brief = replace(brief_from_turns(bot.handle, turns, recent), lessons=bot.lessons, notices=notices)
    if ruling := first_ruling(bot, brief.thread) or await bot.drafter.resources.plugins.admit(brief.thread.mention):
        return Trial(brief, ruling)
    meter, started = meter or MemoryMeter(), time.monotonic()
    return Trial.of(await bot.drafter.draft(meter, brief), seconds=time.monotonic() - started, usd=meter.usd)


async def probe_models(drafter: Drafter, meter: Meter) -> None:
    """Sends the writer's request and the checker's as a mention would, and raises if either fails.

    The checker is given a fixed draft, so that it is tested whatever the writer answers.
    """
    brief, unusable = brief_from_turns("lastword", [Turn("ana", "is this thing on?")]), None
    try:
        await drafter.writer.write(meter, brief)
    except BadAnswer as error:
        # This still shows that the writer's model can be reached, so a failure of the checker's matters more.
        unusable = error
    if drafter.checker:
        await drafter.checker.check(meter, brief, "Loud and clear.")
    if unusable:
        raise unusable
