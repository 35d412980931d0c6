"""Puts a made-up thread through the cap and the writer."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal

from lastword.core.cap import Cap, cap_for
from lastword.core.consent import Consent, read_consent
from lastword.core.costs import MemoryMeter, Meter
from lastword.core.posts import Post, User
from lastword.writing.context import Brief
from lastword.writing.writer import Action, Draft, Writer

BOT = "bot"
"""The speaker who stands for the bot."""


@dataclass(frozen=True, slots=True)
class Turn:
    who: str
    text: str


@dataclass(frozen=True, slots=True)
class Trial:
    cap: Cap
    draft: Draft | None
    """None when the cap ended the thread before the writer."""
    seconds: float
    usd: Decimal


async def run_trial(
    writer: Writer, handle: str, turns: Sequence[Turn], recent: Sequence[str] = (), *, meter: Meter | None = None
) -> Trial:
    """The trial's cost is counted only if it runs on no `meter` of the caller's."""
    bot, chain = User(BOT, handle), list[Post]()
    for number, turn in enumerate(turns):
        author = bot if turn.who == BOT else User(turn.who, turn.who)
        parent = (chain[-1].id, chain[-1].author.id) if chain else (None, None)
        chain.append(Post(str(number), author, turn.text, datetime.now(UTC), "0", *parent))
    cap, own_meter, started = cap_for(chain, (), BOT), MemoryMeter(), time.monotonic()
    draft = None
    if read_consent(turns[-1].text) is Consent.STOP:
        draft = Draft(Action.OPT_OUT, "recognised without the model")
    elif not cap.skip:
        draft = await writer.write(meter or own_meter, Brief(bot, chain, cap, recent_replies=recent))
    return Trial(cap, draft, time.monotonic() - started, own_meter.usd)
